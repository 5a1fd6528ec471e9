use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use tensorwire::{Selection, SharedTensor};

use crate::boundary::{Result, boxed, hand_over, present};
use crate::dtype::{TW_UNKNOWN, number_of, tw_dtype};
use crate::status::{Failure, c_text, tw_status};
use crate::tw_model;

/// An axis, and a range along it.
type Cut = (usize, Range<u64>);

/// A tensor of a model, or a part of one.
pub struct tw_tensor {
    pub(crate) model: tw_model,
    position: usize,
    /// How the tensor at that position is narrowed, in order.
    cuts: Vec<Cut>,
    name: CString,
    shape: Vec<u64>,
    /// What has been lent out.
    pub(crate) shared: OnceLock<SharedTensor>,
    pub(crate) strings: OnceLock<Vec<Box<[u8]>>>,
}

impl tw_tensor {
    pub(crate) fn new(model: &tw_model, position: usize, cuts: Vec<Cut>) -> Result<*mut Self> {
        let selection = select(model, position, &cuts)?;
        let (name, shape) = (c_text(selection.name()), selection.shape().into());
        let (shared, strings) = Default::default();
        Ok(boxed(Self { model: model.clone(), position, cuts, name, shape, shared, strings }))
    }

    pub(crate) fn selection(&self) -> Selection<'_> {
        select(&self.model, self.position, &self.cuts).expect("it was selected before")
    }
}

fn select<'m>(model: &'m tw_model, position: usize, cuts: &[Cut]) -> Result<Selection<'m>> {
    let whole = model.tensors.get(position).ok_or_else(|| {
        Failure(tw_status::TW_ERROR_NOT_FOUND, format!("the model has no tensor at {position}"))
    })?;
    Ok(cuts.iter().try_fold(whole, |part, (axis, range)| part.narrow(*axis, range.clone()))?)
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
    tensor.map_or(TW_UNKNOWN, |tensor| number_of(tensor.selection().dtype()))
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
    tensor.map_or(0, |tensor| tensor.selection().len())
}

/// The part from `start` up to `end` along one axis, as a new tensor. Reading it reads only that,
/// once any checksum of the whole has passed.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_narrow(
    tensor: Option<&tw_tensor>,
    axis: usize,
    start: u64,
    end: u64,
    out: Option<&mut MaybeUninit<*mut tw_tensor>>,
) -> tw_status {
    hand_over(out, || {
        let tw_tensor { model, position, cuts, .. } = present(tensor, "tensor")?;
        tw_tensor::new(model, *position, [cuts, &[(axis, start..end)][..]].concat())
    })
}

/// Frees a tensor, and all that was borrowed from it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_tensor_free(tensor: Option<Box<tw_tensor>>) {
    drop(tensor);
}
