//! A tensor in the capsule that `__dlpack__` returns.

#![expect(unsafe_code)]

use std::ffi::CStr;
use std::ptr::NonNull;

use pyo3::exceptions::PyBufferError;
use pyo3::types::PyCapsule;
use pyo3::{ffi, prelude::*};
use tensorwire::DType;
use tensorwire_dlpack::{DLManagedTensor, DLManagedTensorVersioned, Export};

use crate::buffer::Buffer;

const VERSIONED: &CStr = c"dltensor_versioned";
const LEGACY: &CStr = c"dltensor";

/// What a consumer has asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    View,
    Copy,
    /// The capsule from before DLPack 1.0, which cannot say that it is read-only.
    LegacyCopy,
}

pub fn capsule<'py>(
    py: Python<'py>,
    buffer: Buffer,
    dtype: DType,
    shape: &[u64],
    form: Form,
) -> PyResult<Bound<'py, PyCapsule>> {
    let export = Export::new(buffer.start(), dtype, shape, Box::new(buffer));
    let export = export.ok_or_else(|| lacks(dtype))?;
    let (managed, name) = match form {
        Form::LegacyCopy => (export.legacy().cast(), LEGACY),
        Form::View | Form::Copy => (export.versioned(form == Form::Copy).cast(), VERSIONED),
    };
    let managed = NonNull::new(managed).expect("it is a box");
    // SAFETY: the pointer is what the name says, and lives until its deleter is called.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, managed, name, Some(delete_unused)) }
}

pub fn lacks(dtype: DType) -> PyErr {
    PyBufferError::new_err(format!("DLPack has no {dtype}; use .numpy()"))
}

/// A consumer renames the capsule, and then calls the deleter itself.
unsafe extern "C" fn delete_unused(capsule: *mut ffi::PyObject) {
    // SAFETY: a capsule that still has its name holds that structure, and nobody else does.
    unsafe {
        let pointer = |name: &CStr| {
            let is_named = ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0;
            is_named.then(|| ffi::PyCapsule_GetPointer(capsule, name.as_ptr()))
        };
        if let Some(managed) = pointer(VERSIONED).map(<*mut _>::cast::<DLManagedTensorVersioned>) {
            ((*managed).deleter)(managed);
        } else if let Some(managed) = pointer(LEGACY).map(<*mut _>::cast::<DLManagedTensor>) {
            ((*managed).deleter)(managed);
        }
    }
}
