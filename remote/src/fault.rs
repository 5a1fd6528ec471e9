//! Errors in this crate's own words. Those of `object_store` and `reqwest` quote URLs and replies,
//! which can hold secrets.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;

use reqwest::Response;

use crate::client::header;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    /// The least pause before another try, if one could succeed.
    pub retry_after: Option<Duration>,
}

impl Fault {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub fn other(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    pub fn missing() -> Self {
        Self::new(ErrorKind::NotFound, "there is no such object")
    }

    pub fn unlistable() -> Self {
        Self::new(ErrorKind::Unsupported, "a folder cannot be listed over HTTP")
    }

    pub fn changed() -> Self {
        Self::other("it has changed since it was opened")
    }

    pub fn transient(self) -> Self {
        Self { retry_after: Some(Duration::ZERO), ..self }
    }

    /// Drops the kind, so that the library cannot take this for a file or folder that is absent.
    pub fn fatal(self) -> Self {
        Self::other(self.message)
    }

    pub fn with_advice(self, advice: Option<&str>) -> Self {
        let message = advice.map_or(self.message.clone(), |it| format!("{}; {it}", self.message));
        Self { message, ..self }
    }

    pub fn of_status(response: &Response) -> Self {
        let status = response.status().as_u16();
        let is_transient = matches!(status, 408 | 429 | 500 | 502..);
        let (kind, what) = match status {
            300..=399 => (ErrorKind::Other, "the server redirects, which is not followed here"),
            401 | 403 => (ErrorKind::PermissionDenied, "access is denied; check the credentials"),
            404 | 410 => (ErrorKind::NotFound, "there is no such object"),
            _ if is_transient => (ErrorKind::Other, "the server keeps failing"),
            _ => (ErrorKind::Other, "the server refuses the request"),
        };
        let seconds = header(response, "retry-after").and_then(|it| it.parse().ok());
        let retry_after = is_transient.then(|| Duration::from_secs(seconds.unwrap_or(0)));
        Self { kind, message: format!("{what} (HTTP {status})"), retry_after }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = causes(&error).last().unwrap_or(&error);
        // rustls hides its error behind `io::Error`s, so only its words tell. A retry cannot help.
        if error.is_connect() && cause.to_string().starts_with("invalid peer certificate") {
            let advice = "to trust a private authority, name its certificate in SSL_CERT_FILE";
            return Self::new(
                ErrorKind::NotConnected,
                format!("cannot connect: {cause}; {advice}"),
            );
        }
        let fault = if error.is_timeout() {
            let why = "the server has stalled; the option timeout says for how long it may";
            Self::new(ErrorKind::TimedOut, why)
        } else if error.is_connect() {
            Self::new(ErrorKind::NotConnected, format!("cannot connect: {cause}"))
        } else {
            Self::other(format!("the connection has failed: {cause}"))
        };
        fault.transient()
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault.kind, fault.message)
    }
}

/// `error` and its sources. The last is the system's or TLS's, which knows no URL.
pub fn causes<'e>(
    error: &'e (dyn Error + 'static),
) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
