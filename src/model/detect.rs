//! Tells the format from the bytes. Protobuf has no magic numbers, so this looks at which fields
//! the root message has, and trusts the file's name only where they leave a doubt.

use std::path::Path;

use super::{Format, foreign};
use crate::error::{Remedy, Result, error};
use crate::index::Builder;
use crate::limits::Limits;
use crate::tf::checkpoint::table;
use crate::tf::record;
use crate::wire::{Fields, Value};

pub(super) fn detect(bytes: &[u8], name: &Path, limits: &Limits) -> Result<Format> {
    let is_index = name.as_os_str().as_encoded_bytes().ends_with(b".index");
    if table::has_footer(bytes) {
        let is_v1 = !is_index
            && table::first_value_byte(bytes, &mut Builder::new(bytes, limits))? == Some(0x0a);
        return Ok(if is_v1 { Format::TfCheckpointV1 } else { Format::TfCheckpoint });
    }
    if record::has_header(bytes) {
        return Ok(Format::TfRecord);
    }
    let mut outline = Outline::default();
    let scanned = outline.scan(Fields::new(bytes, limits));
    let by_name = match name.extension().and_then(|suffix| suffix.to_str()) {
        _ if is_index => Some(Format::TfCheckpoint),
        _ if name.ends_with("saved_model.pb") => Some(Format::TfSavedModel),
        Some("onnx") => Some(Format::Onnx),
        Some("meta") => Some(Format::TfMetaGraph),
        _ => None,
    };
    if let (Some(format), Ok(())) = (outline.format(by_name), &scanned) {
        return Ok(format);
    }
    foreign::identify(bytes).map_or(Ok(()), Err)?;
    match scanned {
        _ if is_index => Ok(Format::TfCheckpoint),
        // The file starts as a model does, or is named like one, so the damage is the news.
        Err(error) if by_name.is_some() || matches!(bytes, [0x08 | 0x0a, ..]) => Err(error),
        Err(_) => Err(error!(UnknownFormat, "this is no TensorFlow or ONNX file")),
        Ok(()) => Err(error!(
            UnknownFormat,
            "this is a protobuf message, but its bytes do not tell which; name its format"
        )
        .with_remedy(Remedy::NameFormat)),
    }
}

/// The root message's fields, without their contents.
#[derive(Default)]
struct Outline<'a> {
    /// A bit for each field number that occurs as a varint, or with any other wire type. Numbers
    /// above 31 are no format's.
    varints: u32,
    others: u32,
    /// Field 1 as a varint: an IR version or a dtype.
    number: u64,
    /// The first length-delimited occurrence of each low field.
    payloads: [Option<&'a [u8]>; 8],
}

impl<'a> Outline<'a> {
    fn scan(&mut self, mut fields: Fields<'a>) -> Result<()> {
        /// The telling fields come early, and a graph can have millions more.
        const ENOUGH: usize = 4096;
        for _ in 0..ENOUGH {
            let Some((number, value)) = fields.next()? else { break };
            let bit = 1u32.checked_shl(number).unwrap_or(0);
            match (value, self.payloads.get_mut(number as usize)) {
                (Value::Varint(value), _) => {
                    self.varints |= bit;
                    self.number = if number == 1 { value } else { self.number };
                    continue;
                }
                (Value::Bytes(bytes), Some(first @ None)) => *first = Some(bytes),
                _ => {}
            }
            self.others |= bit;
        }
        Ok(())
    }

    fn format(&self, by_name: Option<Format>) -> Option<Format> {
        let [_, first, second, _, fourth, _, _, seventh] = self.payloads;
        let (is_varint, is_other) =
            (|n: u32| self.varints >> n & 1 == 1, |n: u32| self.others >> n & 1 == 1);
        if first.is_some_and(is_node) {
            return Some(Format::TfGraph);
        }
        if is_varint(2) {
            return Some(Format::OnnxTensor);
        }
        if !is_varint(1) {
            let has_op_list =
                first.and_then(|info| inner(info, 2)).is_some_and(starts_with_field_1);
            let has_nodes = second.and_then(|graph| inner(graph, 1)).is_some_and(is_node);
            let only_versions = first.is_none() && fourth.is_some_and(|v| v.starts_with(&[0x08]));
            return match by_name {
                _ if has_op_list || has_nodes => Some(Format::TfMetaGraph),
                Some(Format::TfMetaGraph) if first.or(second).is_some() => by_name,
                _ => only_versions.then_some(Format::TfGraph),
            };
        }
        // A TensorProto never has both `int_val` and `string_val`, and as float or double neither.
        if seventh.is_some() && (is_other(8) || self.number < 3) {
            return Some(Format::Onnx);
        }
        let is_shape = |shape: &[u8]| matches!(shape, [] | [0x12 | 0x18, ..]);
        match second {
            _ if matches!(by_name, Some(Format::Onnx | Format::TfSavedModel)) => by_name,
            Some(shape) if is_shape(shape) => Some(Format::TfTensor),
            Some(meta_graph) if starts_with_field_1(meta_graph) => Some(Format::TfSavedModel),
            // Text there is a producer's name.
            Some(_) => Some(Format::Onnx),
            None if seventh.is_some_and(is_onnx_graph) => Some(Format::Onnx),
            None => ((self.varints | self.others) >> 4 != 0).then_some(Format::TfTensor),
        }
    }
}

fn inner(message: &[u8], number: u32) -> Option<&[u8]> {
    Fields::checked(message).next_bytes(number).ok()?
}

fn starts_with_field_1(message: &[u8]) -> bool {
    message.starts_with(&[0x0a])
}

/// Whether this is a `NodeDef`: it has a name, and an op that is an identifier.
fn is_node(message: &[u8]) -> bool {
    let is_op = |op: &[u8]| {
        !op.is_empty() && op.iter().all(|&c| c.is_ascii_alphanumeric() || b"_>.-/".contains(&c))
    };
    inner(message, 1).is_some() && inner(message, 2).is_some_and(is_op)
}

/// Whether this is a `GraphProto` with a node, rather than a run of varints.
fn is_onnx_graph(message: &[u8]) -> bool {
    inner(message, 1).and_then(|node| inner(node, 4)).is_some()
}
