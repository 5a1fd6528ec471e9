//! tensorwire for C and C++. cbindgen writes `include/tensorwire.h` from this crate.

#![expect(unsafe_code)]
#![expect(non_camel_case_types, reason = "these are the names in C")]
#![expect(clippy::missing_safety_doc, reason = "the header's first comment has the rules")]
#![allow(missing_debug_implementations)]

mod boundary;
mod dtype;
mod load;
mod model;
mod options;
mod status;
mod stub;
mod tensor;
mod values;

pub use self::{dtype::*, load::*, model::*, options::*, status::*, stub::*, tensor::*, values::*};
