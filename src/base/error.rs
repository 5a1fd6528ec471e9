use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::string::{String, ToString};
use core::fmt;
#[cfg(feature = "std")]
use std::{io, path::Path, path::PathBuf, sync::Arc};

use super::escape::Safe;
use super::limits::Limit;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks the rules of its format.
    Malformed,
    /// Stored bytes do not match their checksum.
    Checksum,
    /// The input is in no format that this crate reads, or its bytes do not tell which.
    UnknownFormat,
    /// The input may be valid, but uses something that this crate does not read.
    Unsupported,
    /// The input is past a limit.
    Limit(Limit),
    /// The element type, length or range asked for does not fit the tensor.
    Mismatch,
    /// The values are not stored in a form that can be borrowed.
    NotContiguous,
    /// No tensor has the name.
    NotFound,
    /// Several tensors have the name.
    Ambiguous,
    /// A file is outside the allowed folders, or is no regular file.
    Forbidden,
    /// A file could not be opened, read or written.
    Io,
    /// The allocator refused a request that was within the limits.
    OutOfMemory,
    /// The caller's own callback ended the work.
    Cancelled,
}

/// The option that would get past an [`Error`]. A limit is told by [`ErrorKind::Limit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Name the format, with `Options::format`.
    NameFormat,
    /// Allow the folder that a link leads to, with `Options::allow_folder`.
    AllowFolder,
    /// Accept that tensors or values are lost, with the call's `allow_loss`.
    AllowLoss,
    /// Leave out the tensor, with a filter.
    LeaveOut,
    /// Rewrite an aligned model's external data too.
    RewriteData,
    /// Dump it as a TFRecord file, with `Framing::Records`.
    Records,
    /// Dump it as a stream, with `Framing::Delimited`, if it is one.
    Delimited,
}

/// Why something could not be read or written, and where.
///
/// It displays as one line. Control characters that came from a file are escaped.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    remedy: Option<Remedy>,
    /// Whether a file that the model needs is gone.
    is_lost_file: bool,
    message: String,
    position: Position,
    field: Option<Cow<'static, str>>,
    tensor: Option<String>,
    record: Option<u64>,
    #[cfg(feature = "std")]
    file: Option<PathBuf>,
    #[cfg(feature = "std")]
    source: Option<Arc<io::Error>>,
}

/// Parsers pass plain slices around and track no offset. An error notes the address of the bad
/// byte, and whoever knows the whole input turns that into an offset with [`Error::within`].
#[derive(Clone, Copy)]
enum Position {
    Unknown,
    Address(usize),
    Offset(u64),
}

/// Builds an [`Error`] from the name of its kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::base::error::Error::new($crate::base::error::ErrorKind::$kind, format_args!($($message)+))
    };
}
pub(crate) use error;

impl Error {
    /// About what an error takes on the heap, without its text.
    #[cfg(feature = "std")]
    pub(crate) const SIZE: usize = size_of::<Details>() + 64;

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The option that would get past this error, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        self.0.remedy
    }

    /// Whether it shows that the input is damaged: malformed, with a wrong checksum, or without a
    /// file that it needs. After any other error the input may still be sound.
    pub fn is_damage(&self) -> bool {
        self.0.is_lost_file || matches!(self.kind(), ErrorKind::Malformed | ErrorKind::Checksum)
    }

    /// The position of the fault, in bytes from the start of the file or slice.
    pub fn offset(&self) -> Option<u64> {
        match self.0.position {
            Position::Offset(offset) => Some(offset),
            Position::Unknown | Position::Address(_) => None,
        }
    }

    /// The innermost protobuf message or field known to hold the fault, such as `NodeDef.name`.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// The name of the tensor, or of the feature, that was being read.
    pub fn tensor(&self) -> Option<&str> {
        self.0.tensor.as_deref()
    }

    /// The number of the record that was being read from a stream or a batch, counting from 0.
    pub fn record(&self) -> Option<u64> {
        self.0.record
    }

    /// The file that holds the fault.
    #[cfg(feature = "std")]
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details {
            kind,
            remedy: None,
            is_lost_file: false,
            message: alloc::fmt::format(message),
            position: Position::Unknown,
            field: None,
            tensor: None,
            record: None,
            #[cfg(feature = "std")]
            file: None,
            #[cfg(feature = "std")]
            source: None,
        }))
    }

    /// An I/O failure. `action` is a verb phrase: "open the file".
    ///
    /// An error of this crate that a reader or a store has passed on comes out as it went in.
    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn io(action: &str, source: io::Error) -> Self {
        source.downcast().unwrap_or_else(|source| {
            let mut error = error!(Io, "cannot {action}: {source}");
            error.0.source = Some(Arc::new(source));
            error
        })
    }

    /// Marks the absence of a file as damage, since the model needs that file.
    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn of_needed_file(mut self) -> Self {
        self.0.is_lost_file = self.is_not_found();
        self
    }

    #[cold]
    pub(crate) fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.0.remedy = Some(remedy);
        self
    }

    /// Adds what would help, if anything is known.
    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn with_advice(mut self, advice: Option<impl fmt::Display>) -> Self {
        if let Some(advice) = advice {
            self.0.message = alloc::format!("{}; {advice}", self.0.message);
        }
        self
    }

    /// Whether the cause is that a file does not exist.
    #[cfg(feature = "std")]
    pub(crate) fn is_not_found(&self) -> bool {
        self.io_kind() == Some(io::ErrorKind::NotFound)
    }

    /// Whether a store has failed, and not just answered that a file is not to be had. Where it
    /// may not be listed, S3 refuses access to what is not there.
    #[cfg(feature = "std")]
    pub(crate) fn is_store_failure(&self) -> bool {
        use io::ErrorKind::{NotFound, PermissionDenied, Unsupported};
        !matches!(self.io_kind(), Some(NotFound | PermissionDenied | Unsupported))
    }

    #[cfg(feature = "std")]
    pub(crate) fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.source.as_ref().map(|cause| cause.kind())
    }

    // Context is added from the inside out, so each of these keeps what is already known.

    /// Places the fault at the first byte of `bytes`.
    #[cold]
    pub(crate) fn at(mut self, bytes: &[u8]) -> Self {
        if let Position::Unknown = self.0.position {
            self.0.position = Position::Address(bytes.as_ptr().addr());
        }
        self
    }

    /// Places the fault at `offset`, unless it has an offset already.
    #[cold]
    pub(crate) fn at_offset(mut self, offset: u64) -> Self {
        self.0.position = Position::Offset(self.offset().unwrap_or(offset));
        self
    }

    /// Turns the address of the fault into an offset, if it lies in `input`.
    #[cold]
    pub(crate) fn within(self, input: &[u8]) -> Self {
        self.within_from(input, 0)
    }

    /// As [`Self::within`], for the bytes of a file from `start` on.
    #[cold]
    pub(crate) fn within_from(mut self, input: &[u8], start: u64) -> Self {
        if let Some(position) = self.position_in(input) {
            self.0.position = Position::Offset(start + position as u64);
        }
        self
    }

    /// Turns an offset in `part`, or no place at all, into an address that an outer input can place.
    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn within_part(mut self, part: &[u8]) -> Self {
        if let Some(offset) = self.offset() {
            self.0.position = Position::Address(part.as_ptr().addr() + offset as usize);
        }
        self.at(part)
    }

    /// Where the fault is in `input`, if it has an address that lies there.
    pub(crate) fn position_in(&self, input: &[u8]) -> Option<usize> {
        let Position::Address(address) = self.0.position else { return None };
        address.checked_sub(input.as_ptr().addr()).filter(|&position| position <= input.len())
    }

    #[cold]
    pub(crate) fn in_field(mut self, field: impl Into<Cow<'static, str>>) -> Self {
        self.0.field.get_or_insert(field.into());
        self
    }

    /// Names a message or field, and places the fault at its start if nothing more is known.
    /// Leaves alone an error that belongs to another file.
    #[cold]
    pub(crate) fn in_message(self, bytes: &[u8], field: &'static str) -> Self {
        #[cfg(feature = "std")]
        if self.0.file.is_some() {
            return self;
        }
        self.at(bytes).in_field(field)
    }

    #[cold]
    pub(crate) fn in_tensor(mut self, name: &str) -> Self {
        if self.0.tensor.is_none() && !name.is_empty() {
            self.0.tensor = Some(name.into());
        }
        self
    }

    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn in_record(mut self, number: u64) -> Self {
        self.0.record.get_or_insert(number);
        self
    }

    #[cfg(feature = "std")]
    #[cold]
    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        if self.0.file.is_none() && !path.as_os_str().is_empty() {
            self.0.file = Some(path.into());
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[cfg(feature = "std")]
        if let Some(file) = self.file() {
            write!(f, "{}: ", Safe(&file.to_string_lossy()))?;
        }
        if let Some(number) = self.record() {
            write!(f, "record {number}: ")?;
        }
        if let Some(name) = self.tensor() {
            write!(f, "tensor \"{}\": ", Safe(&Excerpt(name).to_string()))?;
        }
        write!(f, "{}", Safe(&self.0.message))?;
        match (self.field(), self.offset()) {
            (Some(field), Some(offset)) => write!(f, " (in {field}, at byte {offset})"),
            (Some(field), None) => write!(f, " (in {field})"),
            (None, Some(offset)) => write!(f, " (at byte {offset})"),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl core::error::Error for Error {
    #[cfg(feature = "std")]
    fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Lets the error pass through a reader or a writer. `io::Error::downcast` gives it back.
#[cfg(feature = "std")]
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// Text from a file, cut to a length that suits a message.
pub(crate) struct Excerpt<'a>(pub &'a str);

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(300) {
            Some((end, _)) => write!(f, "{}...", &self.0[..end]),
            None => f.write_str(self.0),
        }
    }
}
