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
//! | copy, cast or slice an entry or a weight | [`Selection`]; for many at once, [`Load`] or [`Loader`] |
//! | read from somewhere other than a file | [`Input`], with bytes, a [`Source`] or a [`Store`] |
//! | verify, audit, compare, convert or mutate whole models | the module `jobs` |
//! | decode one serialized tensor | [`tf::decode_tensor`], [`onnx::decode_tensor`] |
//! | get at the values | [`Tensor`], then [`View`], [`Cursor`] or [`Strings`] |
//! | get the weights under the names and in the layouts of training | [`Model::weights`] |
//! | check a file for damage | [`Model::check_work`], then [`Entry::verify`] |
//! | read signatures, inputs and outputs | [`Model::meta_graphs`], [`Model::onnx_info`] |
//! | walk the nodes, and see which use a tensor | [`Model::graph`] |
//! | read, change and print a protobuf message | [`Message`], with the types in [`tf`] and [`onnx`] |
//! | read records, and parse `tf.train.Example`s in batches | [`tf::RecordReader`], [`tf::Example`], [`tf::ExampleParser`] |
//! | shuffle, share, resume and write records for training | the module `dataset` |
//! | read and write the messages of TF Serving, KServe and Triton | the module [`serving`] |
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
//! `safetensors` adds that format, and `numpy` adds npz and npy. `archives` adds tar, zip, gzip and
//! zlib. `sha1` checks the digest that an ONNX model may declare for its external data. `jobs` adds
//! all of these, the module `dataset`, and what the `tensorwire` command does.

#![cfg_attr(not(any(feature = "std", test)), no_std)]
// With fewer features, parts of the lower layers have no caller. The full build finds dead code.
#![cfg_attr(not(feature = "jobs"), allow(dead_code, unused_imports))]

extern crate alloc;

// The layers. Each uses only those that come before it in docs/architecture.md.
#[macro_use]
mod base;
#[cfg(feature = "std")]
mod catalog;
#[cfg(feature = "jobs")]
pub mod dataset;
mod format;
#[cfg(feature = "std")]
mod io;
#[cfg(feature = "jobs")]
pub mod jobs;
mod kernel;
#[cfg(feature = "std")]
mod model;
mod proto;
mod tensor;
#[cfg(feature = "std")]
mod weights;

pub use {half, num_complex};

pub use crate::base::error::{Error, ErrorKind, Remedy, Result};
pub use crate::base::escape;
pub use crate::base::limits::{Limit, Limits};
pub use crate::format::message::{Delimited, Message, RawFields};
pub use crate::format::{onnx, serving, tf};
pub use crate::kernel::backend;
#[cfg(fuzzing)]
pub use crate::kernel::check_backends;
pub use crate::tensor::{
    Cursor, DType, Element, Float, NonFinite, Raw, Sparse, Statistics, Storage, Strings, Tensor,
    View,
};
#[cfg(feature = "std")]
pub use crate::{
    base::names::distinct_names,
    base::{progress::Progress, text},
    catalog::{Entries, Entry, Layout, Missing, MissingKind, PartialSum, StoredRange, graph},
    format::{Format, align::Aligned},
    io::input::{Input, is_url, without_secrets},
    io::{Source, Store},
    model::{AlignedBytes, Array, DeclaredChecksums, Load, Loader, Model, Options, Pass},
    model::{Quantization, Selection, SharedTensor, Stream, Tensors, Values, Weight},
    weights::WeightNote,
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
