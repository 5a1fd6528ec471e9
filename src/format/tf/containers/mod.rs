//! TensorFlow's formats, and how each is told from the others.

mod checkpoints;
mod graphs;
mod tensors;

pub(crate) use self::checkpoints::{Checkpoint, CheckpointV1};
pub(crate) use self::graphs::{GraphDef, MetaGraphDef, SavedModel};
pub(crate) use self::tensors::{BareTensor, REQUEST, RESPONSE, RecordFile};
