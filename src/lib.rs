//! Reads tensors straight out of TensorFlow and ONNX files.

#![no_std]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod error;
mod kernel;
mod limits;
mod message;
mod tensor;
mod wire;

pub mod onnx;
pub mod tf;

pub use {half, num_complex};

pub use crate::error::{Error, ErrorKind, Result};
pub use crate::kernel::backend;
#[cfg(fuzzing)]
pub use crate::kernel::check_backends;
pub use crate::limits::{Limit, Limits};
pub use crate::message::{Delimited, Message, RawFields};
pub use crate::tensor::{DType, Element};
