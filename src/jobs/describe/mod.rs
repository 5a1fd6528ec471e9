//! What a model says about itself, in the form that `info --json` and `ls --json` give.
//!
//! The fields are their keys, which the command's manual explains.

pub mod onnx;
pub mod tf;
mod weight;

pub use self::weight::Origin;
