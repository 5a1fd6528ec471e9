//! Protobuf messages, read by position and with the references' schemas, in little memory.

pub(crate) mod check;
pub(crate) mod error;
pub(crate) mod pages;
pub(crate) mod scan;
pub(crate) mod schema;
#[rustfmt::skip]
pub(crate) mod tables;
