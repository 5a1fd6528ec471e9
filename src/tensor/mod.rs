//! Tensors, whatever format they came from.

mod dtype;
mod element;

pub use dtype::DType;
pub use element::Element;
