//! Every way in which a call can fail, with its message.

use std::io;
use std::path::{Path, PathBuf};

use tensorwire::DType;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    /// A model, or a tensor in it, cannot be read.
    #[error(transparent)]
    Library(tensorwire::Error),

    /// The model is there, but a file that it needs in order to open is not.
    #[error(transparent)]
    MissingFile(tensorwire::Error),

    /// The library failed on bytes whose file it did not know.
    #[error("{}: {source}", path.display())]
    InFile { path: PathBuf, source: tensorwire::Error },

    /// The model's weights are not among its tensors.
    #[error("{0}")]
    MissingWeights(tensorwire::Missing),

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

    /// A compressed stream holds more than the expansion limit allows.
    #[error(
        "{}: decompressing it would pass the expansion limit of {allowed} bytes",
        path.display()
    )]
    Expansion { path: PathBuf, allowed: u64 },

    /// Decompressing a stream would take more than the work limit allows.
    #[error("{}: decompressing it would pass the work limit of {allowed} bytes", path.display())]
    Work { path: PathBuf, allowed: u64 },

    /// What has to be kept of a file takes more than the memory limit allows.
    #[error("{}: {what} would pass the memory limit of {allowed} bytes", path.display())]
    Memory { path: PathBuf, what: &'static str, allowed: u64 },

    /// Loading fills or sparse tensors would take more than the expansion limit allows.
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
    FileChecksum(crate::verify::FileProblem),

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
