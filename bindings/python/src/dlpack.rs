//! A tensor in the capsule that `__dlpack__` returns.

#![expect(unsafe_code)]

use std::ffi::CStr;
use std::ptr::NonNull;

use pyo3::types::PyCapsule;
use pyo3::{ffi, prelude::*};
use tensorwire_dlpack::{DLManagedTensor, DLManagedTensorVersioned, Export};

const VERSIONED: &CStr = c"dltensor_versioned";
const LEGACY: &CStr = c"dltensor";

/// The capsule from before DLPack 1.0 cannot say that it is read-only, so it must hold a copy.
pub fn capsule(py: Python<'_>, export: Export, versioned: bool) -> PyResult<Bound<'_, PyCapsule>> {
    let (managed, name) = match versioned {
        true => (export.versioned().cast(), VERSIONED),
        false => (export.legacy().cast(), LEGACY),
    };
    let managed = NonNull::new(managed).expect("it is a box");
    // SAFETY: the pointer is what the name says, and lives until its deleter is called.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, managed, name, Some(delete_unused)) }
}

/// Relabels the elements in another library's capsule as unsigned integers, if NumPy would refuse
/// their dtype, and gives that dtype's name.
#[pyfunction]
pub fn disguise_dtype(capsule: &Bound<'_, PyCapsule>) -> PyResult<Option<&'static str>> {
    // SAFETY: a capsule of either name holds that structure, which is its consumer's to use.
    let dtype = unsafe {
        match capsule.pointer_checked(Some(VERSIONED)) {
            Ok(it) => it.cast::<DLManagedTensorVersioned>().as_mut().disguise_dtype(),
            Err(_) => capsule
                .pointer_checked(Some(LEGACY))?
                .cast::<DLManagedTensor>()
                .as_mut()
                .disguise_dtype(),
        }
    };
    Ok(dtype.map(|dtype| dtype.name()))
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
