//! From stored values of any form to canonical bytes, and from those to floats.

mod bits;
pub(super) mod convert;
pub(super) mod minifloat;
pub(super) mod numbers;
mod odd;
pub(super) mod reader;
pub(super) mod route;
pub(super) mod sink;
pub(super) mod unpack;
