use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use tensorwire::{Input, Options, Tensors};

use crate::boundary::{Result, boxed, byte_slice, hand_over, present, text_of};
use crate::status::{Failure, c_text, tw_status};
use crate::{tw_options, tw_tensor};

/// Maps the files, so that borrowing copies nothing. Nobody may then write to them or truncate them
/// while the model or anything from it lives. All else is read by range, as it is without this.
pub const TW_OPEN_MAP: u32 = 1;
/// Lists the weights as they were trained, in place of the entries that are stored.
pub const TW_OPEN_WEIGHTS: u32 = 2;
/// Checks the checksum of each tensor before its values are handed out, as is the default.
pub const TW_OPEN_CHECKSUMS: u32 = 4;
/// Does not check them: to rescue a damaged file, or because it has been verified already.
pub const TW_OPEN_NO_CHECKSUMS: u32 = 8;
/// Lets `tw_tensor_convert` turn a finite value into infinity, which is otherwise an error.
pub const TW_OPEN_ALLOW_LOSS: u32 = 16;

/// An open model.
#[derive(Clone)]
pub struct tw_model {
    pub(crate) tensors: Arc<Tensors>,
    format: CString,
    pub(crate) allows_loss: bool,
}

/// Opens a file, a checkpoint's prefix, a folder or an archive. `flags` joins any `TW_OPEN_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_open(
    path: *const c_char,
    flags: u32,
    options: Option<&tw_options>,
    out: Option<&mut MaybeUninit<*mut tw_model>>,
) -> tw_status {
    hand_over(out, || {
        #[cfg(unix)]
        // SAFETY: the header's rule for text.
        let path: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(unsafe {
            crate::boundary::bytes_of(path, "path")
        }?);
        #[cfg(not(unix))]
        // SAFETY: the header's rule for text.
        let path = unsafe { text_of(path, "path") }?;
        open(path.into(), flags, options)
    })
}

/// Opens one file, or an archive, that is in memory. It is not copied: the `len` bytes must stay as
/// they are while the model or anything from it lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_open_memory(
    data: *const c_void,
    len: usize,
    flags: u32,
    options: Option<&tw_options>,
    out: Option<&mut MaybeUninit<*mut tw_model>>,
) -> tw_status {
    hand_over(out, || {
        // SAFETY: the caller promises so many bytes, for as long as anything can use them.
        open(Input::bytes(unsafe { &*byte_slice(data, len, "data")? }), flags, options)
    })
}

fn open(mut input: Input, flags: u32, options: Option<&tw_options>) -> Result<*mut tw_model> {
    let has = |flag| flags & flag != 0;
    if flags >= 2 * TW_OPEN_ALLOW_LOSS || has(TW_OPEN_CHECKSUMS) && has(TW_OPEN_NO_CHECKSUMS) {
        return Err(Failure::argument(format!(
            "the flags {flags:#x} are not all known, or contradict each other"
        )));
    }
    if has(TW_OPEN_MAP) {
        // SAFETY: with this flag, the caller makes the promise.
        input = unsafe { input.mapped_for_views() };
    }
    let (format, limits) = options.map(|it| (it.format, it.limits)).unwrap_or_default();
    let options =
        Options::new().format(format).limits(limits).checksums(!has(TW_OPEN_NO_CHECKSUMS));
    let tensors = Arc::new(Tensors::new(options.open(input)?, has(TW_OPEN_WEIGHTS))?);
    let format = c_text(tensors.model().format().name());
    Ok(boxed(tw_model { tensors, format, allows_loss: has(TW_OPEN_ALLOW_LOSS) }))
}

/// The name of its format, which lasts as long as the model; "" for null.
#[unsafe(no_mangle)]
pub extern "C" fn tw_model_format(model: Option<&tw_model>) -> *const c_char {
    model.map_or(c"", |model| &model.format).as_ptr()
}

/// How many tensors it has; 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn tw_model_count(model: Option<&tw_model>) -> usize {
    model.map_or(0, |model| model.tensors.items().len())
}

/// The tensor at a position. No value is read yet.
#[unsafe(no_mangle)]
pub extern "C" fn tw_model_get(
    model: Option<&tw_model>,
    position: usize,
    out: Option<&mut MaybeUninit<*mut tw_tensor>>,
) -> tw_status {
    hand_over(out, || tw_tensor::new(present(model, "model")?, position, Vec::new()))
}

/// The tensor with this name, or else with this human name. The error suggests near ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_model_find(
    model: Option<&tw_model>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<*mut tw_tensor>>,
) -> tw_status {
    hand_over(out, || {
        // SAFETY: the header's rule for text.
        let (model, name) = (present(model, "model")?, unsafe { text_of(name, "name") }?);
        tw_tensor::new(model, model.tensors.find(name)?, Vec::new())
    })
}

/// Frees a model. Its tensors stay usable, and keep its files open.
#[unsafe(no_mangle)]
pub extern "C" fn tw_model_free(model: Option<Box<tw_model>>) {
    drop(model);
}

/// Gives `TW_ERROR_LIMIT` if reading every element of every tensor would pass the limit on work.
/// Call it before you go through a stranger's model. It reads no values.
#[unsafe(no_mangle)]
pub extern "C" fn tw_model_check_work(model: Option<&tw_model>) -> tw_status {
    crate::boundary::guarded(|| {
        let tensors = &present(model, "model")?.tensors;
        Ok(tensors.model().check_work(tensors.items(), tensorwire::Pass::Expanded)?)
    })
}
