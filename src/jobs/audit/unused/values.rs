//! The value fields of a `TensorProto` that its readers pass over.

use std::ops::Range;

use crate::Result;
use crate::jobs::protobuf::schema::{Field, Kind, Presence};
use crate::jobs::protobuf::{ProtobufFile, StoredMessage};
use crate::proto::ranged::FieldRange;
use crate::proto::writer::PADDING;

/// Follows the fields of one tensor.
pub(super) struct TensorValues {
    /// The name of the one field that the values are taken from.
    source: &'static str,
    /// How many values TensorFlow takes from a typed field, and how many of those are yet to come.
    count: u64,
    wanted: u64,
    is_padded: bool,
}

impl TensorValues {
    /// `None` if this is no tensor.
    pub(super) fn of(message: &StoredMessage<'_>) -> Result<Option<Self>> {
        let (source, wanted) = match message.schema.name {
            "tensorflow.TensorProto" => tf_source(message)?,
            "onnx.TensorProto" => (onnx_source(message), u64::MAX),
            _ => return Ok(None),
        };
        Ok(Some(Self { source, count: wanted, wanted, is_padded: false }))
    }

    /// How many occurrences of a repeated message are read.
    pub(super) fn used(&self, field: &Field) -> usize {
        match holds_values(field) {
            true if field.name == self.source => self.count.try_into().unwrap_or(usize::MAX),
            true => 0,
            false => usize::MAX,
        }
    }

    /// The bytes of this field that are passed over, unless the usual rules apply to it.
    pub(super) fn ignored(
        &mut self,
        file: &ProtobufFile<'_>,
        it: &FieldRange,
        field: Option<&Field>,
    ) -> Result<Option<Range<u64>>> {
        let Some(field) = field else {
            // `align` and the writers pad a tensor once, with up to 63 zeros.
            let filler = it
                .payload()
                .filter(|filler| it.number == PADDING && filler.end - filler.start < 64);
            let filler = filler.map(|filler| file.bytes(filler)).transpose()?;
            let is_padding = filler.is_some_and(|filler| filler.iter().all(|&byte| byte == 0));
            let is_first = is_padding && !std::mem::replace(&mut self.is_padded, true);
            return Ok(is_first.then_some(0..0));
        };
        if !holds_values(field) {
            Ok(None)
        } else if field.name != self.source || self.wanted == 0 {
            Ok(Some(it.whole.clone()))
        } else if field.presence == Presence::Repeated && self.wanted != u64::MAX {
            self.surplus(file, it, field.kind)
        } else {
            Ok(None)
        }
    }

    /// The end of a packed run that holds more values than the tensor has elements.
    fn surplus(
        &mut self,
        file: &ProtobufFile<'_>,
        it: &FieldRange,
        kind: Kind,
    ) -> Result<Option<Range<u64>>> {
        let (Kind::Number(number), Some(mut run)) = (kind, it.payload()) else {
            self.wanted -= 1;
            return Ok(None);
        };
        if let Some(width) = number.width() {
            let count = self.wanted.min((run.end - run.start) / width as u64);
            (self.wanted, run.start) = (self.wanted - count, run.start + count * width as u64);
        } else {
            while self.wanted > 0 && !run.is_empty() {
                file.take_number(&mut run, number)?;
                self.wanted -= 1;
            }
        }
        Ok(Some(run))
    }
}

fn holds_values(field: &Field) -> bool {
    field.name != "external_data"
        && ["_val", "_data", "_content"].iter().any(|end| field.name.ends_with(end))
}

/// The field, and how many of its values count.
fn tf_source(tensor: &StoredMessage<'_>) -> Result<(&'static str, u64)> {
    let mut elements = 1u64;
    if let Some(shape) = tensor.message("tensor_shape")? {
        shape.for_each_message("dim", |dim| {
            elements = elements.saturating_mul(dim.int("size") as u64);
            Ok(())
        })?;
    }
    let content = tensor.get("tensor_content").and_then(|known| known.last.payload());
    Ok(match tensor.int("dtype") {
        _ if content.is_some_and(|it| !it.is_empty()) => ("tensor_content", elements),
        1 => ("float_val", elements),
        2 => ("double_val", elements),
        7 => ("string_val", elements),
        8 => ("scomplex_val", elements.saturating_mul(2)),
        9 => ("int64_val", elements),
        10 => ("bool_val", elements),
        14 | 19 => ("half_val", elements),
        18 => ("dcomplex_val", elements.saturating_mul(2)),
        20 => ("resource_handle_val", elements),
        21 => ("variant_val", elements),
        22 => ("uint32_val", elements),
        23 => ("uint64_val", elements),
        24..=28 | 33.. => ("float8_val", elements),
        _ => ("int_val", elements),
    })
}

fn onnx_source(tensor: &StoredMessage<'_>) -> &'static str {
    match tensor.int("data_type") {
        8 => "string_data",
        _ if tensor.int("data_location") == 1 => "external_data",
        _ if tensor.get("raw_data").is_some() => "raw_data",
        1 | 14 => "float_data",
        7 => "int64_data",
        11 | 15 => "double_data",
        12 | 13 => "uint64_data",
        _ => "int32_data",
    }
}
