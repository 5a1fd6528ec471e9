use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

use tensorwire::onnx::Stub;

use crate::boundary::{boxed, guarded, hand_over, lend, present};
use crate::status::{c_text, tw_status};
use crate::tw_model;

/// A small copy of an ONNX model, whose large tensors stay in the user's files.
pub struct tw_stub(Stub, CString);

/// Makes a stub, from which onnxruntime reads the weights where they lie. It maps the files, so
/// nobody may write to them or truncate them while a session lives. The model must be on disk.
#[unsafe(no_mangle)]
pub extern "C" fn tw_model_onnx_stub(
    model: Option<&tw_model>,
    out: Option<&mut MaybeUninit<*mut tw_stub>>,
) -> tw_status {
    hand_over(out, || {
        let stub = present(model, "model")?.tensors.model().onnx_stub()?;
        let folder = c_text(&stub.folder().to_string_lossy());
        Ok(boxed(tw_stub(stub, folder)))
    })
}

/// Lends the serialized model for `CreateSessionFromArray`, for as long as the stub lives.
#[unsafe(no_mangle)]
pub extern "C" fn tw_stub_bytes(
    stub: Option<&tw_stub>,
    data: Option<&mut MaybeUninit<*const c_void>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> tw_status {
    lend(data, len, || Ok(present(stub, "stub")?.0.bytes()))
}

/// The value for the session entry "session.model_external_initializers_file_folder_path", which
/// lasts as long as the stub; "" for null.
#[unsafe(no_mangle)]
pub extern "C" fn tw_stub_folder(stub: Option<&tw_stub>) -> *const c_char {
    stub.map_or(c"", |stub| &stub.1).as_ptr()
}

/// Gives `TW_ERROR_IO` if a file has been replaced since the model was opened. Call it once the
/// session exists, which then has the wrong weights.
#[unsafe(no_mangle)]
pub extern "C" fn tw_stub_check_files(stub: Option<&tw_stub>) -> tw_status {
    guarded(|| Ok(present(stub, "stub")?.0.check_files()?))
}

/// Frees a stub. A session that was made from it does not need it.
#[unsafe(no_mangle)]
pub extern "C" fn tw_stub_free(stub: Option<Box<tw_stub>>) {
    drop(stub);
}
