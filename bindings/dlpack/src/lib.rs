//! DLPack's structures, in which the bindings hand a tensor on the CPU to another library.

#![expect(unsafe_code)]
#![expect(missing_docs, missing_debug_implementations, reason = "they are those of dlpack.h")]

use std::ffi::c_void;
use std::ptr::null_mut;

use tensorwire::{Array, DType, SharedTensor, Values};

#[repr(C)]
pub struct DLTensor {
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
}

#[repr(C)]
pub struct DLManagedTensorVersioned {
    version: [u32; 2],
    manager_ctx: *mut c_void,
    pub deleter: unsafe extern "C" fn(*mut Self),
    flags: u64,
    dl_tensor: DLTensor,
}

/// The form before version 1, which cannot say that a tensor is read-only.
#[repr(C)]
pub struct DLManagedTensor {
    dl_tensor: DLTensor,
    manager_ctx: *mut c_void,
    pub deleter: unsafe extern "C" fn(*mut Self),
}

impl DLManagedTensorVersioned {
    /// As [`DLManagedTensor::disguise_dtype`]. Another major version has another layout.
    pub fn disguise_dtype(&mut self) -> Option<DType> {
        (self.version[0] == 1).then(|| disguise_dtype(&mut self.dl_tensor))?
    }
}

impl DLManagedTensor {
    /// Relabels bfloat16 or 8-bit floats as unsigned integers, and gives the dtype that they had.
    pub fn disguise_dtype(&mut self) -> Option<DType> {
        disguise_dtype(&mut self.dl_tensor)
    }
}

fn disguise_dtype(tensor: &mut DLTensor) -> Option<DType> {
    let is_its =
        |&it: &DType| code(it) == Some(tensor.code) && it.bits() == Some(tensor.bits.into());
    let dtype = DType::ALL.iter().copied().find(is_its);
    let dtype = dtype.filter(|&it| it == DType::BF16 || it.is_float() && tensor.bits == 8)?;
    tensor.code = code(DType::U8)?;
    Some(dtype)
}

/// A structure, and what it points into.
#[repr(C)]
struct Owning<T> {
    managed: T,
    _allocations: Allocations,
}

/// The shape with its strides, and the owner of the values.
type Allocations = (Vec<i64>, Box<dyn Send>);

/// A row-major tensor, ready to be handed over.
pub struct Export {
    tensor: DLTensor,
    allocations: Allocations,
    is_copy: bool,
}

impl Export {
    /// Lends [plain](tensorwire::Tensor::plain_bytes) values, to be read only. `None` if DLPack
    /// lacks the dtype, or they are not aligned for it, as receivers assume.
    pub fn view(shared: SharedTensor) -> Option<Self> {
        let tensor = shared.tensor();
        let (data, dtype) = (tensor.raw()?.bytes().as_ptr(), tensor.dtype());
        let export = Self::new(data.cast_mut(), dtype, tensor.shape(), Box::new(shared.clone()))?;
        data.addr().is_multiple_of(dtype.size()?).then_some(Self { is_copy: false, ..export })
    }

    /// Gives an array away. `None` if DLPack lacks its dtype.
    pub fn copy(array: Array) -> Option<Self> {
        let Values::Numbers(mut bytes) = array.values else { return None };
        Self::new(bytes.as_mut_ptr(), array.dtype, &array.shape, Box::new(bytes))
    }

    /// Describes a copy at `data`, which `owner` keeps alive.
    fn new(data: *mut u8, dtype: DType, shape: &[u64], owner: Box<dyn Send>) -> Option<Self> {
        const CPU: [i32; 2] = [1, 0];
        let (code, bits) = (code(dtype)?, dtype.bits()? as u8);
        // The shape, and after it the strides.
        let mut sizes = Vec::from_iter(shape.iter().chain(shape).map(|&size| size as i64));
        sizes[shape.len()..]
            .iter_mut()
            .rfold(1_i64, |stride, size| stride.saturating_mul(std::mem::replace(size, stride)));
        let (ndim, start) = (shape.len() as i32, sizes.as_mut_ptr());
        let strides = start.wrapping_add(shape.len());
        let tensor = DLTensor {
            data: data.cast(),
            device: CPU,
            ndim,
            code,
            bits,
            lanes: 1,
            shape: start,
            strides,
            byte_offset: 0,
        };
        Some(Self { tensor, allocations: (sizes, owner), is_copy: true })
    }

    /// The receiver must call its deleter, once. Unless it is a copy, it is read-only.
    pub fn versioned(self) -> *mut DLManagedTensorVersioned {
        const READ_ONLY: u64 = 1;
        const IS_COPIED: u64 = 2;
        let flags = if self.is_copy { IS_COPIED } else { READ_ONLY };
        let managed = DLManagedTensorVersioned {
            version: [1, 1],
            manager_ctx: null_mut(),
            deleter: delete,
            flags,
            dl_tensor: self.tensor,
        };
        Box::into_raw(Box::new(Owning { managed, _allocations: self.allocations })).cast()
    }

    /// Likewise, for a copy only.
    pub fn legacy(self) -> *mut DLManagedTensor {
        let managed =
            DLManagedTensor { dl_tensor: self.tensor, manager_ctx: null_mut(), deleter: delete };
        Box::into_raw(Box::new(Owning { managed, _allocations: self.allocations })).cast()
    }
}

unsafe extern "C" fn delete<T>(managed: *mut T) {
    if !managed.is_null() {
        // SAFETY: it is the first field of a boxed `Owning`, and DLPack calls a deleter once.
        drop(unsafe { Box::from_raw(managed.cast::<Owning<T>>()) });
    }
}

/// Receivers would take elements narrower than a byte to be packed, so those have none.
fn code(dtype: DType) -> Option<u8> {
    Some(match dtype {
        _ if dtype.bits()? < 8 => return None,
        DType::Bool => 6,
        _ if dtype.is_signed_integer() => 0,
        _ if dtype.is_integer() => 1,
        DType::F16 | DType::F32 | DType::F64 => 2,
        DType::BF16 => 4,
        DType::C64 | DType::C128 => 5,
        DType::F8E4M3B11FNUZ => 9,
        DType::F8E4M3FN => 10,
        DType::F8E4M3FNUZ => 11,
        DType::F8E5M2 => 12,
        DType::F8E5M2FNUZ => 13,
        DType::F8E8M0FNU => 14,
        _ => return None,
    })
}
