//! Protobuf messages of any size, read by range and with the references' schemas.

mod file;
mod message;
pub(crate) mod schema;
#[rustfmt::skip]
pub(crate) mod tables;

pub(crate) use self::file::ProtobufFile;
pub(crate) use self::message::{KnownField, StoredMessage};
