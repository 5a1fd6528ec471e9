//! A seekable file object of Python's as a source of bytes.

use std::io;
use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tensorwire::Source;

pub struct FileObject {
    /// A seek and its read go together. The lock is taken before the GIL, never while holding it.
    object: Mutex<Py<PyAny>>,
    size: u64,
}

impl FileObject {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        const FROM_THE_END: i32 = 2;
        if !object.call_method1("read", (0,))?.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("the file must be open in binary mode"));
        }
        object.call_method1("seek", (0, FROM_THE_END))?;
        let size = object.call_method0("tell")?.extract()?;
        Ok(Self { object: Mutex::new(object.clone().unbind()), size })
    }
}

impl Source for FileObject {
    fn size(&self) -> u64 {
        self.size
    }

    /// `readinto` would save a copy, but the object could keep the memory that it was lent.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        const MOST_AT_ONCE: usize = 4 << 20;
        let object = self.object.lock().unwrap_or_else(PoisonError::into_inner);
        let read = Python::try_attach(|py| {
            let object = object.bind(py);
            object.call_method1("seek", (offset,))?;
            let read = object.call_method1("read", (buffer.len().min(MOST_AT_ONCE),))?;
            Ok::<_, PyErr>(io::Read::read(&mut read.cast::<PyBytes>()?.as_bytes(), buffer)?)
        });
        read.ok_or_else(|| io::Error::other("Python is shutting down"))?.map_err(io::Error::other)
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        NonZero::new(1)
    }
}
