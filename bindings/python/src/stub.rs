//! The stub that `tensorwire.onnxruntime` makes a session from.

use std::ffi::OsStr;

use pyo3::prelude::*;

use crate::error::Result;

#[pyclass(frozen, module = "tensorwire._native")]
pub struct Stub(pub tensorwire::onnx::Stub);

#[pymethods]
impl Stub {
    /// The session entry that names the folder, and its value.
    fn entry(&self) -> (&str, &OsStr) {
        (tensorwire::onnx::Stub::FOLDER_KEY, self.0.folder().as_os_str())
    }

    /// The bytes of the stub, and those that it leaves in the files.
    fn sizes(&self) -> (usize, u64) {
        (self.0.bytes().len(), self.0.bytes_in_place())
    }

    fn serialized(&self) -> &[u8] {
        self.0.bytes()
    }

    fn check_files(&self) -> Result<()> {
        Ok(self.0.check_files()?)
    }
}
