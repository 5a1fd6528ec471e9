//! The threads that make the requests.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, process, thread};

use tokio::runtime::{Builder, Handle, Runtime};

use crate::fault::{Fault, Result};

/// This process's runtime.
pub fn current() -> Result<Handle> {
    static CURRENT: Mutex<Option<(u32, Runtime)>> = Mutex::new(None);
    let mut current = lock(&CURRENT);
    // The threads of a runtime do not survive a `fork`, and dropping it would wait for them.
    mem::forget(current.take_if(|(owner, _)| *owner != process::id()));
    if let Some((_, runtime)) = &*current {
        return Ok(runtime.handle().clone());
    }
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    let built = Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("tensorwire-remote")
        .enable_all()
        .build();
    let runtime = built.map_err(|cause| Fault::other(format!("cannot start threads: {cause}")))?;
    Ok(current.insert((process::id(), runtime)).1.handle().clone())
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
