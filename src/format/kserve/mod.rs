//! KServe v2, the Open Inference Protocol, which Triton and MLServer speak too.

#[cfg(feature = "std")]
pub(crate) mod container;
mod envelope;
pub(crate) mod queries;
mod reader;
mod schema;
mod tensor;
mod writer;

pub(crate) use self::reader::read;
pub(crate) use self::writer::{check, write};
