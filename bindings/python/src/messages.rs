//! Single messages: tensors of TensorFlow and of ONNX.

#![expect(unsafe_code)]

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::intern;
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tensorwire::{Array, DType, Limits, Tensor, onnx, tf};

use crate::array::{self, Elements, Given};
use crate::buffer::{Buffer, Frozen};
use crate::error::{Result, parse};
use crate::target;

pub type GivenLimits = Option<HashMap<String, u64>>;
type Decode = for<'a> fn(&'a [u8], &Limits) -> tensorwire::Result<Tensor<'a>>;

/// Returns the values of a TensorFlow `TensorProto` as a read-only array.
///
/// `message` is a serialized one in any buffer, or a protobuf message object. Values that lie in
/// `bytes` as NumPy has them are not copied.
#[pyfunction]
#[pyo3(signature = (message, *, limits = None))]
pub fn make_ndarray<'py>(
    message: &Bound<'py, PyAny>,
    limits: GivenLimits,
) -> Result<Bound<'py, PyAny>> {
    decode(message, limits, tf::decode_tensor_with)
}

#[pyfunction]
pub fn decode_onnx<'py>(
    message: &Bound<'py, PyAny>,
    limits: GivenLimits,
) -> Result<Bound<'py, PyAny>> {
    decode(message, limits, onnx::decode_tensor_with)
}

fn decode<'py>(
    message: &Bound<'py, PyAny>,
    limits: GivenLimits,
    decode: Decode,
) -> Result<Bound<'py, PyAny>> {
    let (py, limits) = (message.py(), target::limits(limits)?);
    let frozen = serialized(message)?;
    let bytes = (*frozen).as_ref();
    let tensor = detach_if_large(py, bytes.len() as u64, || decode(bytes, &limits))?;
    read_only_array(py, &tensor, &frozen, &limits)
}

/// The bytes in a buffer, or those of a protobuf message object.
pub fn serialized(message: &Bound<'_, PyAny>) -> PyResult<Arc<Frozen>> {
    let serialize = intern!(message.py(), "SerializeToString");
    match !message.is_instance_of::<PyBytes>() && message.hasattr(serialize)? {
        true => Frozen::new(&message.call_method0(serialize)?, false),
        false => Frozen::new(message, false),
    }
    .map(Arc::new)
}

/// It borrows from `message`, in which the tensor lies, if the values are as NumPy has them.
pub fn read_only_array<'py>(
    py: Python<'py>,
    tensor: &Tensor<'_>,
    message: &Arc<Frozen>,
    limits: &Limits,
) -> Result<Bound<'py, PyAny>> {
    // Only bools are looked at, to see whether they are plain.
    let scanned = if tensor.dtype() == DType::Bool { tensor.len() } else { 0 };
    let plain = detach_if_large(py, scanned, || tensor.plain_bytes());
    let view = plain.filter(|it| !it.is_empty()).map(|it| Buffer::of_frozen(message, it));
    Ok(match view.filter(|view| view.suits(tensor.dtype())) {
        Some(view) => array::of_buffer(py, view, tensor.dtype(), tensor.shape())?,
        None => {
            let array = detach_if_large(py, tensor.len(), || Array::decode(tensor, limits))?;
            array::of_loaded(py, array, false)?
        }
    })
}

/// Giving up the GIL takes longer than a small message, and getting it back can take milliseconds.
pub fn detach_if_large<T: Ungil>(py: Python<'_>, size: u64, work: impl FnOnce() -> T + Ungil) -> T {
    if size < 64 << 10 { work() } else { py.detach(work) }
}

/// The writer borrows the array, so its user must keep the GIL until the message is written.
macro_rules! writer {
    ($format:ident, $given:expr) => {
        match $given {
            Given(dtype, shape, Elements::Numbers(bytes)) => {
                // SAFETY: no function that uses this gives up the GIL, or runs Python code.
                $format::TensorWriter::from_bytes(*dtype, unsafe { bytes.bytes() }, shape)
            }
            Given(_, shape, Elements::Strings(all)) => {
                $format::TensorWriter::from_strings(all, shape)
            }
        }
    };
}

/// # Safety
///
/// The caller keeps the GIL, and runs no Python code, for as long as the writer lives.
pub unsafe fn tf_writer(array: &Given) -> tensorwire::Result<tf::TensorWriter<'_>> {
    writer!(tf, array)
}

#[pyfunction]
pub fn encode_tensor(py: Python<'_>, array: Given) -> Result<Bound<'_, PyBytes>> {
    let writer = writer!(tf, &array)?;
    Ok(PyBytes::new_with(py, writer.encoded_len(), |out| Ok(writer.write_to(out)?))?)
}

#[pyfunction]
pub fn encode_onnx<'py>(py: Python<'py>, array: Given, name: &str) -> Result<Bound<'py, PyBytes>> {
    let writer = writer!(onnx, &array)?.name(name);
    Ok(PyBytes::new_with(py, writer.encoded_len(), |out| Ok(writer.write_to(out)?))?)
}

/// TensorFlow's number and name for a dtype.
#[pyfunction]
pub fn tf_dtype(name: &str) -> PyResult<Option<(i32, String)>> {
    Ok(tf::DataType::from_dtype(parse(name)?).map(|it| (it.0, it.to_string())))
}
