//! The `external_data` entries of a tensor. Knows no file system.

use super::schema::field::EXTERNAL_DATA;
use super::schema::string_entry::{KEY, VALUE};
use crate::base::error::{Excerpt, Result, error};
use crate::io::relative;
use crate::proto;
use crate::proto::Parts;
use crate::tensor::{DType, Shape};

/// A range of a file beside the model.
pub(crate) struct External {
    pub offset: u64,
    pub len: u64,
}

impl External {
    /// Like onnxruntime, takes the length from the shape, and a stated length of 0 for none.
    pub(super) fn parse(
        tensor: &Parts<'_>,
        dtype: DType,
        bits: u32,
        shape: &Shape,
    ) -> Result<Self> {
        let number = |key| lookup(tensor, key)?.map_or(Ok(0), |text| decimal(key, text));
        let len = match number("length")? {
            0 => shape.byte_len(bits).try_into().unwrap_or(u64::MAX),
            stated => stated,
        };
        shape.check_size(dtype, bits, len)?;
        Ok(Self { offset: number("offset")?, len })
    }
}

/// A `/`-separated path that does not climb out of the model's folder.
pub(super) fn location(tensor: &Parts<'_>) -> Result<String> {
    let bytes = lookup(tensor, "location")?.filter(|location| !location.is_empty());
    let bytes = bytes.ok_or_else(|| error!(Malformed, "the external data has no location"))?;
    contained(proto::text(bytes)?).map_err(|error| error.at(bytes))
}

/// `location` in its normal form, if it is a path inside the model's folder.
pub(super) fn contained(location: &str) -> Result<String> {
    relative::contained(location, "the external location")
}

/// What the whole file is said to hash to. An empty value says nothing.
pub(super) fn checksum<'a>(tensor: &Parts<'a>) -> Result<Option<&'a [u8]>> {
    Ok(lookup(tensor, "checksum")?.filter(|checksum| !checksum.is_empty()))
}

/// The value of the last entry with this key.
fn lookup<'a>(tensor: &Parts<'a>, key: &str) -> Result<Option<&'a [u8]>> {
    let mut value = None;
    for mut fields in tensor.iter() {
        while let Some(entry) = fields.next_message(EXTERNAL_DATA)? {
            if entry.last_bytes(KEY)? == Some(key.as_bytes()) {
                value = Some(entry.last_bytes(VALUE)?.unwrap_or_default());
            }
        }
    }
    Ok(value)
}

fn decimal(key: &str, bytes: &[u8]) -> Result<u64> {
    let text = String::from_utf8_lossy(bytes);
    // `parse` alone would take a plus sign.
    text.parse().ok().filter(|_| !text.starts_with('+')).ok_or_else(|| {
        error!(Malformed, "the external {key} \"{}\" is no 64-bit number", Excerpt(&text)).at(bytes)
    })
}
