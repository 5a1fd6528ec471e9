use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tensorwire::{Selection, SharedTensor, Tensors};

use crate::boundary::{Result, boxed, hand_over, present};
use crate::dtype::{TW_UNKNOWN, number_of, tw_dtype};
use crate::status::{Failure, c_text, tw_status};

/// A tensor of a model, or a part of one.
pub struct tw_tensor {
    pub(crate) tensors: Arc<Tensors>,
    position: usize,
    name: CString,
    pub(crate) allows_loss: bool,
    ranges: Vec<Range<u64>>,
    pub(crate) shape: Vec<u64>,
    /// What has been lent out.
    pub(crate) shared: OnceLock<SharedTensor>,
    pub(crate) strings: OnceLock<Vec<Box<[u8]>>>,
}

impl tw_tensor {
    pub(crate) fn new(tensors: &Arc<Tensors>, position: usize, allows_loss: bool) -> Result<Self> {
        let absent = || {
            Failure(tw_status::TW_ERROR_NOT_FOUND, format!("the model has no tensor at {position}"))
        };
        let item = tensors.get(position).ok_or_else(absent)?;
        let (ranges, shape) =
            (item.shape().iter().map(|&size| 0..size).collect(), item.shape().into());
        let (shared, strings) = Default::default();
        Ok(Self {
            tensors: tensors.clone(),
            position,
            name: c_text(item.name()),
            allows_loss,
            ranges,
            shape,
            shared,
            strings,
        })
    }

    pub(crate) fn item(&self) -> Selection<'_> {
        self.tensors.get(self.position).expect("it was there when this was made")
    }

    pub(crate) fn selection(&self) -> Result<Selection<'_>> {
        Ok(self.item().slice(self.ranges.iter().cloned())?)
    }
}

/// Its name in UTF-8, up to any zero byte, which lasts as long as the tensor; "" for null. It is
/// text from the file, and need not be unique.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_name(tensor: Option<&tw_tensor>) -> *const c_char {
    tensor.map_or(c"", |tensor| &tensor.name).as_ptr()
}

/// The type of its elements; `TW_UNKNOWN` for null.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_dtype(tensor: Option<&tw_tensor>) -> tw_dtype {
    tensor.map_or(TW_UNKNOWN, |tensor| number_of(tensor.item().dtype()))
}

/// How many axes it has; 0 for a scalar, and for null.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_rank(tensor: Option<&tw_tensor>) -> usize {
    tensor.map_or(0, |tensor| tensor.shape.len())
}

/// The size of each axis, which lasts as long as the tensor; null if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_shape(tensor: Option<&tw_tensor>) -> *const u64 {
    tensor.filter(|it| !it.shape.is_empty()).map_or(std::ptr::null(), |it| it.shape.as_ptr())
}

/// How many elements it has; 0 for null. A small file can declare any number, so put a bound on
/// it before you allocate.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_count(tensor: Option<&tw_tensor>) -> u64 {
    tensor.map_or(0, |it| it.shape.iter().fold(1, |len: u64, &size| len.saturating_mul(size)))
}

/// The part from `start` up to `end` along one axis, as a new tensor. Reading it reads only that.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_narrow(
    tensor: Option<&tw_tensor>,
    axis: usize,
    start: u64,
    end: u64,
    out: Option<&mut MaybeUninit<*mut tw_tensor>>,
) -> tw_status {
    hand_over(out, || {
        let whole = present(tensor, "tensor")?;
        let (shape, mut ranges) =
            (whole.selection()?.narrow(axis, start..end)?.shape().into(), whole.ranges.clone());
        ranges[axis] = ranges[axis].start + start..ranges[axis].start + end;
        Ok(boxed(tw_tensor {
            ranges,
            shape,
            ..tw_tensor::new(&whole.tensors, whole.position, whole.allows_loss)?
        }))
    })
}

/// Frees a tensor, and all that was borrowed from it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_free(tensor: Option<Box<tw_tensor>>) {
    drop(tensor);
}
