//! Memory that crosses the boundary, in either direction.

#![expect(unsafe_code)]

use std::ffi::c_int;
use std::ptr::NonNull;
use std::{io, slice};

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyMemoryView};
use pyo3::{ffi, intern};
use tensorwire::{AlignedBytes, SharedTensor, Source};

/// Bytes of Rust's that an array stands on, and keeps alive.
#[pyclass(frozen, module = "tensorwire._native")]
pub struct Buffer {
    bytes: NonNull<[u8]>,
    is_writable: bool,
    /// It holds `bytes` on the heap or in a mapping, and is never used again.
    _owner: Box<dyn Send + Sync>,
}

// SAFETY: `bytes` belongs to `_owner`, which is both, and no Rust code reads through it.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn of_aligned(mut values: AlignedBytes) -> Self {
        Self { bytes: NonNull::from(&mut *values), is_writable: true, _owner: Box::new(values) }
    }

    pub fn of_vec<T: bytemuck::Pod + Send + Sync>(mut values: Vec<T>) -> Self {
        let bytes = NonNull::from(bytemuck::cast_slice_mut::<T, u8>(&mut values));
        Self { bytes, is_writable: true, _owner: Box::new(values) }
    }

    /// For what [`tensorwire::Selection::view`] gives.
    pub fn of_shared(shared: SharedTensor) -> Option<Self> {
        let shared = Box::new(shared);
        let bytes = NonNull::from(shared.tensor().raw()?.bytes());
        Some(Self { bytes, is_writable: false, _owner: shared })
    }

    /// A range of `whole`.
    pub fn of_frozen(whole: Frozen, range: std::ops::Range<usize>) -> Self {
        let whole = Box::new(whole);
        Self { bytes: NonNull::from(&(*whole).as_ref()[range]), is_writable: false, _owner: whole }
    }

    pub fn read_only(self) -> Self {
        Self { is_writable: false, ..self }
    }

    pub fn start(&self) -> *mut u8 {
        self.bytes.as_ptr().cast()
    }
}

#[pymethods]
impl Buffer {
    unsafe fn __getbuffer__(
        slf: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let this = slf.get();
        let (len, is_read_only) = (this.bytes.len() as isize, c_int::from(!this.is_writable));
        // SAFETY: Python passes `view`, which takes a reference to the owner of the bytes.
        let status = unsafe {
            ffi::PyBuffer_FillInfo(
                view,
                slf.as_ptr(),
                this.start().cast(),
                len,
                is_read_only,
                flags,
            )
        };
        if status == 0 { Ok(()) } else { Err(PyErr::fetch(slf.py())) }
    }
}

/// A contiguous buffer of Python's, which cannot be freed or resized meanwhile.
pub struct Lent(PyUntypedBuffer);

impl Lent {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(object)?;
        let is_contiguous = buffer.is_c_contiguous();
        is_contiguous
            .then_some(Self(buffer))
            .ok_or_else(|| PyBufferError::new_err("not contiguous"))
    }
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the export holds so many contiguous bytes. What is parsed is `Frozen`. What
            // is written out is only copied, so a thread that changes it can tear values, no more.
            len => unsafe { slice::from_raw_parts(self.0.buf_ptr().cast(), len) },
        }
    }
}

/// Bytes that Python code cannot change, and so can be parsed in place.
pub enum Frozen {
    Bytes(PyBackedBytes),
    Lent(Lent),
}

impl Frozen {
    /// Borrows from `bytes`, a read-only `mmap`, or a view of one. Any other buffer is copied, since
    /// one that says that it is read-only may still be written through another.
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self::Bytes(bytes.clone().into()));
        }
        let (py, view) = (object.py(), PyMemoryView::from(object)?);
        let exporter = view.getattr(intern!(py, "obj"))?;
        let is_frozen = exporter.is_instance_of::<PyBytes>()
            || exporter.is_instance(&py.import("mmap")?.getattr("mmap")?)?
                && Lent::new(&exporter)?.0.readonly();
        match Lent::new(&view) {
            Ok(lent) if is_frozen => Ok(Self::Lent(lent)),
            _ => Ok(Self::Bytes(view.call_method0("tobytes")?.extract()?)),
        }
    }
}

impl AsRef<[u8]> for Frozen {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Lent(lent) => lent.as_ref(),
        }
    }
}

/// It is not `in_memory`, so that a checksum is taken of the copy that is written.
impl Source for Lent {
    fn size(&self) -> u64 {
        self.as_ref().len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut &self.as_ref()[offset as usize..], buffer)
    }
}

impl Source for Frozen {
    fn size(&self) -> u64 {
        self.as_ref().len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut &self.as_ref()[offset as usize..], buffer)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self.as_ref())
    }
}
