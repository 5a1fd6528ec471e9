//! The formats, each in a folder with its schema, reader and writer; and how a file's is found.

#[cfg(feature = "std")]
pub(crate) mod align;
#[cfg(feature = "std")]
pub(crate) mod detect;
#[cfg(feature = "std")]
mod foreign;
#[cfg(feature = "std")]
mod list;
pub(crate) mod message;
#[cfg(feature = "numpy")]
pub mod numpy;
pub mod onnx;
#[cfg(feature = "std")]
pub(crate) mod root_file;
#[cfg(feature = "safetensors")]
pub mod safetensors;
#[cfg(feature = "std")]
mod search;
pub mod tf;

#[cfg(feature = "std")]
pub use self::list::Format;
