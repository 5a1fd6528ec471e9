//! The field numbers of the messages that make up a graph.

pub(crate) mod saved_model {
    pub const META_GRAPHS: u32 = 2;
}

pub(crate) mod meta_graph {
    pub const GRAPH_DEF: u32 = 2;
    pub const SAVER_DEF: u32 = 3;
    pub const COLLECTION_DEF: u32 = 4;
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
}

pub(crate) mod map_entry {
    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
}
