//! What every layer needs: errors, limits, the memory budget and safe text.

#[cfg(feature = "std")]
pub(crate) mod budget;
pub(crate) mod error;
pub mod escape;
pub(crate) mod limits;
#[cfg(feature = "std")]
pub(crate) mod similar;
