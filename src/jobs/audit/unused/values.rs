//! The value fields of a `TensorProto` that its readers pass over.

use crate::jobs::audit::message::{MergedMessage, Occurrence, ProtobufFile};
use crate::jobs::protobuf::error::Result;
use crate::jobs::protobuf::pages::Span;
use crate::jobs::protobuf::scan::Value;
use crate::jobs::protobuf::schema::{Field, Kind, Presence, Schema};

/// The field in which `tensorwire align` and the writers pad a tensor with up to 63 zeros.
const PADDING: u32 = (1 << 29) - 1;

/// Follows the fields of one tensor.
pub(super) struct TensorValues {
    /// The name of the one field that the values are taken from.
    source: &'static str,
    /// How many more values TensorFlow takes from a typed field.
    wanted: u64,
    is_padded: bool,
}

impl TensorValues {
    /// `None` if this is no tensor.
    pub(super) fn of(schema: &Schema, message: &MergedMessage<'_>) -> Result<Option<Self>> {
        let (source, wanted) = match schema.name {
            "tensorflow.TensorProto" => tf_source(message)?,
            "onnx.TensorProto" => (onnx_source(message)?, u64::MAX),
            _ => return Ok(None),
        };
        Ok(Some(Self { source, wanted, is_padded: false }))
    }

    /// The bytes of this field that are passed over, unless the usual rules apply to it.
    pub(super) fn ignored(
        &mut self,
        file: &ProtobufFile,
        it: Occurrence,
        field: Option<&Field>,
    ) -> Result<Option<Span>> {
        let Some(field) = field else {
            let filler = it.payload().filter(|filler| it.number == PADDING && filler.len() < 64);
            let filler = filler.map(|filler| file.bytes(filler)).transpose()?;
            let is_padding = filler.is_some_and(|filler| filler.iter().all(|&byte| byte == 0));
            let is_first = is_padding && !std::mem::replace(&mut self.is_padded, true);
            return Ok(is_first.then(Span::default));
        };
        let holds_values = field.name != "external_data"
            && ["_val", "_data", "_content"].iter().any(|end| field.name.ends_with(end));
        if !holds_values {
            Ok(None)
        } else if field.name != self.source || self.wanted == 0 {
            Ok(Some(it.encoded))
        } else if field.presence == Presence::Repeated && self.wanted != u64::MAX {
            self.surplus(file, it, field.kind)
        } else {
            Ok(None)
        }
    }

    /// The end of a packed run that holds more values than the tensor has elements.
    fn surplus(&mut self, file: &ProtobufFile, it: Occurrence, kind: Kind) -> Result<Option<Span>> {
        let (Kind::Number(number), Some(mut run)) = (kind, it.payload()) else {
            self.wanted -= 1;
            return Ok(None);
        };
        if let Some(width) = number.width() {
            let count = self.wanted.min(run.len() / width as u64);
            (self.wanted, run.start) = (self.wanted - count, run.start + count * width as u64);
        } else {
            let mut pages = file.pages.borrow_mut();
            while self.wanted > 0 && !run.is_empty() {
                pages.take_number(&mut run, None)?;
                self.wanted -= 1;
            }
        }
        Ok(Some(run))
    }
}

/// The field, and how many of its values count.
fn tf_source(tensor: &MergedMessage<'_>) -> Result<(&'static str, u64)> {
    const DTYPE: u32 = 1;
    const TENSOR_SHAPE: u32 = 2;
    const TENSOR_CONTENT: u32 = 4;
    const DIM: u32 = 2;
    const SIZE: u32 = 1;
    let mut elements = 1u64;
    for dim in tensor.message(TENSOR_SHAPE)?.messages(DIM)? {
        let mut size = 0;
        dim.for_each(|it| {
            if let (SIZE, Value::Varint(found)) = (it.number, it.value) {
                size = found;
            }
            Ok(())
        })?;
        elements = elements.saturating_mul(size);
    }
    if !tensor.last(TENSOR_CONTENT)?.unwrap_or_default().is_empty() {
        return Ok(("tensor_content", elements));
    }
    Ok(match tensor.int(DTYPE)? {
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

fn onnx_source(tensor: &MergedMessage<'_>) -> Result<&'static str> {
    const DATA_TYPE: u32 = 2;
    const RAW_DATA: u32 = 9;
    const DATA_LOCATION: u32 = 14;
    Ok(match tensor.int(DATA_TYPE)? {
        8 => "string_data",
        _ if tensor.int(DATA_LOCATION)? == 1 => "external_data",
        _ if tensor.last(RAW_DATA)?.is_some() => "raw_data",
        1 | 14 => "float_data",
        7 => "int64_data",
        11 | 15 => "double_data",
        12 | 13 => "uint64_data",
        _ => "int32_data",
    })
}
