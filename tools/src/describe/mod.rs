//! What a model says about itself, in the form that `info --json` gives.
//!
//! The fields are that command's keys, which its manual explains.

#![expect(missing_docs)]

pub mod onnx;
pub mod tf;
