use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::slice;

use tensorwire::half::{bf16, f16};
use tensorwire::{Float, Load, SharedTensor, Values};
use tensorwire_dlpack::{DLManagedTensorVersioned, Export};

use crate::boundary::{Result, guarded, hand_over, present, slice_start};
use crate::dtype::{TW_BFLOAT16, TW_FLOAT16, TW_FLOAT32, TW_FLOAT64, tw_dtype};
use crate::status::{Failure, tw_status};
use crate::tw_tensor;

impl tw_tensor {
    fn borrow(&self) -> Result<(&SharedTensor, &[u8])> {
        let refusal = || {
            Failure(
                tw_status::TW_ERROR_NOT_CONTIGUOUS,
                "the values cannot be borrowed; copy them".into(),
            )
        };
        let shared = match self.shared.get() {
            Some(shared) => shared,
            None => {
                let shared = self.selection()?.shared_if_plain()?.ok_or_else(refusal)?;
                self.shared.get_or_init(|| shared)
            }
        };
        Ok((shared, shared.tensor().raw().ok_or_else(refusal)?.bytes()))
    }

    fn load(&self) -> Result<Values> {
        Ok(self.selection()?.load()?.values)
    }

    fn lacks(&self, what: &str) -> Failure {
        let (name, dtype) = (self.item(), self.item().dtype());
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
    guarded(|| {
        let (data, len) =
            (present(data, "data")?.write(std::ptr::null()), present(len, "len")?.write(0));
        let (_, bytes) = present(tensor, "tensor")?.borrow()?;
        (*data, *len) = (bytes.as_ptr().cast(), bytes.len());
        Ok(())
    })
}

/// Reads all elements into `len` bytes, which must be just enough: row-major and little-endian,
/// with a byte for each element that is narrower than one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_tensor_copy(
    tensor: Option<&tw_tensor>,
    buffer: *mut c_void,
    len: usize,
) -> tw_status {
    guarded(|| {
        // SAFETY: the caller lends so many bytes. They are written before they are read.
        let buffer =
            unsafe { slice::from_raw_parts_mut(slice_start(buffer.cast(), len, "buffer")?, len) };
        let mut load = Load::new().threads(1);
        load.copy_bytes(present(tensor, "tensor")?.selection()?, buffer)?;
        Ok(load.run()?)
    })
}

/// Reads all `count` elements of any real dtype as `TW_FLOAT16`, `TW_BFLOAT16`, `TW_FLOAT32` or
/// `TW_FLOAT64`, rounding to nearest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_tensor_convert(
    tensor: Option<&tw_tensor>,
    dtype: tw_dtype,
    buffer: *mut c_void,
    count: usize,
) -> tw_status {
    unsafe fn convert<F: Float>(tensor: &tw_tensor, buffer: *mut c_void, count: usize) -> Result {
        // SAFETY: the caller lends so many elements. They are written before they are read.
        let buffer = unsafe {
            slice::from_raw_parts_mut(slice_start(buffer.cast::<F>(), count, "buffer")?, count)
        };
        let mut load = Load::new().threads(1).allow_loss(tensor.allows_loss);
        load.convert(tensor.selection()?, buffer)?;
        Ok(load.run()?)
    }
    guarded(|| {
        let convert = match dtype {
            TW_FLOAT16 => convert::<f16>,
            TW_BFLOAT16 => convert::<bf16>,
            TW_FLOAT32 => convert::<f32>,
            TW_FLOAT64 => convert::<f64>,
            _ => return Err(Failure::argument("dtype is none of the four floats")),
        };
        // SAFETY: this function's caller makes the same promise.
        unsafe { convert(present(tensor, "tensor")?, buffer, count) }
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
    guarded(|| {
        let (data, len) =
            (present(data, "data")?.write(std::ptr::null()), present(len, "len")?.write(0));
        let tensor = present(tensor, "tensor")?;
        if tensor.strings.get().is_none()
            && tensor.item().dtype().size().is_none()
            && let Values::Strings(all) = tensor.load()?
        {
            _ = tensor.strings.set(all);
        }
        let string = tensor.strings.get().and_then(|all| all.get(position));
        let string = string.ok_or_else(|| tensor.lacks(&format!("string at {position}")))?;
        (*data, *len) = (string.as_ptr().cast(), string.len());
        Ok(())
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
        let dtype = tensor.item().dtype();
        let is_aligned = |(_, bytes): &(_, &[u8])| {
            bytes.as_ptr().addr().is_multiple_of(dtype.size().unwrap_or(1))
        };
        let borrowed = may_borrow.then(|| tensor.borrow().ok().filter(is_aligned)).flatten();
        let export = match borrowed {
            Some((shared, bytes)) => Export::new(
                bytes.as_ptr().cast_mut(),
                dtype,
                &tensor.shape,
                Box::new(shared.clone()),
            ),
            None => match tensor.load()? {
                Values::Numbers(mut bytes) => {
                    Export::new(bytes.as_mut_ptr(), dtype, &tensor.shape, Box::new(bytes))
                }
                Values::Strings(_) => None,
            },
        };
        Ok(export.ok_or_else(|| tensor.lacks("form in DLPack"))?.versioned(borrowed.is_none()))
    })
}
