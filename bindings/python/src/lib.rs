//! `tensorwire._native`: the library's calls on Python's objects. The package around it adds the
//! types that users see.

#![expect(missing_debug_implementations, reason = "no Rust code uses this crate")]

mod array;
mod audit;
mod buffer;
mod dataset;
mod diff;
mod dlpack;
mod error;
mod features;
mod file;
mod interrupt;
mod messages;
mod model;
mod serving;
mod stub;
mod target;
mod verify;
mod write;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        audit::audit,
        buffer::Buffer,
        dataset::{Batches, Files, RecordIndex, write_examples},
        diff::diff,
        dlpack::disguise_dtype,
        features::Features,
        messages::{decode_onnx, encode_onnx, encode_tensor, make_ndarray, tf_dtype},
        model::Model,
        serving::Codec,
        stub::Stub,
        verify::verify,
        write::{convert, save},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        // SAFETY: a user who gives `--mmap` promises that the files do not change.
        #[expect(unsafe_code)]
        py.detach(|| unsafe { tensorwire_cli::run(arguments) })
    }
}
