//! Reads tensors straight out of TensorFlow and ONNX files, with no copy, no TensorFlow and no
//! protoc.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use tensorwire::{DType, Model};
//!
//! // SAFETY: nothing changes the checkpoint while it is mapped.
//! let model = unsafe { Model::map("testdata/mlp")? };
//! for entry in model.entries().filter(|entry| entry.dtype() == DType::F32) {
//!     let view = entry.tensor()?.view::<f32>()?;
//!     println!("{} {:?} sums to {}", entry.name(), entry.shape(), view.iter().sum::<f32>());
//! }
//! # }
//! # Ok::<(), tensorwire::Error>(())
//! ```
//!
//! # Where to start
//!
//! | To | Use |
//! | --- | --- |
//! | open a checkpoint, a SavedModel, a graph or an ONNX model | [`Model`], or [`Options`] |
//! | read into your own buffers, cast or slice | [`Entry::copy_to`], [`Entry::convert_to`], [`Entry::narrow`], [`Load`] |
//! | read from somewhere other than a file | [`Source`] with [`Options::open_with`], or [`Store`] |
//! | decode one serialized tensor | [`tf::decode_tensor`], [`onnx::decode_tensor`] |
//! | get at the values | [`Tensor`], then [`View`], [`Cursor`] or [`Strings`] |
//! | get the weights under the names and in the layouts of training | [`Model::weights`] |
//! | check a file for damage | [`Model::check_work`], then [`Entry::verify`] |
//! | read signatures, inputs and outputs | [`Model::meta_graphs`], [`Model::onnx_info`] |
//! | walk the nodes, and see which use a tensor | [`Model::graph`] |
//! | read, change and print a protobuf message | [`Message`], with the types in [`tf`] and [`onnx`] |
//! | read records, and parse `tf.train.Example`s in batches | [`tf::RecordReader`], [`tf::Example`], [`tf::ExampleParser`] |
//! | write a checkpoint, or records | [`tf::CheckpointWriter`], [`tf::RecordWriter`] |
//! | write a tensor | [`tf::TensorWriter`], [`onnx::TensorWriter`] |
//!
//! # What is borrowed
//!
//! Protobuf aligns nothing, so most weights in a real file cannot be a `&[f32]`. A [`View`] borrows
//! them at any alignment and reads as fast as a slice. That works for raw bytes, external data,
//! checkpoint entries and packed floats. Every other [`Storage`] is decoded on request, varints
//! with SIMD instructions that are chosen at run time.
//!
//! # Untrusted files
//!
//! Bad input gives an [`Error`] with its cause and place. It does not panic, hang or allocate from
//! a declared count, and [`Limits`] bound what it can cost. Shapes are only declared, though: check
//! [`Tensor::len`] before allocating from it yourself. No parser can protect a mapped file from
//! being changed by someone else; see [`Model::map`].
//!
//! # Features
//!
//! `std` (default) adds files, mappings, [`Model`] and run-time CPU detection. Without it, tensors
//! and messages still decode from `&[u8]`, with `alloc`.
//!
//! `safetensors` adds that format, and `numpy` adds npz and npy.

#![no_std]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

#[cfg(feature = "std")]
mod align;
#[cfg(feature = "std")]
mod container;
mod error;
#[cfg(feature = "std")]
mod index;
mod kernel;
mod limits;
mod message;
#[cfg(feature = "std")]
mod model;
#[cfg(feature = "std")]
mod relative;
#[cfg(feature = "std")]
mod source;
mod tensor;
#[cfg(feature = "std")]
mod weight;
mod wire;

pub mod escape;
#[cfg(feature = "std")]
pub mod graph;
#[cfg(feature = "numpy")]
pub mod numpy;
pub mod onnx;
#[cfg(feature = "safetensors")]
pub mod safetensors;
pub mod tf;

pub use {half, num_complex};

#[cfg(feature = "std")]
pub use crate::align::Aligned;
pub use crate::error::{Error, ErrorKind, Remedy, Result};
pub use crate::kernel::backend;
#[cfg(fuzzing)]
pub use crate::kernel::check_backends;
pub use crate::limits::{Limit, Limits};
pub use crate::message::{Delimited, Message, RawFields};
#[cfg(feature = "std")]
pub use crate::model::{
    DeclaredChecksums, Entries, Entry, Layout, Load, Missing, MissingKind, Model, Options, Pass,
    Quantization, Selection, SharedTensor, StoredRange, Stream, Weight, Weights, similar_names,
};
pub use crate::tensor::{
    Cursor, DType, Element, Float, NonFinite, Raw, Sparse, Statistics, Storage, Strings, Tensor,
    View,
};
#[cfg(feature = "std")]
pub use crate::{
    container::Format,
    source::{Source, Store},
    weight::WeightNote,
};

#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/loading.md")]
struct Loading;

#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/records.md")]
struct Records;
