//! The checks that every call makes on the way in, and on the way out.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use crate::status::{Failure, tw_status};

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// Runs a call. No panic leaves it.
pub fn guarded(call: impl FnOnce() -> Result) -> tw_status {
    let bug = |_| Err(Failure(tw_status::TW_ERROR_INTERNAL, "tensorwire has a bug".into()));
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(bug)
        .map_or_else(Failure::report, |()| tw_status::TW_OK)
}

/// A pointer that C passes as a reference may be null.
pub fn present<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Failure::argument(format!("{name} is null")))
}

/// Gives the caller a new handle, or else null.
pub fn hand_over<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<*mut T>,
) -> tw_status {
    guarded(|| {
        let out = present(out, "out")?.write(std::ptr::null_mut());
        make().map(|handle| *out = handle)
    })
}

/// Lends the caller some bytes, or else null and 0.
pub fn lend<'a>(
    data: Option<&mut MaybeUninit<*const c_void>>,
    len: Option<&mut MaybeUninit<usize>>,
    find: impl FnOnce() -> Result<&'a [u8]>,
) -> tw_status {
    guarded(|| {
        let data = present(data, "data")?.write(std::ptr::null());
        let len = present(len, "len")?.write(0);
        find().map(|bytes| (*data, *len) = (bytes.as_ptr().cast(), bytes.len()))
    })
}

pub fn boxed<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// # Safety
///
/// `text` is null, or ends in a zero and lasts for `'a`.
pub unsafe fn bytes_of<'a>(text: *const c_char, name: &str) -> Result<&'a [u8]> {
    // SAFETY: as the caller promises.
    present((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes()), name)
}

/// # Safety
///
/// As [`bytes_of`].
pub unsafe fn text_of<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: as the caller promises.
    str::from_utf8(unsafe { bytes_of(text, name) }?)
        .map_err(|_| Failure::argument(format!("{name} is not UTF-8")))
}

/// The format or the limit that is called `name`.
///
/// # Safety
///
/// As [`bytes_of`].
pub unsafe fn named<T: FromStr<Err: Display>>(name: *const c_char) -> Result<T> {
    // SAFETY: as the caller promises.
    unsafe { text_of(name, "name") }?
        .parse()
        .map_err(|it: T::Err| Failure::argument(it.to_string()))
}

/// `len` bytes at `start`, which may be null if there are none.
pub fn byte_slice(start: *const c_void, len: usize, name: &str) -> Result<*mut [u8]> {
    let start = if len == 0 { std::ptr::dangling() } else { start };
    if len > isize::MAX as usize {
        return Err(Failure::argument(format!("{name} cannot be so long")));
    }
    let slice = std::ptr::slice_from_raw_parts_mut(start.cast_mut().cast(), len);
    present((!start.is_null()).then_some(slice), name)
}
