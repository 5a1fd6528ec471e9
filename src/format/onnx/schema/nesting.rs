//! The fields that lead from a model to its tensors.

use super::field::*;
use super::fields::*;
use crate::proto::Schema;

pub(crate) static MODEL: Schema = Schema::leading_to(
    "ModelProto",
    &[(model::GRAPH, &GRAPH), (model::TRAINING_INFO, &TRAINING), (model::FUNCTIONS, &FUNCTION)],
);
static TRAINING: Schema = Schema::leading_to(
    "TrainingInfoProto",
    &[(training_info::INITIALIZATION, &GRAPH), (training_info::ALGORITHM, &GRAPH)],
);
static FUNCTION: Schema = Schema::leading_to(
    "FunctionProto",
    &[(function::NODE, &NODE), (function::ATTRIBUTE_PROTO, &ATTRIBUTE)],
);
static GRAPH: Schema = Schema::leading_to(
    "GraphProto",
    &[(graph::NODE, &NODE), (graph::INITIALIZER, &TENSOR), (graph::SPARSE_INITIALIZER, &SPARSE)],
);
static NODE: Schema = Schema::leading_to("NodeProto", &[(node::ATTRIBUTE, &ATTRIBUTE)]);
static ATTRIBUTE: Schema = Schema::leading_to(
    "AttributeProto",
    &[
        (attribute::T, &TENSOR),
        (attribute::G, &GRAPH),
        (attribute::TENSORS, &TENSOR),
        (attribute::GRAPHS, &GRAPH),
        (attribute::SPARSE_TENSOR, &SPARSE),
        (attribute::SPARSE_TENSORS, &SPARSE),
    ],
);
static SPARSE: Schema = Schema::leading_to(
    "SparseTensorProto",
    &[(sparse_tensor::VALUES, &TENSOR), (sparse_tensor::INDICES, &TENSOR)],
);

pub(crate) static TENSOR: Schema = Schema {
    name: "TensorProto",
    messages: &[],
    elements: &[RAW_DATA, FLOAT_DATA, DOUBLE_DATA],
    other_values: &[INT32_DATA, STRING_DATA, INT64_DATA, UINT64_DATA],
};
