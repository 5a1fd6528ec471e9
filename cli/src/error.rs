//! Why a command could not answer, and which flag would help.

use std::{fmt, io, path::Path};

use tensorwire::{ErrorKind, Limit, Remedy};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    Library(tensorwire::Error),
    /// A failed write. An error in reading goes through [`Error::file`], to name its file.
    Write(io::Error),
    /// A compressed stream that is cut short or corrupt.
    Damaged(String),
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
    pub fn file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::Message(format!("{}: {cause}", path.display()))
    }

    /// A refusal in the library's words, for what the command itself allocates.
    pub fn expansion(what: impl fmt::Display, allowed: u64) -> Self {
        let advice = Raise(Limit::Expansion);
        Self::Message(format!("{what} would pass the expansion limit of {allowed} bytes; {advice}"))
    }

    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<tensorwire::Error> for Error {
    fn from(error: tensorwire::Error) -> Self {
        Self::Library(error)
    }
}

impl From<tensorwire_tools::Error> for Error {
    fn from(error: tensorwire_tools::Error) -> Self {
        match error {
            tensorwire_tools::Error::Library(error) => Self::Library(error),
            other => Self::Message(other.to_string()),
        }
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
            Self::Library(error) => Advised(error).fmt(f),
            Self::Write(error) => write!(f, "cannot write the output: {error}"),
            Self::Damaged(message) | Self::Message(message) => f.write_str(message),
        }
    }
}

/// An error of the library, with the flag that would help.
pub struct Advised<'a>(pub &'a tensorwire::Error);

impl fmt::Display for Advised<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(error) = self;
        match (error.kind(), error.remedy()) {
            (ErrorKind::Limit(limit), _) => write!(f, "{error}; {}", Raise(limit)),
            (_, Some(Remedy::NameFormat)) => write!(f, "{error} with --format"),
            (_, Some(Remedy::AllowFolder)) => write!(f, "{error}; --allow-folder permits that"),
            _ => error.fmt(f),
        }
    }
}

struct Raise(Limit);

impl fmt::Display for Raise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "raise it with --max-{}", self.0)
    }
}
