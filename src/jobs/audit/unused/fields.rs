//! The fields of a protobuf file that a parser would drop, or that a tensor's reader passes over.

use std::ops::Range;

use crate::format::{onnx, tf};
use crate::jobs::protobuf::schema::{Field, Kind, Presence};
use crate::jobs::protobuf::{KnownField, ProtobufFile, StoredMessage};
use crate::proto::ranged::FieldRange;
use crate::proto::writer::PADDING;
use crate::{DType, Result};

pub(super) fn find(message: &StoredMessage<'_>, unused: &mut dyn FnMut(Range<u64>)) -> Result<()> {
    let mut values = TensorValues::of(message)?;
    let suspects = if values.is_some() { 0..u64::MAX } else { message.unused.clone() };
    let mut paddings = match message.schema.name {
        "inference.ModelInferRequest" => count(message, "raw_input_contents"),
        "inference.ModelInferResponse" => count(message, "raw_output_contents"),
        _ => values.iter().len(),
    };
    for occurrence in message.occurrences(suspects) {
        let (field, found) = occurrence?;
        if paddings > 0 && is_padding(message.file, &found)? {
            paddings -= 1;
            continue;
        }
        let ignored = values.as_mut().zip(field);
        let ignored = ignored.map(|(values, field)| values.ignored(message.file, &found, field));
        let counts = |known: &KnownField| match (known.field.presence, known.field.kind) {
            (Presence::Repeated, _) | (_, Kind::Message(_)) => {
                known.extent.contains(&found.whole.start)
            }
            _ => known.last.whole == found.whole,
        };
        match ignored.transpose()?.flatten() {
            Some(ignored) => unused(ignored),
            None if field.and_then(|field| message.of(field)).is_some_and(counts) => {}
            None => unused(found.whole),
        }
    }
    for known in &message.known {
        match (known.field.presence, known.field.kind) {
            (Presence::Map, _) => {
                message.entries(known, unused)?.try_for_each(|it| find(&it?, unused))
            }
            (Presence::Repeated, Kind::Message(_)) => {
                // A value that is passed over has been counted whole.
                let used = values.as_ref().map_or(usize::MAX, |values| values.used(known.field));
                message
                    .values(known)
                    .take(used)
                    .try_for_each(|it| find(&message.item(known.field, &it?)?, unused))
            }
            (_, Kind::Message(_)) => find(&message.merged(known)?, unused),
            _ => Ok(()),
        }?;
    }
    Ok(())
}

fn count(message: &StoredMessage<'_>, field: &str) -> usize {
    message.get(field).map_or(0, |known| message.values(known).count())
}

/// `align` and the writers pad each tensor once, with up to 63 zeros.
fn is_padding(file: &ProtobufFile<'_>, it: &FieldRange) -> Result<bool> {
    let filler =
        it.payload().filter(|filler| it.number == PADDING && filler.end - filler.start < 64);
    let filler = filler.map(|filler| file.bytes(filler)).transpose()?;
    Ok(filler.is_some_and(|filler| filler.iter().all(|&byte| byte == 0)))
}

/// Follows the fields of one `TensorProto`, to tell which of its values a reader takes.
struct TensorValues {
    /// The number of the one field that the values are taken from.
    source: u32,
    /// How many values TensorFlow takes from a typed field, and how many of those are yet to come.
    count: u64,
    wanted: u64,
}

impl TensorValues {
    /// `None` if this is no tensor.
    fn of(message: &StoredMessage<'_>) -> Result<Option<Self>> {
        let (source, wanted) = match message.schema.name {
            "tensorflow.TensorProto" => tf_source(message)?,
            "onnx.TensorProto" => (onnx_source(message), u64::MAX),
            _ => return Ok(None),
        };
        Ok(Some(Self { source, count: wanted, wanted }))
    }

    /// How many occurrences of a repeated message are read.
    fn used(&self, field: &Field) -> usize {
        match holds_values(field) {
            true if field.number == self.source => self.count.try_into().unwrap_or(usize::MAX),
            true => 0,
            false => usize::MAX,
        }
    }

    /// The bytes of this field that are passed over, unless the usual rules apply to it.
    fn ignored(
        &mut self,
        file: &ProtobufFile<'_>,
        it: &FieldRange,
        field: &Field,
    ) -> Result<Option<Range<u64>>> {
        if !holds_values(field) {
            Ok(None)
        } else if field.number != self.source || self.wanted == 0 {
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

/// The field that the values are taken from, and how many of them count.
fn tf_source(tensor: &StoredMessage<'_>) -> Result<(u32, u64)> {
    let mut elements = 1u64;
    if let Some(shape) = tensor.message("tensor_shape")? {
        shape.for_each_message("dim", |dim| {
            elements = elements.saturating_mul(dim.int("size") as u64);
            Ok(())
        })?;
    }
    let content = tensor.get("tensor_content").and_then(|known| known.last.payload());
    if content.is_some_and(|it| !it.is_empty()) {
        return Ok((tf::schema::field::TENSOR_CONTENT, elements));
    }
    let dtype = tf::schema::dtype(tensor.int("dtype") as i32);
    let parts = if dtype.is_complex() { 2 } else { 1 };
    Ok((tf::tensor::typed_field(dtype), elements.saturating_mul(parts)))
}

fn onnx_source(tensor: &StoredMessage<'_>) -> u32 {
    let dtype = onnx::schema::dtype(tensor.int("data_type") as i32);
    match dtype {
        DType::String => onnx::schema::field::STRING_DATA,
        _ if tensor.int("data_location") == 1 => onnx::schema::field::EXTERNAL_DATA,
        _ if tensor.get("raw_data").is_some() => onnx::schema::field::RAW_DATA,
        _ => onnx::tensor::typed_field(dtype).0,
    }
}
