//! Memory that crosses the boundary, in either direction.

#![expect(unsafe_code)]

use std::ffi::c_int;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::{io, slice};

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};
use pyo3::{ffi, intern};
use tensorwire::dataset::Recycler;
use tensorwire::tf::BatchValues;
use tensorwire::{AlignedBytes, DType, SharedTensor, Source};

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
    pub fn of_aligned(mut values: AlignedBytes, is_writable: bool) -> Self {
        Self { bytes: NonNull::from(&mut *values), is_writable, _owner: Box::new(values) }
    }

    pub fn of_vec<T: bytemuck::Pod + Send + Sync>(mut values: Vec<T>) -> Self {
        let bytes = NonNull::from(bytemuck::cast_slice_mut::<T, u8>(&mut values));
        Self { bytes, is_writable: true, _owner: Box::new(values) }
    }

    /// The numbers of a column, which go back to a recycler when the array is gone.
    pub fn of_column(mut values: BatchValues, home: Option<(Recycler, usize)>) -> Self {
        struct Owner(BatchValues, Option<(Recycler, usize)>);
        impl Drop for Owner {
            fn drop(&mut self) {
                let values = std::mem::replace(&mut self.0, BatchValues::Int64(Vec::new()));
                if let Some((recycler, column)) = &self.1 {
                    recycler.give(*column, values);
                }
            }
        }
        let bytes = NonNull::from(match &mut values {
            BatchValues::Int64(all) => bytemuck::cast_slice_mut(all),
            BatchValues::Float(all) => bytemuck::cast_slice_mut(all),
            BatchValues::Numbers(_, all) => &mut all[..],
            BatchValues::Strings(_) => &mut [],
        });
        Self { bytes, is_writable: true, _owner: Box::new(Owner(values, home)) }
    }

    /// For what [`tensorwire::Selection::view`] gives.
    pub fn of_shared(shared: SharedTensor) -> Option<Self> {
        let bytes = NonNull::from(shared.tensor().raw()?.bytes());
        Some(Self { bytes, is_writable: false, _owner: Box::new(shared) })
    }

    /// Panics unless `part` lies in `whole`.
    pub fn of_frozen(whole: &Arc<Frozen>, part: &[u8]) -> Self {
        let all = (**whole).as_ref();
        let bytes = NonNull::from(&all[part.as_ptr().addr() - all.as_ptr().addr()..][..part.len()]);
        Self { bytes, is_writable: false, _owner: Box::new(whole.clone()) }
    }

    /// Whether it is safe for others to use as `dtype`: torch crashes on misaligned complex128.
    pub fn suits(&self, dtype: DType) -> bool {
        dtype != DType::C128 || self.bytes.addr().get().is_multiple_of(16)
    }
}

#[pymethods]
impl Buffer {
    unsafe fn __getbuffer__(
        slf: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let Self { bytes, is_writable, .. } = *slf.get();
        let (start, len) = (bytes.as_ptr().cast(), bytes.len() as isize);
        // SAFETY: Python passes `view`, which takes a reference to the owner of the bytes.
        let status = unsafe {
            ffi::PyBuffer_FillInfo(view, slf.as_ptr(), start, len, (!is_writable).into(), flags)
        };
        if status == 0 { Ok(()) } else { Err(PyErr::fetch(slf.py())) }
    }
}

/// A contiguous buffer of Python's. It cannot be freed or resized meanwhile, but any thread that
/// has the GIL may write to it.
pub struct Lent(PyUntypedBuffer);

impl Lent {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = Some(PyUntypedBuffer::get(object)?).filter(|it| it.is_c_contiguous());
        buffer.map(Self).ok_or_else(|| PyBufferError::new_err("not contiguous"))
    }

    /// A copy of its whole elements.
    pub fn to_vec<T: bytemuck::Pod>(&self) -> Vec<T> {
        let mut all = vec![T::zeroed(); self.0.len_bytes() / size_of::<T>()];
        _ = self.read_at(bytemuck::cast_slice_mut(&mut all), 0);
        all
    }

    /// # Safety
    ///
    /// Nothing writes to the buffer while the slice lives: it is immutable, or the caller keeps
    /// the GIL and runs no Python code.
    pub unsafe fn bytes(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the export holds so many contiguous bytes, which stay as they are.
            len => unsafe { slice::from_raw_parts(self.0.buf_ptr().cast(), len) },
        }
    }
}

/// Buffers of Python's that are lent to be filled. No two overlap.
pub struct Destinations(Vec<Lent>);

impl Destinations {
    pub fn new(objects: &[Bound<'_, PyAny>]) -> PyResult<Self> {
        let all = objects.iter().map(Lent::new).collect::<PyResult<Vec<_>>>()?;
        let mut spans =
            Vec::from_iter(all.iter().map(|it| (it.0.buf_ptr().addr(), it.0.len_bytes())));
        spans.retain(|&(_, len)| len > 0);
        spans.sort_unstable();
        let overlap = spans.windows(2).any(|two| two[1].0 - two[0].0 < two[0].1);
        match overlap || all.iter().any(|it| it.0.readonly()) {
            true => Err(PyBufferError::new_err("the buffers must be writable, and not overlap")),
            false => Ok(Self(all)),
        }
    }

    pub fn slices(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.0.iter().map(|Lent(buffer)| match buffer.len_bytes() {
            0 => &mut [],
            // SAFETY: the export holds so many writable bytes, which no other slice has. As with
            // `readinto`, Python's threads must leave them alone meanwhile.
            len => unsafe { slice::from_raw_parts_mut(buffer.buf_ptr().cast(), len) },
        })
    }
}

/// It needs no GIL, since it only copies. A checksum is then taken of the copy that is written.
impl Source for Lent {
    fn size(&self) -> u64 {
        self.0.len_bytes() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = self.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        let from = self.0.buf_ptr().cast::<u8>().wrapping_add(offset as usize);
        // SAFETY: these bytes lie inside the export. No reference to them is made, so a thread
        // that writes to them meanwhile can only tear the values.
        unsafe { ptr::copy_nonoverlapping(from, buffer.as_mut_ptr(), len) };
        Ok(len)
    }
}

/// Bytes that do not change, and so can be parsed in place.
pub struct Frozen(Lent);

impl Frozen {
    /// Borrows from `bytes` or a view of it, and with `may_map` from a read-only `mmap` too, which
    /// changes only with its file. Any other buffer is copied, since one that says that it is
    /// read-only may still be written through another.
    pub fn new(object: &Bound<'_, PyAny>, may_map: bool) -> PyResult<Self> {
        if object.is_exact_instance_of::<PyBytes>() {
            return Lent::new(object).map(Self);
        }
        let (py, view) = (object.py(), PyMemoryView::from(object)?);
        let exporter = view.getattr(intern!(py, "obj"))?;
        let is_frozen = exporter.is_instance_of::<PyBytes>()
            || may_map
                && exporter.is_instance(&py.import("mmap")?.getattr("mmap")?)?
                && Lent::new(&exporter)?.0.readonly();
        match Lent::new(&view) {
            Ok(lent) if is_frozen => Ok(Self(lent)),
            _ => Lent::new(&view.call_method0("tobytes")?).map(Self),
        }
    }
}

impl AsRef<[u8]> for Frozen {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: `bytes` is immutable, and `mmap=True` is the user's promise about a mapped file.
        unsafe { self.0.bytes() }
    }
}
