use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::sync::Arc;
use std::{io, slice};

use tensorwire::{Options, Source};
use tensorwire_tools::{Input, Opener, Tensors};

use crate::boundary::{Result, boxed, hand_over, present, slice_start, text_of};
use crate::status::{Failure, c_text, tw_status};
use crate::{tw_options, tw_tensor};

/// Maps the files, so that borrowing copies nothing. Nobody may then write to them or truncate them
/// while the model or anything from it lives. Without this they are read by range.
pub const TW_OPEN_MAP: u32 = 1;
/// Lists the weights as they were trained, in place of the entries that are stored.
pub const TW_OPEN_WEIGHTS: u32 = 2;
/// Checks the checksum of each tensor that is read.
pub const TW_OPEN_CHECKSUMS: u32 = 4;

/// An open model.
pub struct tw_model {
    tensors: Arc<Tensors>,
    format: CString,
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
        open(&Input::Path(path.into()), flags, options)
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
        let bytes = unsafe {
            slice::from_raw_parts(slice_start(data.cast_mut().cast(), len, "data")?, len)
        };
        open(&Input::Source(PathBuf::from("memory"), Arc::new(Lent(bytes))), flags, options)
    })
}

fn open(input: &Input, flags: u32, options: Option<&tw_options>) -> Result<*mut tw_model> {
    if flags & !(TW_OPEN_MAP | TW_OPEN_WEIGHTS | TW_OPEN_CHECKSUMS) != 0 {
        return Err(Failure::argument(format!("the flags {flags:#x} are not all known")));
    }
    let (format, limits) = options.map(|it| (it.format, it.limits)).unwrap_or_default();
    let checksums = flags & TW_OPEN_CHECKSUMS != 0;
    let mut opener =
        Opener::new(Options::new().checksums(checksums), format, limits).checks_members(checksums);
    if flags & TW_OPEN_MAP != 0 {
        // SAFETY: with this flag, the caller makes the promise.
        opener = unsafe { opener.mapping() };
    }
    let tensors = Tensors::new(opener.open(input)?.model, flags & TW_OPEN_WEIGHTS != 0)?;
    Ok(boxed(tw_model {
        format: c_text(tensors.model().format().name()),
        tensors: Arc::new(tensors),
    }))
}

struct Lent(&'static [u8]);

impl Source for Lent {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut &self.0[offset as usize..], buffer)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self.0)
    }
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
    hand_over(out, || tw_tensor::new(&present(model, "model")?.tensors, position).map(boxed))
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
        let (tensors, name) =
            (&present(model, "model")?.tensors, unsafe { text_of(name, "name") }?);
        tw_tensor::new(tensors, tensors.find(name)?).map(boxed)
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
        Ok(tensorwire_tools::check_work(
            tensors.model(),
            tensors.items(),
            tensorwire::Pass::Expanded,
        )?)
    })
}
