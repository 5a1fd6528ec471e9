//! Reads tensors straight out of TensorFlow and ONNX files.

#![no_std]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod error;
#[cfg(feature = "std")]
mod index;
mod kernel;
mod limits;
mod message;
#[cfg(feature = "std")]
mod model;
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
#[cfg(feature = "std")]
pub use crate::model::{Entries, Entry, Format, Layout, Model, Options, Pass};
pub use crate::tensor::{
    Cursor, DType, Element, Float, NonFinite, Raw, Sparse, Statistics, Storage, Strings, Tensor,
    View,
};
