use std::ffi::c_char;

use tensorwire::{Format, Limits};

use crate::boundary::{boxed, guarded, named, present};
use crate::status::tw_status;

/// A format and limits to open models with. Wherever it is taken, null stands for the defaults.
#[derive(Default)]
pub struct tw_options {
    pub(crate) format: Option<Format>,
    pub(crate) limits: Limits,
}

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn tw_options_new() -> *mut tw_options {
    boxed(tw_options::default())
}

/// Reads the input as the format of this name, such as "onnx", in place of detecting it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_options_set_format(
    options: Option<&mut tw_options>,
    name: *const c_char,
) -> tw_status {
    guarded(|| {
        // SAFETY: the header's rule for text.
        present(options, "options")?.format = Some(unsafe { named(name) }?);
        Ok(())
    })
}

/// Sets the limit of this name: "depth", "rank", "memory", "expansion", "work", "files" or "slices".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_options_set_limit(
    options: Option<&mut tw_options>,
    name: *const c_char,
    value: u64,
) -> tw_status {
    guarded(|| {
        let limits = &mut present(options, "options")?.limits;
        // SAFETY: the header's rule for text.
        *limits = limits.with(unsafe { named(name) }?, value);
        Ok(())
    })
}

/// Frees options. Models that were opened with them do not need them.
#[unsafe(no_mangle)]
pub extern "C" fn tw_options_free(options: Option<Box<tw_options>>) {
    drop(options);
}
