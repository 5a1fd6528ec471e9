//! The crate, through its public API.

mod audit;
mod diff;
