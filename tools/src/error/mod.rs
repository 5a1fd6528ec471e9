mod cause;

use std::error::Error as _;
use std::io;
use std::path::Path;

use tensorwire::{ErrorKind, Limit};

pub(crate) use self::cause::Cause;

/// A result whose error is, by default, this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call could not answer. Match on its [`kind`](Self::kind).
///
/// Its message may hold text from a file: print it with [`tensorwire::escape::Safe`].
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) Cause);

/// What would make a call succeed, for the command to name its flag.
#[derive(Clone, Copy, Debug)]
pub enum Remedy {
    /// Leaving out a tensor that is stored in part.
    LeaveOut,
    /// Rewriting the external data too.
    RewriteData,
}

impl From<tensorwire::Error> for Error {
    fn from(error: tensorwire::Error) -> Self {
        Self(Cause::Library(error))
    }
}

impl From<crate::verify::FileProblem> for Error {
    fn from(problem: crate::verify::FileProblem) -> Self {
        Self(Cause::FileChecksum(problem))
    }
}

impl Error {
    /// The library's error, if this is one.
    pub fn library(&self) -> Option<&tensorwire::Error> {
        let (Cause::Library(error)
        | Cause::MissingFile(error)
        | Cause::InFile { source: error, .. }) = &self.0
        else {
            return None;
        };
        Some(error)
    }

    /// The nearest of the library's kinds of error.
    pub fn kind(&self) -> ErrorKind {
        match (self.library(), self.limit()) {
            (Some(error), _) => error.kind(),
            (_, Some(limit)) => ErrorKind::Limit(limit),
            _ if self.is_damage() => ErrorKind::Malformed,
            _ => match &self.0 {
                Cause::Read { .. }
                | Cause::Write { .. }
                | Cause::Spill { .. }
                | Cause::Decompress { .. } => ErrorKind::Io,
                Cause::MissingWeights(_) | Cause::Protobuf { .. } | Cause::KerasMetadata { .. } => {
                    ErrorKind::Malformed
                }
                Cause::FileChecksum(_) => ErrorKind::Checksum,
                Cause::Archive { .. } | Cause::Misnamed { .. } => ErrorKind::UnknownFormat,
                Cause::OutOfMemory { .. } => ErrorKind::OutOfMemory,
                Cause::Cancelled => ErrorKind::Cancelled,
                _ => ErrorKind::Mismatch,
            },
        }
    }

    /// The file that it is about, if that is known.
    pub fn file(&self) -> Option<&Path> {
        match &self.0 {
            Cause::InFile { path, .. }
            | Cause::Read { path, .. }
            | Cause::Decompress { path, .. }
            | Cause::Expansion { path, .. }
            | Cause::Work { path, .. }
            | Cause::Memory { path, .. }
            | Cause::Archive { path, .. }
            | Cause::Write { path, .. }
            | Cause::BadOutput { path, .. } => Some(path),
            Cause::MissingWeights(missing) => missing.file(),
            _ => self.library()?.file(),
        }
    }

    /// The limit that is in the way, if one is.
    pub fn limit(&self) -> Option<Limit> {
        if let Cause::Protobuf { source: crate::dump::Error::Limit(limit, _), .. } = &self.0 {
            return Some(*limit);
        }
        match (&self.0, self.library().map(tensorwire::Error::kind)) {
            (_, Some(ErrorKind::Limit(limit))) => Some(limit),
            (Cause::Expansion { .. } | Cause::Filling { .. }, _) => Some(Limit::Expansion),
            (Cause::Work { .. }, _) => Some(Limit::Work),
            (Cause::Memory { .. }, _) => Some(Limit::Memory),
            _ => None,
        }
    }

    /// Whether it shows that the input is damaged. After other errors it may still be sound.
    pub fn is_damage(&self) -> bool {
        match &self.0 {
            Cause::Decompress { source, .. } => shows_damage(source),
            Cause::Archive { is_damage, .. } => *is_damage,
            _ => matches!(self.0, Cause::MissingFile(_)) || self.library().is_some_and(is_corrupt),
        }
    }

    #[doc(hidden)]
    pub fn remedy(&self) -> Option<Remedy> {
        match self.0 {
            Cause::Partial { .. } => Some(Remedy::LeaveOut),
            Cause::ExternalData { .. } => Some(Remedy::RewriteData),
            _ => None,
        }
    }

    pub(crate) fn read(path: &Path, source: io::Error) -> Self {
        Self(Cause::Read { path: path.into(), source })
    }

    pub(crate) fn bad_output(path: &Path, reason: &'static str) -> Self {
        Self(Cause::BadOutput { path: path.into(), reason })
    }
}

/// What is wrong with an archive, before its path is added.
pub(crate) enum ArchiveFault {
    Damaged(String),
    Refused(String),
    /// Its list of members is past this limit.
    Memory(u64),
    Read(io::Error),
}

impl From<io::Error> for ArchiveFault {
    fn from(cause: io::Error) -> Self {
        if shows_damage(&cause) { Self::Damaged(cause.to_string()) } else { Self::Read(cause) }
    }
}

impl ArchiveFault {
    pub fn of(self, path: &Path) -> Error {
        let path = path.into();
        match self {
            Self::Damaged(reason) => Error(Cause::Archive { path, reason, is_damage: true }),
            Self::Refused(reason) => Error(Cause::Archive { path, reason, is_damage: false }),
            Self::Memory(allowed) => {
                Error(Cause::Memory { path, what: "the list of its members", allowed })
            }
            Self::Read(source) => Error(Cause::Read { path, source }),
        }
    }
}

fn shows_damage(cause: &io::Error) -> bool {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    matches!(cause.kind(), InvalidInput | InvalidData | UnexpectedEof)
}

pub(crate) fn is_corrupt(error: &tensorwire::Error) -> bool {
    matches!(error.kind(), ErrorKind::Malformed | ErrorKind::Checksum)
}

pub(crate) fn is_missing(error: &tensorwire::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}
