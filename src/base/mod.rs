//! What every layer needs: errors, limits, the memory budget, progress and safe text.

#[macro_use]
mod macros;

pub(crate) mod budget;
pub(crate) mod error;
pub mod escape;
pub(crate) mod limits;
#[cfg(feature = "std")]
pub(crate) mod names;
#[cfg(feature = "std")]
pub(crate) mod progress;
#[cfg(feature = "std")]
pub mod text;
