//! What the reports of all jobs share.

use std::path::Path;

use serde::{Serialize, Serializer};

use crate::tf::RecordKind;
use crate::{DType, Error, Format, MissingKind, Storage};

/// An error in a report. It serializes as its text.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Cause {
    /// The error.
    #[serde(skip)]
    pub error: Error,
    /// Its message. A front end may add the name of its own option that would help.
    pub text: String,
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        Self { text: error.to_string(), error }
    }
}

macro_rules! serialize_by_name {
    ($($type:ty),+) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.name())
            }
        }
    )+};
}

serialize_by_name!(DType, Format, MissingKind, RecordKind, Storage);

/// Serde's own way fails on a path that is not UTF-8.
pub(super) fn lossy_path<S: Serializer>(
    path: &Option<impl AsRef<Path>>,
    out: S,
) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.as_ref().to_string_lossy()).serialize(out)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
