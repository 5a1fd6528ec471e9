//! The fields that lead from each root message to its tensors.

use super::field::*;
use super::fields::*;
use crate::proto::{Schema, map_entry};

pub(crate) static SAVED_MODEL: Schema =
    Schema::leading_to("SavedModel", &[(saved_model::META_GRAPHS, &META_GRAPH)]);
pub(crate) static META_GRAPH: Schema =
    Schema::leading_to("MetaGraphDef", &[(meta_graph::GRAPH_DEF, &GRAPH)]);
pub(crate) static GRAPH: Schema =
    Schema::leading_to("GraphDef", &[(graph::NODE, &NODE), (graph::LIBRARY, &LIBRARY)]);
static LIBRARY: Schema =
    Schema::leading_to("FunctionDefLibrary", &[(library::FUNCTION, &FUNCTION)]);
static FUNCTION: Schema = Schema::leading_to("FunctionDef", &[(function::NODE_DEF, &NODE)]);
static NODE: Schema = Schema::leading_to("NodeDef", &[(node::ATTR, &ATTR_ENTRY)]);
static ATTR_ENTRY: Schema = Schema::leading_to("NodeDef.attr", &[(map_entry::VALUE, &ATTR_VALUE)]);
static ATTR_VALUE: Schema =
    Schema::leading_to("AttrValue", &[(attr_value::LIST, &LIST), (attr_value::TENSOR, &TENSOR)]);
static LIST: Schema = Schema::leading_to("AttrValue.list", &[(list_value::TENSOR, &TENSOR)]);

pub(crate) static PREDICT_REQUEST: Schema =
    Schema::leading_to("PredictRequest", &[(predict::INPUTS, &TENSOR_ENTRY)]);
pub(crate) static PREDICT_RESPONSE: Schema =
    Schema::leading_to("PredictResponse", &[(predict::OUTPUTS, &TENSOR_ENTRY)]);
static TENSOR_ENTRY: Schema =
    Schema::leading_to("a map of tensors", &[(map_entry::VALUE, &TENSOR)]);

#[rustfmt::skip]
pub(crate) static TENSOR: Schema = Schema {
    name: "TensorProto",
    messages: &[],
    elements: &[TENSOR_CONTENT, FLOAT_VAL, DOUBLE_VAL, SCOMPLEX_VAL, DCOMPLEX_VAL],
    other_values: &[
        INT_VAL, STRING_VAL, INT64_VAL, BOOL_VAL, HALF_VAL, RESOURCE_HANDLE_VAL, VARIANT_VAL,
        UINT32_VAL, UINT64_VAL, FLOAT8_VAL,
    ],
};
