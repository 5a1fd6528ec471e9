//! What a model says about itself, apart from its nodes and tensors.

use alloc::{borrow::Cow, vec::Vec};

use super::{OperatorSetIdProto, StringStringEntryProto, ValueInfoProto};
use crate::error::Result;
use crate::limits::Limits;
use crate::message::{BadText, Decoder, Field};

/// The description of an ONNX model, from [`Model::onnx_info`](crate::Model::onnx_info).
///
/// A field that the model lacks is zero or empty. Bytes of a string that are not UTF-8 are
/// replaced by U+FFFD.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelInfo<'a> {
    /// The version of ONNX's file format.
    pub ir_version: i64,
    /// The tool that wrote the model.
    pub producer_name: Cow<'a, str>,
    /// That tool's version.
    pub producer_version: Cow<'a, str>,
    /// The model's namespace, in reverse DNS form.
    pub domain: Cow<'a, str>,
    /// The model's own version.
    pub model_version: i64,
    /// A description for people.
    pub doc_string: Cow<'a, str>,
    /// The operator sets that it uses.
    pub opsets: Vec<OperatorSetIdProto<'a>>,
    /// Free-form properties.
    pub metadata: Vec<StringStringEntryProto<'a>>,
    /// The name of the main graph.
    pub graph_name: Cow<'a, str>,
    /// The main graph's inputs. Before IR version 4, they include every initializer.
    pub inputs: Vec<ValueInfoProto<'a>>,
    /// The main graph's outputs.
    pub outputs: Vec<ValueInfoProto<'a>>,
    /// The types of other values in the main graph, as far as they are recorded.
    pub value_infos: Vec<ValueInfoProto<'a>>,
}

impl<'a> ModelInfo<'a> {
    pub(crate) fn read(model: &'a [u8], limits: &Limits) -> Result<Self> {
        let mut info = Self::default();
        let mut decoder = Decoder::new(model, limits, BadText::Replace);
        decoder.pick(|decoder, number, value| match number {
            1 => info.ir_version.read(number, value, decoder),
            2 => info.producer_name.read(number, value, decoder),
            3 => info.producer_version.read(number, value, decoder),
            4 => info.domain.read(number, value, decoder),
            5 => info.model_version.read(number, value, decoder),
            6 => info.doc_string.read(number, value, decoder),
            7 => decoder.pick_in(value, |decoder, number, value| match number {
                2 => info.graph_name.read(number, value, decoder),
                11 => info.inputs.read(number, value, decoder),
                12 => info.outputs.read(number, value, decoder),
                13 => info.value_infos.read(number, value, decoder),
                _ => Ok(false),
            }),
            8 => info.opsets.read(number, value, decoder),
            14 => info.metadata.read(number, value, decoder),
            _ => Ok(false),
        })?;
        Ok(info)
    }
}
