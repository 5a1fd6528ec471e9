//! From stored values of any form to canonical bytes, and from those to floats.

#[cfg(feature = "std")]
pub(super) mod bands;
mod bits;
pub(crate) mod convert;
pub(super) mod minifloat;
pub(super) mod numbers;
mod odd;
#[cfg(feature = "std")]
pub(super) mod ranged;
#[cfg(feature = "std")]
mod ranged_varints;
pub(super) mod reader;
pub(super) mod route;
pub(super) mod sink;
pub(super) mod unpack;
