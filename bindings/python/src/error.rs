//! The library's errors as the classes of `tensorwire._errors`.

use std::error::Error as _;
use std::io;

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use tensorwire::escape::Safe;
use tensorwire::{Error, ErrorKind, Remedy};

pub type Result<T> = std::result::Result<T, Failure>;

/// What can be made with no GIL, and raised later.
pub enum Failure {
    Library(Error),
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Library(error) => {
                Python::attach(|py| raised(py, &error).unwrap_or_else(|it| it))
            }
        }
    }
}

/// An argument that is the name of a format, a limit, a dtype or the like.
pub fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(name: &str) -> PyResult<T> {
    name.parse().map_err(|cause: T::Err| PyValueError::new_err(cause.to_string()))
}

/// The error in words, with the option that would help.
pub fn message(error: &Error) -> String {
    let advice = match (error.kind(), error.remedy()) {
        (ErrorKind::Limit(limit), _) => format!("; raise it with limits={{\"{limit}\": ...}}"),
        (_, Some(Remedy::NameFormat)) => " with format=".into(),
        (_, Some(Remedy::AllowFolder)) => "; allow_folders= permits that".into(),
        (_, Some(Remedy::AllowLoss)) => "; allow_loss=True accepts that".into(),
        _ => String::new(),
    };
    format!("{}{advice}", Safe(&error.to_string()))
}

fn raised(py: Python<'_>, error: &Error) -> PyResult<PyErr> {
    let cause = error.source().and_then(|it| it.downcast_ref::<io::Error>());
    let class = match (error.kind(), cause.map(io::Error::kind)) {
        (ErrorKind::Cancelled, _) => return Ok(PyKeyboardInterrupt::new_err(())),
        (ErrorKind::Io, Some(io::ErrorKind::NotFound)) => "MissingFileError",
        (ErrorKind::Io, Some(io::ErrorKind::PermissionDenied)) => "AccessError",
        (ErrorKind::Io, _) => "FileError",
        (ErrorKind::Malformed, _) => "MalformedError",
        (ErrorKind::Checksum, _) => "ChecksumError",
        (ErrorKind::UnknownFormat, _) => "UnknownFormatError",
        (ErrorKind::Unsupported, _) => "UnsupportedError",
        (ErrorKind::Limit(_) | ErrorKind::OutOfMemory, _) => "LimitError",
        (ErrorKind::NotFound, _) => "NotFoundError",
        (ErrorKind::Ambiguous, _) => "AmbiguousError",
        (ErrorKind::Forbidden, _) => "ForbiddenError",
        _ => "MismatchError",
    };
    let raised = of_class(py, class, message(error))?;
    let value = raised.value(py);
    value.setattr("file", error.file().map(|file| file.as_os_str()))?;
    value.setattr("tensor", error.tensor())?;
    value.setattr("offset", error.offset())?;
    value.setattr("record", error.record())?;
    if let ErrorKind::Limit(limit) = error.kind() {
        value.setattr("limit", limit.to_string())?;
    }
    if let Some(number) = cause.and_then(io::Error::raw_os_error) {
        value.setattr("errno", number)?;
    }
    let of_a_file_object = cause.and_then(|it| it.get_ref()?.downcast_ref::<PyErr>());
    raised.set_cause(py, of_a_file_object.map(|it| it.clone_ref(py)));
    Ok(raised)
}

pub fn of_class(py: Python<'_>, class: &str, message: String) -> PyResult<PyErr> {
    Ok(PyErr::from_value(py.import("tensorwire._errors")?.getattr(class)?.call1((message,))?))
}
