//! Bytes by range.

pub(crate) mod disk;
pub(crate) mod folder;
mod hub;
pub(crate) mod listing;

/// The contents of a file: a mapping, a `Vec`, or whatever a user has.
pub(crate) type Bytes = alloc::sync::Arc<dyn AsRef<[u8]> + Send + Sync>;
