//! Reads a tensor by its plan: as a view of bytes in memory, or through a forward reader.

mod assemble;
pub(super) mod buffers;
pub(super) mod lent;
mod partial_sums;
mod readers;

pub(crate) use self::assemble::{Assembler, Checks};
pub(crate) use self::buffers::Buffers;
pub use self::partial_sums::PartialSum;
pub(crate) use self::partial_sums::PartialSums;
