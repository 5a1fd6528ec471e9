use std::cell::RefCell;
use std::ffi::{CString, c_char};

use tensorwire::{ErrorKind, Remedy};

/// How a call ended. Later versions may add values.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum tw_status {
    /// It succeeded.
    TW_OK = 0,
    /// A pointer is null or misaligned, or a flag, a name or a number is not known.
    TW_ERROR_ARGUMENT = 1,
    /// The input breaks the rules of its format.
    TW_ERROR_MALFORMED = 2,
    /// Stored bytes do not match their checksum.
    TW_ERROR_CHECKSUM = 3,
    /// The input is in no format that is read, or its bytes do not tell which.
    TW_ERROR_UNKNOWN_FORMAT = 4,
    /// The input may be valid, but uses something that is not read.
    TW_ERROR_UNSUPPORTED = 5,
    /// The input is past a limit.
    TW_ERROR_LIMIT = 6,
    /// The dtype, length or range that was asked for does not fit the tensor, or a value overflows.
    TW_ERROR_MISMATCH = 7,
    /// The values cannot be borrowed; copy them.
    TW_ERROR_NOT_CONTIGUOUS = 8,
    /// No tensor has the name or the position.
    TW_ERROR_NOT_FOUND = 9,
    /// Several tensors have the name, or a folder has several models.
    TW_ERROR_AMBIGUOUS = 10,
    /// A file is outside the model's folder, or is no regular file.
    TW_ERROR_FORBIDDEN = 11,
    /// A file could not be opened or read.
    TW_ERROR_IO = 12,
    /// The allocator refused a request.
    TW_ERROR_OUT_OF_MEMORY = 13,
    /// A bug in tensorwire was caught.
    TW_ERROR_INTERNAL = 14,
    /// A progress function has stopped the load.
    TW_ERROR_CANCELLED = 15,
}

#[derive(Debug)]
pub(crate) struct Failure(pub tw_status, pub String);

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

impl Failure {
    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self(tw_status::TW_ERROR_ARGUMENT, message.into())
    }

    pub(crate) fn report(self) -> tw_status {
        // A thread that is ending has no room for a message.
        _ = MESSAGE.try_with(|message| {
            message.replace(c_text(&tensorwire::escape::Safe(&self.1).to_string()))
        });
        self.0
    }
}

/// Text up to its first zero.
pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

impl From<tensorwire::Error> for Failure {
    fn from(error: tensorwire::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Malformed => tw_status::TW_ERROR_MALFORMED,
            ErrorKind::Checksum => tw_status::TW_ERROR_CHECKSUM,
            ErrorKind::UnknownFormat => tw_status::TW_ERROR_UNKNOWN_FORMAT,
            ErrorKind::Limit(_) => tw_status::TW_ERROR_LIMIT,
            ErrorKind::Mismatch => tw_status::TW_ERROR_MISMATCH,
            ErrorKind::NotContiguous => tw_status::TW_ERROR_NOT_CONTIGUOUS,
            ErrorKind::NotFound => tw_status::TW_ERROR_NOT_FOUND,
            ErrorKind::Ambiguous => tw_status::TW_ERROR_AMBIGUOUS,
            ErrorKind::Forbidden => tw_status::TW_ERROR_FORBIDDEN,
            ErrorKind::Io => tw_status::TW_ERROR_IO,
            ErrorKind::OutOfMemory => tw_status::TW_ERROR_OUT_OF_MEMORY,
            ErrorKind::Cancelled => tw_status::TW_ERROR_CANCELLED,
            _ => tw_status::TW_ERROR_UNSUPPORTED,
        };
        let is_loss = error.remedy() == Some(Remedy::AllowLoss);
        let advice = if is_loss { "; TW_OPEN_ALLOW_LOSS accepts that" } else { "" };
        Self(status, format!("{error}{advice}"))
    }
}

/// Why this thread's latest call failed: one line of UTF-8 with the file, the tensor and the
/// offset. It lasts until the thread's next failure, and is never null.
#[unsafe(no_mangle)]
pub extern "C" fn tw_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn tw_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
