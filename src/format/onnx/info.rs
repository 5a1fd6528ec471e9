//! What a model says about itself, apart from its nodes and tensors.

use std::borrow::Cow;

use super::schema::{graph, model};
use super::{OperatorSetIdProto, StringStringEntryProto, ValueInfoProto};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::message::{BadText, Decoder, Field};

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
            model::IR_VERSION => info.ir_version.read(number, value, decoder),
            model::PRODUCER_NAME => info.producer_name.read(number, value, decoder),
            model::PRODUCER_VERSION => info.producer_version.read(number, value, decoder),
            model::DOMAIN => info.domain.read(number, value, decoder),
            model::MODEL_VERSION => info.model_version.read(number, value, decoder),
            model::DOC_STRING => info.doc_string.read(number, value, decoder),
            model::GRAPH => decoder.pick_in(value, |decoder, number, value| match number {
                graph::NAME => info.graph_name.read(number, value, decoder),
                graph::INPUT => info.inputs.read(number, value, decoder),
                graph::OUTPUT => info.outputs.read(number, value, decoder),
                graph::VALUE_INFO => info.value_infos.read(number, value, decoder),
                _ => Ok(false),
            }),
            model::OPSET_IMPORT => info.opsets.read(number, value, decoder),
            model::METADATA_PROPS => info.metadata.read(number, value, decoder),
            _ => Ok(false),
        })?;
        Ok(info)
    }
}
