//! One module for each subcommand, with an `Args` and a `run`.

pub mod align;
pub mod audit;
mod check;
pub mod completions;
pub mod convert;
pub mod diff;
pub mod dump;
pub mod info;
pub mod ls;
pub mod mutate;
pub mod show;
pub mod verify;
