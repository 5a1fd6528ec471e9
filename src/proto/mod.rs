//! The protobuf wire format. Knows no message.

mod fields;
#[cfg(feature = "std")]
mod file_bytes;
pub(crate) mod numbers;
#[cfg(feature = "std")]
pub(crate) mod outline;
mod parts;
pub(crate) mod ranged;
mod schema;
pub(crate) mod text;
pub(crate) mod varint;
pub(crate) mod writer;

pub(crate) use fields::{BYTES, FIXED32, FIXED64, Fields, VARINT, Value, short_tag};
pub(crate) use parts::Parts;
pub(crate) use schema::Schema;
#[cfg(feature = "std")]
pub(crate) use {file_bytes::FileBytes, outline::Outline};

use crate::base::error::{Result, error};

/// The payload of a `string` field, which proto3 requires to be UTF-8.
#[inline]
pub(crate) fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes)
        .map_err(|e| error!(Malformed, "a string is not UTF-8").at(&bytes[e.valid_up_to()..]))
}

/// Declares a module for each message, with a constant for the number of each field.
macro_rules! field_numbers {
    ($($(#[$doc:meta])* $message:ident { $($field:ident = $number:literal),* $(,)? })*) => {
        $($(#[$doc])* pub(crate) mod $message { $(pub const $field: u32 = $number;)* })*
    };
}
pub(crate) use field_numbers;

field_numbers! {
    /// A map is a repeated message of these two fields.
    map_entry { KEY = 1, VALUE = 2 }
}
