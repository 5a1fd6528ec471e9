//! Tensors as NumPy's arrays, and the arrays that are to be written.

use std::io::Write;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyList, PyTuple};
use tensorwire::{Array, DType, Values};

use crate::buffer::{Buffer, Lent};
use crate::error::{self, parse};

type Object<'py> = PyResult<Bound<'py, PyAny>>;

pub fn of_buffer<'py>(py: Python<'py>, buffer: Buffer, dtype: DType, shape: &[u64]) -> Object<'py> {
    static NDARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let arguments = (PyTuple::new(py, shape)?, numpy_dtype(py, dtype)?, buffer);
    NDARRAY.import(py, "numpy", "ndarray")?.call1(arguments).map_err(|it| unfit(py, it, shape))
}

pub fn of_strings<'py>(py: Python<'py>, all: &[impl AsRef<[u8]>], shape: &[u64]) -> Object<'py> {
    // `PyList::new` and `PyBytes::new` would panic where these raise a `MemoryError`.
    let list = PyList::empty(py);
    for string in all.iter().map(AsRef::as_ref) {
        list.append(PyBytes::new_with(py, string.len(), |mut out| Ok(out.write_all(string)?))?)?;
    }
    let flat = py.import("numpy")?.call_method1("array", (list, "O"))?;
    flat.call_method1("reshape", (PyTuple::new(py, shape)?,)).map_err(|it| unfit(py, it, shape))
}

pub fn of_loaded(py: Python<'_>, array: Array, is_writable: bool) -> Object<'_> {
    match array.values {
        Values::Numbers(bytes) => {
            of_buffer(py, Buffer::of_aligned(bytes, is_writable), array.dtype, &array.shape)
        }
        Values::Strings(strings) => {
            let made = of_strings(py, &strings, &array.shape)?;
            made.call_method1("setflags", (is_writable,)).map(|_| made)
        }
    }
}

fn numpy_dtype(py: Python<'_>, dtype: DType) -> PyResult<&Bound<'_, PyAny>> {
    static MADE: [PyOnceLock<Py<PyAny>>; 256] = [const { PyOnceLock::new() }; 256];
    let make = || py.import("tensorwire._dtypes")?.call_method1("to_numpy", (dtype.name(),));
    Ok(MADE[dtype as usize].get_or_try_init(py, || make().map(Bound::unbind))?.bind(py))
}

/// A file can have more axes than NumPy, and longer empty ones.
fn unfit(py: Python<'_>, cause: PyErr, shape: &[u64]) -> PyErr {
    if !cause.is_instance_of::<PyValueError>(py) {
        return cause;
    }
    let (axes, cause) = (shape.len(), cause.value(py));
    let message = format!("NumPy has no array of these {axes} axes, so use Entry.flatten: {cause}");
    error::of_class(py, "UnsupportedError", message).unwrap_or_else(|it| it)
}

/// What `tensorwire._dtypes.encodable` makes of an array.
#[derive(FromPyObject)]
pub struct Given(
    #[pyo3(from_py_with = dtype_of)] pub DType,
    pub Vec<u64>,
    #[pyo3(from_py_with = elements_of)] pub Elements,
);

pub enum Elements {
    Numbers(Lent),
    Strings(Vec<PyBackedBytes>),
}

pub fn dtype_of(name: &Bound<'_, PyAny>) -> PyResult<DType> {
    parse(name.extract()?)
}

fn elements_of(values: &Bound<'_, PyAny>) -> PyResult<Elements> {
    match values.is_instance_of::<PyList>() {
        true => values.extract().map(Elements::Strings),
        false => Lent::new(values).map(Elements::Numbers),
    }
}
