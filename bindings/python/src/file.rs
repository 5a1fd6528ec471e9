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
    kind: Kind,
}

/// A fork shares the position of every open file, so a seek and a read in two processes would race.
#[derive(Clone, Copy)]
enum Kind {
    /// It is read with `pread`, which uses no position.
    PlainFile,
    /// Each process has its own copy.
    InMemory,
    /// It may stand on any file or socket, so only the process with this id reads it.
    Other(u32),
}

impl FileObject {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        const FROM_THE_END: i32 = 2;
        if !object.call_method1("read", (0,))?.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("the file must be open in binary mode"));
        }
        object.call_method1("seek", (0, FROM_THE_END))?;
        let size = object.call_method0("tell")?.extract()?;
        let io = object.py().import("io")?;
        let is =
            |it: &Bound<'_, PyAny>, class| io.getattr(class).map(|class| it.get_type().is(class));
        let raw =
            if is(object, "BufferedReader")? { object.getattr("raw")? } else { object.clone() };
        let kind = match (cfg!(unix) && is(&raw, "FileIO")?, is(object, "BytesIO")?) {
            (true, _) => Kind::PlainFile,
            (_, true) => Kind::InMemory,
            _ => Kind::Other(std::process::id()),
        };
        Ok(Self { object: Mutex::new(object.clone().unbind()), size, kind })
    }
}

impl Source for FileObject {
    fn size(&self) -> u64 {
        self.size
    }

    /// `readinto` would save a copy, but the object could keep the memory that it was lent.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        const MOST_AT_ONCE: usize = 4 << 20;
        if matches!(self.kind, Kind::Other(owner) if owner != std::process::id()) {
            return Err(io::Error::other(
                "a fork cannot share this file object; open it again there",
            ));
        }
        let object = self.object.lock().unwrap_or_else(PoisonError::into_inner);
        let read = Python::try_attach(|py| {
            let (object, len) = (object.bind(py), buffer.len().min(MOST_AT_ONCE));
            let read = if let Kind::PlainFile = self.kind {
                py.import("os")?
                    .call_method1("pread", (object.call_method0("fileno")?, len, offset))?
            } else {
                object.call_method1("seek", (offset,))?;
                object.call_method1("read", (len,))?
            };
            Ok::<_, PyErr>(io::Read::read(&mut read.cast::<PyBytes>()?.as_bytes(), buffer)?)
        });
        read.ok_or_else(|| io::Error::other("Python is shutting down"))?.map_err(io::Error::other)
    }

    fn concurrency(&self) -> Option<NonZero<usize>> {
        NonZero::new(1)
    }
}
