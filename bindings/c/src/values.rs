use std::ffi::c_void;
use std::mem::MaybeUninit;

use tensorwire::{DType, Load, SharedTensor, Values};
use tensorwire_dlpack::{DLManagedTensorVersioned, Export};

use crate::boundary::{Result, byte_slice, guarded, hand_over, lend, present};
use crate::dtype::{dtype_of, tw_dtype};
use crate::status::{Failure, tw_status};
use crate::tw_tensor;

impl tw_tensor {
    /// The stored values, if they can be borrowed.
    fn shared(&self) -> Result<Option<&SharedTensor>> {
        if self.shared.get().is_none()
            && let Some(shared) = self.selection().shared_if_plain()?
        {
            _ = self.shared.set(shared);
        }
        Ok(self.shared.get())
    }

    /// # Safety
    ///
    /// `buffer` is null, or has `len` bytes that nothing else uses while the load lives.
    pub(crate) unsafe fn add_to<'a>(
        &'a self,
        load: Load<'a>,
        cast: Option<DType>,
        buffer: *mut c_void,
        len: usize,
    ) -> Result<Load<'a>> {
        // SAFETY: as the caller promises. The bytes need not be initialised.
        let out = unsafe { &mut *(byte_slice(buffer, len, "buffer")? as *mut [MaybeUninit<u8>]) };
        let (mut load, from) = (load.allow_loss(self.model.allows_loss), self.selection());
        from.layout()?;
        load.write_uninit(&from, cast.filter(|&to| to != from.dtype()), out)?;
        Ok(load)
    }

    /// # Safety
    ///
    /// As [`Self::add_to`].
    unsafe fn write(&self, cast: Option<DType>, buffer: *mut c_void, len: usize) -> Result {
        // SAFETY: as the caller promises.
        Ok(unsafe { self.add_to(Load::new().threads(1), cast, buffer, len) }?.run()?)
    }

    fn lacks(&self, what: &str) -> Failure {
        let (name, dtype) = (self.selection(), self.selection().dtype());
        Failure(tw_status::TW_ERROR_MISMATCH, format!("{name}: {dtype} has no {what}"))
    }
}

/// Lends the bytes that `tw_tensor_copy` would give, for as long as the tensor lives. They are
/// read-only and **may have any alignment**, so read elements with `memcpy`. From a mapped model or
/// one in memory nothing is copied.
///
/// A part, a computed weight, and values that are stored in another form give
/// `TW_ERROR_NOT_CONTIGUOUS`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_borrow(
    tensor: Option<&tw_tensor>,
    data: Option<&mut MaybeUninit<*const c_void>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> tw_status {
    lend(data, len, || {
        let raw = present(tensor, "tensor")?.shared()?.and_then(|it| it.tensor().raw());
        let why = "the values cannot be borrowed; copy them";
        Ok(raw.ok_or_else(|| Failure(tw_status::TW_ERROR_NOT_CONTIGUOUS, why.into()))?.bytes())
    })
}

/// Reads all elements into `len` bytes, which must be just enough: row-major and little-endian,
/// with a byte for each element that is narrower than one. After an error the buffer holds anything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_tensor_copy(
    tensor: Option<&tw_tensor>,
    buffer: *mut c_void,
    len: usize,
) -> tw_status {
    // SAFETY: the caller lends so many bytes.
    guarded(|| unsafe { present(tensor, "tensor")?.write(None, buffer, len) })
}

/// Reads all `count` elements of any real dtype as `TW_FLOAT16`, `TW_BFLOAT16`, `TW_FLOAT32` or
/// `TW_FLOAT64`, rounding to nearest. A finite value that would become infinite gives
/// `TW_ERROR_MISMATCH`, unless the model was opened with `TW_OPEN_ALLOW_LOSS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_tensor_convert(
    tensor: Option<&tw_tensor>,
    dtype: tw_dtype,
    buffer: *mut c_void,
    count: usize,
) -> tw_status {
    guarded(|| {
        let (tensor, dtype) = (present(tensor, "tensor")?, dtype_of(dtype));
        let size = match dtype {
            DType::F16 | DType::BF16 | DType::F32 | DType::F64 => dtype.size().unwrap_or(1),
            _ => return Err(Failure::argument("dtype is none of the four floats")),
        };
        if count > 0 && !buffer.addr().is_multiple_of(size) {
            return Err(Failure::argument("buffer is not aligned for its elements"));
        }
        // SAFETY: the caller lends so many elements.
        unsafe { tensor.write(Some(dtype), buffer, count.saturating_mul(size)) }
    })
}

/// Lends one element of a string tensor, for as long as the tensor lives. It has no final zero.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_string(
    tensor: Option<&tw_tensor>,
    position: usize,
    data: Option<&mut MaybeUninit<*const c_void>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> tw_status {
    lend(data, len, || {
        let tensor = present(tensor, "tensor")?;
        if tensor.strings.get().is_none()
            && tensor.selection().dtype().size().is_none()
            && let Values::Strings(all) = tensor.selection().load()?.values
        {
            _ = tensor.strings.set(all);
        }
        let string = tensor.strings.get().and_then(|all| all.get(position));
        Ok(string.ok_or_else(|| tensor.lacks(&format!("string at {position}")))?)
    })
}

/// Exports it by DLPack 1.1. The result outlives the tensor and the model, until its deleter is called.
///
/// With `may_borrow`, values that can be borrowed and are aligned for their elements are exported as
/// read-only. Otherwise it is a copy that starts on 64 bytes. Strings, and elements narrower than a
/// byte, give `TW_ERROR_MISMATCH`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_to_dlpack(
    tensor: Option<&tw_tensor>,
    may_borrow: bool,
    out: Option<&mut MaybeUninit<*mut DLManagedTensorVersioned>>,
) -> tw_status {
    hand_over(out, || {
        let tensor = present(tensor, "tensor")?;
        let shared = if may_borrow { tensor.shared()?.cloned() } else { None };
        let export = match shared.and_then(Export::view) {
            None => Export::copy(tensor.selection().load()?),
            view => view,
        };
        Ok(export.ok_or_else(|| tensor.lacks("form in DLPack"))?.versioned())
    })
}
