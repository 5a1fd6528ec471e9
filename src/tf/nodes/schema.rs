//! The field numbers of the messages that make up a graph.

pub(super) mod saved_model {
    pub const META_GRAPHS: u32 = 2;
}

pub(super) mod meta_graph {
    pub const GRAPH_DEF: u32 = 2;
}

pub(super) mod graph {
    pub const NODE: u32 = 1;
    pub const LIBRARY: u32 = 2;
}

pub(super) mod library {
    pub const FUNCTION: u32 = 1;
}

pub(super) mod function {
    pub const SIGNATURE: u32 = 1;
    pub const NODE_DEF: u32 = 3;
    pub const RET: u32 = 4;
}

pub(super) mod op_def {
    pub const NAME: u32 = 1;
    pub const INPUT_ARG: u32 = 2;
    pub const OUTPUT_ARG: u32 = 3;
}

pub(super) mod arg_def {
    pub const NAME: u32 = 1;
}

pub(super) mod node {
    pub const NAME: u32 = 1;
    pub const OP: u32 = 2;
    pub const INPUT: u32 = 3;
    pub const ATTR: u32 = 5;
}

pub(super) mod attr_value {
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

pub(super) mod list_value {
    pub const S: u32 = 2;
    pub const I: u32 = 3;
    pub const F: u32 = 4;
    pub const B: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const SHAPE: u32 = 7;
    pub const TENSOR: u32 = 8;
    pub const FUNC: u32 = 9;
}

pub(super) mod name_attr_list {
    pub const NAME: u32 = 1;
    pub const ATTR: u32 = 2;
}

pub(super) mod shape {
    pub const DIM: u32 = 2;
    pub const UNKNOWN_RANK: u32 = 3;
}

pub(super) mod dim {
    pub const SIZE: u32 = 1;
}

pub(super) mod map_entry {
    pub const VALUE: u32 = 2;
}
