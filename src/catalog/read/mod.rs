//! Reads a tensor by its plan: as a view of bytes in memory, or through a forward reader.

mod assemble;
pub(super) mod buffers;
pub(super) mod lent;
mod readers;

pub(crate) use self::assemble::{Assembler, Checks};
pub(crate) use self::buffers::Buffers;
