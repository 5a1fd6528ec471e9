//! The field numbers of every message but the tensor itself.

crate::proto::field_numbers! {
    model {
        IR_VERSION = 1, PRODUCER_NAME = 2, PRODUCER_VERSION = 3, DOMAIN = 4, MODEL_VERSION = 5,
        DOC_STRING = 6, GRAPH = 7, OPSET_IMPORT = 8, METADATA_PROPS = 14, TRAINING_INFO = 20,
        FUNCTIONS = 25,
    }
    training_info { INITIALIZATION = 1, ALGORITHM = 2 }
    graph {
        NODE = 1, NAME = 2, INITIALIZER = 5, INPUT = 11, OUTPUT = 12, VALUE_INFO = 13,
        SPARSE_INITIALIZER = 15, METADATA_PROPS = 16,
    }
    function {
        NAME = 1, INPUT = 4, OUTPUT = 5, NODE = 7, DOMAIN = 10, ATTRIBUTE_PROTO = 11, OVERLOAD = 13,
    }
    node {
        INPUT = 1, OUTPUT = 2, NAME = 3, OP_TYPE = 4, ATTRIBUTE = 5, DOMAIN = 7, OVERLOAD = 8,
        METADATA_PROPS = 9,
    }
    attribute {
        NAME = 1, F = 2, I = 3, S = 4, T = 5, G = 6, FLOATS = 7, INTS = 8, STRINGS = 9,
        TENSORS = 10, GRAPHS = 11, TP = 14, TYPE_PROTOS = 15, TYPE = 20, REF_ATTR_NAME = 21,
        SPARSE_TENSOR = 22, SPARSE_TENSORS = 23,
    }
    sparse_tensor { VALUES = 1, INDICES = 2, DIMS = 3 }
    value_info { NAME = 1, METADATA_PROPS = 4 }
    string_entry { KEY = 1, VALUE = 2 }
    /// Values of `AttributeProto.type`, which are not its field numbers.
    attribute_type { FLOATS = 6, INTS = 7, STRINGS = 8 }
}

/// The domain of classical models, such as regressions and forests.
pub(crate) const ML_DOMAIN: &[u8] = b"ai.onnx.ml";
