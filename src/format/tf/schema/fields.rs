//! The field numbers of every message but the tensor itself.

crate::proto::field_numbers! {
    saved_model { SCHEMA_VERSION = 1, META_GRAPHS = 2 }
    meta_graph {
        META_INFO_DEF = 1, GRAPH_DEF = 2, SAVER_DEF = 3, COLLECTION_DEF = 4, SIGNATURE_DEF = 5,
        ASSET_FILE_DEF = 6, OBJECT_GRAPH_DEF = 7,
    }
    saved_object_graph { NODES = 1 }
    saved_object { VARIABLE = 7 }
    saver { RESTORE_OP_NAME = 3 }
    collection { ANY_LIST = 5 }
    any_list { VALUE = 1 }
    any { TYPE_URL = 1, VALUE = 2 }
    asset_file { FILENAME = 2 }
    graph { NODE = 1, LIBRARY = 2, VERSIONS = 4 }
    library { FUNCTION = 1 }
    function { SIGNATURE = 1, NODE_DEF = 3, RET = 4 }
    op_def { NAME = 1, INPUT_ARG = 2, OUTPUT_ARG = 3 }
    arg_def { NAME = 1 }
    node { NAME = 1, OP = 2, INPUT = 3, ATTR = 5 }
    attr_value {
        LIST = 1, S = 2, I = 3, F = 4, B = 5, TYPE = 6, SHAPE = 7, TENSOR = 8, PLACEHOLDER = 9,
        FUNC = 10,
    }
    list_value { S = 2, I = 3, F = 4, B = 5, TYPE = 6, SHAPE = 7, TENSOR = 8, FUNC = 9 }
    name_attr_list { NAME = 1, ATTR = 2 }
    shape { DIM = 2, UNKNOWN_RANK = 3 }
    dim { SIZE = 1, NAME = 2 }
    meta_info { STRIPPED_OP_LIST = 2, TAGS = 4, TENSORFLOW_VERSION = 5, TENSORFLOW_GIT_VERSION = 6 }
    op_list { OP = 1 }
    versions { PRODUCER = 1, MIN_CONSUMER = 2, BAD_CONSUMERS = 3 }
    variant { TYPE_NAME = 1, TENSORS = 3 }
    resource_handle {
        DEVICE = 1, CONTAINER = 2, NAME = 3, MAYBE_TYPE_NAME = 5, DTYPES_AND_SHAPES = 6,
    }
    dtype_and_shape { SHAPE = 2 }
    /// `PredictRequest` and `PredictResponse`.
    predict { REQUEST_SPEC = 1, INPUTS = 2, OUTPUT_FILTER = 3, OUTPUTS = 1, RESPONSE_SPEC = 2 }
    model_spec { VERSION = 2 }
    /// `GetModelMetadataRequest` and its response. `GetModelStatusRequest` has the first field.
    model_metadata { MODEL_SPEC = 1, METADATA_FIELD = 2, METADATA = 2 }
    signature_map { SIGNATURE_DEF = 1 }
    model_status { VERSION_STATUS = 1 }
    version_status { VERSION = 1, STATE = 2 }
    bundle_header { NUM_SHARDS = 1, ENDIANNESS = 2, VERSION = 3 }
    bundle_entry {
        DTYPE = 1, SHAPE = 2, SHARD_ID = 3, OFFSET = 4, SIZE = 5, CRC32C = 6, SLICES = 7,
    }
    tensor_slice { EXTENT = 1 }
    extent { START = 1, LENGTH = 2 }
    saved_slices { META = 1, DATA = 2 }
    saved_slices_meta { TENSOR = 1, VERSIONS = 2 }
    saved_slice_meta { NAME = 1, SHAPE = 2, TYPE = 3, SLICE = 4 }
    saved_slice { NAME = 1, SLICE = 2, DATA = 3 }
    trackable_graph { NODES = 1 }
    trackable { CHILDREN = 1, ATTRIBUTES = 2, SLOT_VARIABLES = 3 }
    object_reference { NODE_ID = 1, LOCAL_NAME = 2 }
    slot_reference { ORIGINAL_VARIABLE_NODE_ID = 1, SLOT_VARIABLE_NODE_ID = 3 }
    serialized_tensor { FULL_NAME = 2, CHECKPOINT_KEY = 3 }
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
