//! What the inference protocols have in common. `tf` and `kserve` read into and write from these.

mod envelope;
mod metadata;
pub(crate) mod typed;

use alloc::{string::String, vec::Vec};

pub use self::envelope::{Envelope, Parameter, Parameters, Version};
pub use self::metadata::{Metadata, TensorSpec};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::proto;
use crate::tensor::Tensor;

/// Which of a call's two messages it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Request,
    Response,
}

/// A request or a response, whose tensors borrow its bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Received<'a> {
    /// All but the tensors.
    pub envelope: Envelope,
    /// The inputs or outputs. No name repeats.
    pub tensors: Vec<(&'a str, Tensor<'a>)>,
}

/// The memory that reading one message may take.
pub(crate) fn budget(limits: &Limits) -> Budget {
    Budget::for_task("the call", limits, 0)
}

/// Copies a `string` field, and charges for it and for its place in a map or a list.
pub(crate) fn owned_text(bytes: &[u8], budget: &mut Budget) -> Result<String> {
    const OVERHEAD: usize = 256;
    budget.spend(OVERHEAD + bytes.len()).map_err(|error| error.at(bytes))?;
    proto::text(bytes).map(String::from)
}
