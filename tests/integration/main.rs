//! The library, through its public API.

mod messages;
