//! Lets a signal cancel the writing of a file, where dying at once would leave a part of it.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::signal::*;
use signal_hook::{flag, low_level};

use crate::error::Result;
use crate::ui::progress::Bar;

#[cfg(unix)]
const CANCELLING: &[c_int] = &[SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU];
#[cfg(not(unix))]
const CANCELLING: &[c_int] = &[SIGINT, SIGTERM];

/// Runs `write`. If a signal stops it, the process dies of that signal once it has cleaned up.
/// One that comes too late to stop it is dropped, since the command has then succeeded.
pub fn cancelling<T>(write: impl FnOnce(&Bar) -> tensorwire::Result<T>) -> Result<T> {
    let signal = Arc::new(AtomicUsize::new(0));
    for &number in CANCELLING.iter().filter(|&&number| !is_ignored(number)) {
        flag::register_usize(number, signal.clone(), number as usize)?;
    }
    // With any handler, a write past `ulimit -f` fails like one to a full disk.
    #[cfg(unix)]
    flag::register(SIGXFSZ, Arc::default())?;

    let result = write(&Bar::cancelled_by(signal.clone()));
    if let (Err(_), number @ 1..) = (&result, signal.load(Ordering::Relaxed)) {
        low_level::emulate_default_handler(number as c_int)?;
    }
    Ok(result?)
}

/// Whether the parent asked to ignore a signal, as `nohup` and a shell's `&` do.
#[cfg(unix)]
#[expect(unsafe_code, reason = "neither std nor signal-hook can tell")]
fn is_ignored(number: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with a null action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}
