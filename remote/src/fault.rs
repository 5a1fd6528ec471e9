//! Errors in this crate's own words. Those of `object_store` quote URLs and replies, which hold secrets.

use std::io::{self, ErrorKind};

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    /// Whether to try again. The requests themselves have been retried already.
    pub may_pass: bool,
}

impl Fault {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), may_pass: false }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub fn other(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    pub fn passing(message: impl Into<String>) -> Self {
        Self { may_pass: true, ..Self::other(message) }
    }

    pub fn changed() -> Self {
        Self::other("it has changed since the model was opened")
    }

    pub fn of_status(status: u16) -> Self {
        let (kind, what) = match status {
            200 => (ErrorKind::Other, "the server ignores Range, so download the file first"),
            206 => (ErrorKind::Other, "the server answers with another range, or with no size"),
            300..=399 => (ErrorKind::Other, "the server redirects, which is not followed here"),
            401 | 403 => (ErrorKind::PermissionDenied, "access is denied; check the credentials"),
            404 | 410 => (ErrorKind::NotFound, "there is no such object"),
            412 | 416 => return Self::changed(),
            429 | 500.. => (ErrorKind::Other, "the server keeps failing"),
            _ => (ErrorKind::Other, "the server refuses the request"),
        };
        Self::new(kind, format!("{what} (HTTP {status})"))
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault.kind, fault.message)
    }
}
