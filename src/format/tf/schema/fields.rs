//! The field numbers of every message but the tensor itself.

pub(crate) mod saved_model {
    pub const SCHEMA_VERSION: u32 = 1;
    pub const META_GRAPHS: u32 = 2;
}

pub(crate) mod meta_graph {
    pub const META_INFO_DEF: u32 = 1;
    pub const GRAPH_DEF: u32 = 2;
    pub const SAVER_DEF: u32 = 3;
    pub const COLLECTION_DEF: u32 = 4;
    pub const SIGNATURE_DEF: u32 = 5;
    pub const ASSET_FILE_DEF: u32 = 6;
}

pub(crate) mod saver {
    pub const RESTORE_OP_NAME: u32 = 3;
}

pub(crate) mod collection {
    pub const ANY_LIST: u32 = 5;
}

pub(crate) mod any_list {
    pub const VALUE: u32 = 1;
}

pub(crate) mod any {
    pub const VALUE: u32 = 2;
}

pub(crate) mod asset_file {
    pub const FILENAME: u32 = 2;
}

pub(crate) mod graph {
    pub const NODE: u32 = 1;
    pub const LIBRARY: u32 = 2;
    pub const VERSIONS: u32 = 4;
}

pub(crate) mod library {
    pub const FUNCTION: u32 = 1;
}

pub(crate) mod function {
    pub const SIGNATURE: u32 = 1;
    pub const NODE_DEF: u32 = 3;
    pub const RET: u32 = 4;
}

pub(crate) mod op_def {
    pub const NAME: u32 = 1;
    pub const INPUT_ARG: u32 = 2;
    pub const OUTPUT_ARG: u32 = 3;
}

pub(crate) mod arg_def {
    pub const NAME: u32 = 1;
}

pub(crate) mod node {
    pub const NAME: u32 = 1;
    pub const OP: u32 = 2;
    pub const INPUT: u32 = 3;
    pub const ATTR: u32 = 5;
}

pub(crate) mod attr_value {
    pub const LIST: u32 = 1;
    pub const S: u32 = 2;
    pub const I: u32 = 3;
    pub const F: u32 = 4;
    pub const B: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const SHAPE: u32 = 7;
    pub const TENSOR: u32 = 8;
    pub const PLACEHOLDER: u32 = 9;
    pub const FUNC: u32 = 10;
}

pub(crate) mod list_value {
    pub const S: u32 = 2;
    pub const I: u32 = 3;
    pub const F: u32 = 4;
    pub const B: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const SHAPE: u32 = 7;
    pub const TENSOR: u32 = 8;
    pub const FUNC: u32 = 9;
}

pub(crate) mod name_attr_list {
    pub const NAME: u32 = 1;
    pub const ATTR: u32 = 2;
}

pub(crate) mod shape {
    pub const DIM: u32 = 2;
    pub const UNKNOWN_RANK: u32 = 3;
}

pub(crate) mod dim {
    pub const SIZE: u32 = 1;
    pub const NAME: u32 = 2;
}

pub(crate) mod map_entry {
    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
}

pub(crate) mod meta_info {
    pub const STRIPPED_OP_LIST: u32 = 2;
    pub const TAGS: u32 = 4;
    pub const TENSORFLOW_VERSION: u32 = 5;
    pub const TENSORFLOW_GIT_VERSION: u32 = 6;
}

pub(crate) mod op_list {
    pub const OP: u32 = 1;
}

pub(crate) mod versions {
    pub const PRODUCER: u32 = 1;
    pub const MIN_CONSUMER: u32 = 2;
    pub const BAD_CONSUMERS: u32 = 3;
}

pub(crate) mod variant {
    pub const TYPE_NAME: u32 = 1;
    pub const TENSORS: u32 = 3;
}

pub(crate) mod resource_handle {
    pub const DEVICE: u32 = 1;
    pub const CONTAINER: u32 = 2;
    pub const NAME: u32 = 3;
    pub const MAYBE_TYPE_NAME: u32 = 5;
    pub const DTYPES_AND_SHAPES: u32 = 6;
}

pub(crate) mod dtype_and_shape {
    pub const SHAPE: u32 = 2;
}

/// `PredictRequest` and `PredictResponse`.
pub(crate) mod predict {
    pub const REQUEST_SPEC: u32 = 1;
    pub const INPUTS: u32 = 2;
    pub const OUTPUT_FILTER: u32 = 3;
    pub const OUTPUTS: u32 = 1;
    pub const RESPONSE_SPEC: u32 = 2;
}

pub(crate) mod model_spec {
    pub const VERSION: u32 = 2;
}

pub(crate) mod prediction_log {
    pub const CLASSIFY: u32 = 2;
    /// The calls from here on take tensors, and those before take Examples.
    pub const SESSION_RUN: u32 = 5;
    pub const PREDICT_STREAMED: u32 = 7;
    /// In the log of each call.
    pub const REQUEST: u32 = 1;
    pub const RESPONSE: u32 = 2;
}

pub(crate) mod input {
    pub const IN_REQUEST: u32 = 2;
    /// `ExampleList` and `ExampleListWithContext`.
    pub const LISTS: [u32; 2] = [1, 2];
    pub const EXAMPLES: u32 = 1;
    pub const CONTEXT: u32 = 2;
}

pub(crate) mod example {
    pub const FEATURES: u32 = 1;
    pub const FEATURE_LISTS: u32 = 2;
    /// The only field of those two, of a `FeatureList`, and of each list of values.
    pub const ITEMS: u32 = 1;
    pub const BYTES_LIST: u32 = 1;
    pub const FLOAT_LIST: u32 = 2;
    pub const INT64_LIST: u32 = 3;
}

pub(crate) mod event {
    pub const WALL_TIME: u32 = 1;
    pub const STEP: u32 = 2;
    pub const SUMMARY: u32 = 5;
    /// The fields of which an event has one.
    pub const WHAT: core::ops::RangeInclusive<u32> = 3..=9;
}

pub(crate) mod summary_value {
    pub const IN_SUMMARY: u32 = 1;
    pub const TAG: u32 = 1;
    pub const SIMPLE_VALUE: u32 = 2;
    pub const OLDER_FORMS: core::ops::RangeInclusive<u32> = 3..=6;
    pub const TENSOR: u32 = 8;
}

pub(crate) mod bundle_header {
    pub const NUM_SHARDS: u32 = 1;
    pub const ENDIANNESS: u32 = 2;
    pub const VERSION: u32 = 3;
}

pub(crate) mod bundle_entry {
    pub const DTYPE: u32 = 1;
    pub const SHAPE: u32 = 2;
    pub const SHARD_ID: u32 = 3;
    pub const OFFSET: u32 = 4;
    pub const SIZE: u32 = 5;
    pub const CRC32C: u32 = 6;
    pub const SLICES: u32 = 7;
}

pub(crate) mod tensor_slice {
    pub const EXTENT: u32 = 1;
}

pub(crate) mod extent {
    pub const START: u32 = 1;
    pub const LENGTH: u32 = 2;
}

pub(crate) mod saved_slices {
    pub const META: u32 = 1;
    pub const DATA: u32 = 2;
}

pub(crate) mod saved_slices_meta {
    pub const TENSOR: u32 = 1;
    pub const VERSIONS: u32 = 2;
}

pub(crate) mod saved_slice_meta {
    pub const NAME: u32 = 1;
    pub const SHAPE: u32 = 2;
    pub const TYPE: u32 = 3;
    pub const SLICE: u32 = 4;
}

pub(crate) mod saved_slice {
    pub const NAME: u32 = 1;
    pub const SLICE: u32 = 2;
    pub const DATA: u32 = 3;
}

pub(crate) mod trackable_graph {
    pub const NODES: u32 = 1;
}

pub(crate) mod trackable {
    pub const CHILDREN: u32 = 1;
    pub const ATTRIBUTES: u32 = 2;
    pub const SLOT_VARIABLES: u32 = 3;
}

pub(crate) mod object_reference {
    pub const NODE_ID: u32 = 1;
    pub const LOCAL_NAME: u32 = 2;
}

pub(crate) mod slot_reference {
    pub const ORIGINAL_VARIABLE_NODE_ID: u32 = 1;
    pub const SLOT_VARIABLE_NODE_ID: u32 = 3;
}

pub(crate) mod serialized_tensor {
    pub const FULL_NAME: u32 = 2;
    pub const CHECKPOINT_KEY: u32 = 3;
}
