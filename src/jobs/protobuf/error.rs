use std::{fmt, io};

use crate::Limit;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be printed. Its message does not name the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error(transparent)]
    Read(io::Error),

    /// The text cannot be written.
    #[error("cannot write the output: {0}")]
    Write(io::Error),

    /// The bytes break protobuf's rules, or those of their framing.
    #[error(transparent)]
    Malformed(Box<Fault>),

    /// The message is past a limit.
    #[error("{1}")]
    Limit(Limit, Box<Fault>),

    /// There are no bytes, and neither a type nor a framing says what that means.
    #[error("the file is empty")]
    Empty,

    /// The file needs [`Framing::Records`](crate::jobs::dump::Framing::Records).
    #[error("this is a TFRecord file, in which each message is a record")]
    Records,

    /// The file is a part of a checkpoint, of the kind that is named.
    #[error("this is a checkpoint's {0}, not a protobuf message")]
    Checkpoint(&'static str),
    /// The file holds tensors in the format that is named, after its article.
    #[error("this is {0} file, not a protobuf message")]
    Arrays(&'static str),
}

/// What is wrong with a message, and where.
#[derive(Debug, thiserror::Error)]
#[error("{cause} ({place}at byte {offset})")]
pub struct Fault {
    cause: String,
    place: Place,
    offset: u64,
}

#[derive(Debug)]
pub(crate) enum Place {
    Unknown,
    Message(&'static str),
    Field(&'static str, &'static str),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::Message(message) => write!(f, "in {message}, "),
            Self::Field(message, field) => write!(f, "in {message}.{field}, "),
        }
    }
}

impl Fault {
    #[cold]
    fn new(offset: u64, cause: impl fmt::Display) -> Box<Self> {
        Box::new(Self { cause: cause.to_string(), place: Place::Unknown, offset })
    }
}

impl Error {
    pub(crate) fn malformed(offset: u64, cause: impl fmt::Display) -> Self {
        Self::Malformed(Fault::new(offset, cause))
    }

    pub(crate) fn limit(limit: Limit, offset: u64, cause: impl fmt::Display) -> Self {
        Self::Limit(limit, Fault::new(offset, cause))
    }

    /// Names the place, unless one further inside is named already.
    pub(crate) fn within(mut self, place: Place) -> Self {
        if let Self::Malformed(fault) | Self::Limit(_, fault) = &mut self
            && let Place::Unknown = fault.place
        {
            fault.place = place;
        }
        self
    }
}

impl Error {
    pub(crate) fn into_general(self) -> crate::Error {
        let error = self;
        match error {
            Error::Read(cause) => crate::Error::io("read the file", cause),
            Error::Limit(limit, _) => {
                crate::Error::new(crate::ErrorKind::Limit(limit), format_args!("{error}"))
            }
            _ => crate::Error::new(crate::ErrorKind::Malformed, format_args!("{error}")),
        }
    }
}
