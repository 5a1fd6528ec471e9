//! Why a command could not answer, and which flag would help.

use std::{fmt, io};

use tensorwire::jobs::Cause;
use tensorwire::{ErrorKind, Remedy};

use crate::ui::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    Library(tensorwire::Error),
    /// A failed write. An error in reading is the library's, which names its file.
    Write(io::Error),
    Message(String),
}

/// Returns an [`Error`] made from a format string.
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::error::Error::Message(format!($($message)+)))
    };
}
pub(crate) use bail;

impl Error {
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<tensorwire::Error> for Error {
    fn from(error: tensorwire::Error) -> Self {
        Self::Library(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(error) => WithAdvice(error).fmt(f),
            Self::Write(error) => write!(f, "cannot write the output: {error}"),
            Self::Message(message) => f.write_str(message),
        }
    }
}

/// An error of the library, with the flag that would help.
pub struct WithAdvice<'a>(pub &'a tensorwire::Error);

impl fmt::Display for WithAdvice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(error) = self;
        error.fmt(f)?;
        if let ErrorKind::Limit(limit) = error.kind() {
            return write!(f, "; raise it with --max-{limit}");
        }
        f.write_str(match error.remedy() {
            Some(Remedy::NameFormat) => " with --format",
            Some(Remedy::AllowFolder) => "; --allow-folder permits that",
            Some(Remedy::AllowLoss) => "; --allow-loss accepts that",
            Some(Remedy::LeaveOut) => "; leave it out with --drop-optimizer or --exclude",
            Some(Remedy::RewriteData) => ", or give --rewrite-data",
            Some(Remedy::Records) => "; --records prints them, and `tensorwire ls` lists tensors",
            Some(Remedy::Delimited) => "; if it is a stream, add --delimited",
            _ => "",
        })
    }
}

/// Adds the flag that would help to an error in a report.
pub fn advise(cause: &mut Cause) {
    cause.text = text::message(WithAdvice(&cause.error));
}
