use std::ffi::c_void;
use std::ops::ControlFlow;

use tensorwire::Load;

use crate::boundary::{guarded, present};
use crate::dtype::{TW_UNKNOWN, dtype_of, tw_dtype};
use crate::status::{Failure, tw_status};
use crate::tw_tensor;

/// A tensor for `tw_load`, and the buffer that it goes into.
#[repr(C)]
pub struct tw_load_item {
    /// A tensor of any model, or a part of one.
    pub tensor: *const tw_tensor,
    /// A dtype to convert to as `tw_tensor_convert` does, or `TW_UNKNOWN` to copy as
    /// `tw_tensor_copy` does.
    pub dtype: tw_dtype,
    /// It must overlap no other item's.
    pub buffer: *mut c_void,
    /// The bytes of the buffer, which must be just enough.
    pub len: usize,
}

/// Is told every few megabytes how many bytes are filled, and of how many. It returns whether to go
/// on. Any of the load's threads may call it, but only one at a time.
pub type tw_progress =
    Option<unsafe extern "C" fn(context: *mut c_void, done: u64, total: u64) -> bool>;

struct Callback(tw_progress, *mut c_void);

// SAFETY: the header says that any thread may call it.
unsafe impl Send for Callback {}

impl Callback {
    fn report(&self, done: u64, total: u64) -> ControlFlow<()> {
        // SAFETY: the caller has given the function and its context for this.
        match self.0.is_none_or(|function| unsafe { function(self.1, done, total) }) {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    }
}

/// Fills the buffers of `count` items on `threads` threads at most; 0 is one for each core. All have
/// ended when it returns. Small tensors that lie together take one read, and large ones are split.
///
/// `progress` may be null. If it returns false, the load ends with `TW_ERROR_CANCELLED`. Every
/// item is checked before any buffer is written to. After a later error the buffers hold anything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_load(
    items: *const tw_load_item,
    count: usize,
    threads: usize,
    progress: tw_progress,
    context: *mut c_void,
) -> tw_status {
    guarded(|| {
        let items = if count == 0 { std::ptr::dangling() } else { items };
        let items = present((!items.is_null()).then_some(items), "items")?;
        // SAFETY: the caller lends so many items.
        let items = unsafe { std::slice::from_raw_parts(items, count) };
        let mut spans = Vec::from_iter(items.iter().map(|item| (item.buffer.addr(), item.len)));
        spans.retain(|&(_, len)| len > 0);
        spans.sort_unstable();
        if spans.windows(2).any(|two| two[1].0 - two[0].0 < two[0].1) {
            return Err(Failure::argument("two buffers overlap"));
        }
        let callback = Callback(progress, context);
        let report = move |done, total| callback.report(done, total);
        let mut load = Load::new().threads(threads).progress(report);
        for item in items {
            // SAFETY: the header's rule for handles.
            let tensor = present(unsafe { item.tensor.as_ref() }, "an item's tensor")?;
            let cast = (item.dtype != TW_UNKNOWN).then(|| dtype_of(item.dtype));
            // SAFETY: the caller lends so many bytes, and no other item has any of them.
            load = unsafe { tensor.add_to(load, cast, item.buffer, item.len) }?;
        }
        Ok(load.run()?)
    })
}
