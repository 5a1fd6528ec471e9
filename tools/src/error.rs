use std::error::Error as _;
use std::io;
use std::path::{Path, PathBuf};

use tensorwire::{DType, ErrorKind, Limit};

/// A result whose error is, by default, this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call could not answer.
///
/// A message may hold text from a file: see [`Safe`](crate::text::Safe).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// A model, or a tensor in it, cannot be read.
    #[error(transparent)]
    Library(#[from] tensorwire::Error),

    /// The model is there, but a file that it needs in order to open is not.
    #[error(transparent)]
    MissingFile(tensorwire::Error),

    /// The library failed on bytes whose file it did not know.
    #[error("{}: {source}", path.display())]
    InFile { path: PathBuf, source: tensorwire::Error },

    /// The model's weights are not among its tensors.
    #[error("{0}")]
    MissingWeights(tensorwire::Missing),

    /// What was asked for needs the object graph, which cannot be read.
    #[error("there are no human names, and only keys tell optimizer state: {0}")]
    ObjectGraph(tensorwire::Error),

    /// The model has tensors, and the filters leave none.
    #[error(
        "the filters leave none of {}; a pattern must match a whole name: '*bias*'",
        crate::text::Plural(*tensors, "tensor")
    )]
    NothingSelected { tensors: u64 },

    /// Weights were asked for, and all of a model's tensors are constants or training state.
    #[error("the model has no weights among its {}", crate::text::Plural(*tensors, "tensor"))]
    NoWeights { tensors: u64 },

    /// Neither of two models has a tensor, so they cannot be called equal.
    #[error("neither model has a tensor, so there is nothing to compare")]
    NothingToCompare,

    /// A tolerance is negative, infinite or NaN.
    #[error("a tolerance must be a finite number, 0 or more")]
    Tolerance,

    /// A file cannot be read.
    #[error("{}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },

    /// A compressed stream is cut short or corrupt, or cannot be read.
    #[error("{}: cannot decompress {compression}: {source}", path.display())]
    Decompress { path: PathBuf, compression: &'static str, source: io::Error },

    /// A compressed stream holds more than [`Limit::Expansion`] allows.
    #[error(
        "{}: decompressing it would pass the expansion limit of {allowed} bytes",
        path.display()
    )]
    Expansion { path: PathBuf, allowed: u64 },

    /// Decompressing a stream would take more than [`Limit::Work`] allows.
    #[error("{}: decompressing it would pass the work limit of {allowed} bytes", path.display())]
    Work { path: PathBuf, allowed: u64 },

    /// What has to be kept of a file takes more than [`Limit::Memory`] allows.
    #[error("{}: {what} would pass the memory limit of {allowed} bytes", path.display())]
    Memory { path: PathBuf, what: &'static str, allowed: u64 },

    /// Loading fills or sparse tensors would take more than [`Limit::Expansion`] allows.
    #[error("expanding the values would pass the expansion limit of {allowed} bytes")]
    Filling { allowed: u64 },

    /// The allocator refused an array that was within the limits.
    #[error("no memory for an array of {bytes} bytes")]
    OutOfMemory { bytes: u64 },

    /// An array cannot be saved as it is.
    #[error("{}: cannot save {name}: {reason}", path.display())]
    Unsavable { path: PathBuf, name: String, reason: String },

    /// What is decompressed cannot be kept.
    #[error("{}: cannot decompress it into a temporary file; TMPDIR says where: {source}", path.display())]
    Spill { path: PathBuf, source: io::Error },

    /// An archive, or a member of one, is damaged or cannot be used.
    #[error("{}: {reason}", path.display())]
    Archive { path: PathBuf, reason: String, is_damage: bool },

    /// The output cannot be written.
    #[error("{}: cannot write the output: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },

    /// The path is not fit to be the output.
    #[error("{}: {reason}", path.display())]
    BadOutput { path: PathBuf, reason: &'static str },

    /// The output's format lacks the dtype to cast to.
    #[error("{}: {format} has no {dtype}", path.display())]
    MissingDType { path: PathBuf, format: &'static str, dtype: DType },

    /// The dtype to cast to is not one of [`convert::FLOATS`](crate::convert::FLOATS).
    #[error("cannot cast to {0}, only to float16, bfloat16, float32 or float64")]
    NotAFloat(DType),

    /// A partitioned variable has gaps, so it cannot be written whole.
    #[error("{tensor}: only {stored} of its {elements} elements are stored")]
    Partial { tensor: String, stored: u64, elements: u64 },

    /// A rule for renaming is malformed, matches no tensor, or gives two tensors one name.
    #[error("cannot rename by '{rule}': {reason}")]
    Rename { rule: String, reason: String },

    /// External data that was to be copied does not have its declared checksum.
    #[error(transparent)]
    FileChecksum(#[from] crate::verify::FileProblem),

    /// An aligned model would not find its external data.
    #[error(
        "{}: the output needs the external data here: copy {} first, or write beside the input",
        needed.display(),
        original.display()
    )]
    ExternalData { needed: PathBuf, original: PathBuf },

    /// A protobuf file of the model, which the audit reads whole, is damaged or past a limit.
    #[error("{}{source}", Prefix(path.as_deref()))]
    Protobuf { path: Option<PathBuf>, source: crate::dump::Error },

    /// A loader would take the file for another format than the audit did.
    #[error("{}: its name says {named}, but it was read as {found}", path.display())]
    Misnamed { path: PathBuf, named: tensorwire::Format, found: tensorwire::Format },

    /// Keras's description of a layer is not JSON.
    #[error("{}the description of a Keras layer is not JSON: {cause}", Prefix(path.as_deref()))]
    KerasMetadata { path: Option<PathBuf>, cause: String },

    /// No [kind of finding](crate::audit::Kind) has this name.
    #[error("no kind of finding is called {0}")]
    NoSuchKind(String),

    /// [`Progress::is_cancelled`](crate::Progress::is_cancelled) said so.
    #[error("cancelled")]
    Cancelled,
}

/// The start of a message about a file, if the file has a name.
struct Prefix<'a>(Option<&'a Path>);

impl std::fmt::Display for Prefix<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.map_or(Ok(()), |path| write!(f, "{}: ", path.display()))
    }
}

impl Error {
    /// The library's error, if this is one.
    pub fn library(&self) -> Option<&tensorwire::Error> {
        let (Self::Library(error)
        | Self::MissingFile(error)
        | Self::ObjectGraph(error)
        | Self::InFile { source: error, .. }) = self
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
            _ => match self {
                Self::Read { .. }
                | Self::Write { .. }
                | Self::Spill { .. }
                | Self::Decompress { .. } => ErrorKind::Io,
                Self::MissingWeights(_) | Self::Protobuf { .. } | Self::KerasMetadata { .. } => {
                    ErrorKind::Malformed
                }
                Self::FileChecksum(_) => ErrorKind::Checksum,
                Self::Archive { .. } | Self::Misnamed { .. } => ErrorKind::UnknownFormat,
                Self::OutOfMemory { .. } => ErrorKind::OutOfMemory,
                Self::Cancelled => ErrorKind::Cancelled,
                _ => ErrorKind::Mismatch,
            },
        }
    }

    /// The file that it is about, if that is known.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::InFile { path, .. }
            | Self::Read { path, .. }
            | Self::Decompress { path, .. }
            | Self::Expansion { path, .. }
            | Self::Work { path, .. }
            | Self::Memory { path, .. }
            | Self::Archive { path, .. }
            | Self::Write { path, .. }
            | Self::BadOutput { path, .. } => Some(path),
            Self::MissingWeights(missing) => missing.file(),
            _ => self.library()?.file(),
        }
    }

    /// The limit that is in the way, if one is.
    pub fn limit(&self) -> Option<Limit> {
        if let Self::Protobuf { source: crate::dump::Error::Limit(limit, _), .. } = self {
            return Some(*limit);
        }
        match (self, self.library().map(tensorwire::Error::kind)) {
            (_, Some(ErrorKind::Limit(limit))) => Some(limit),
            (Self::Expansion { .. } | Self::Filling { .. }, _) => Some(Limit::Expansion),
            (Self::Work { .. }, _) => Some(Limit::Work),
            (Self::Memory { .. }, _) => Some(Limit::Memory),
            _ => None,
        }
    }

    /// Whether it shows that the input is damaged. After other errors it may still be sound.
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Decompress { source, .. } => shows_damage(source),
            Self::Archive { is_damage, .. } => *is_damage,
            _ => matches!(self, Self::MissingFile(_)) || self.library().is_some_and(is_corrupt),
        }
    }

    pub(crate) fn read(path: &Path, source: io::Error) -> Self {
        Self::Read { path: path.into(), source }
    }

    pub(crate) fn bad_output(path: &Path, reason: &'static str) -> Self {
        Self::BadOutput { path: path.into(), reason }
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
            Self::Damaged(reason) => Error::Archive { path, reason, is_damage: true },
            Self::Refused(reason) => Error::Archive { path, reason, is_damage: false },
            Self::Memory(allowed) => {
                Error::Memory { path, what: "the list of its members", allowed }
            }
            Self::Read(source) => Error::Read { path, source },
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
