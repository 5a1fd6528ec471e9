//! Gets the pages of a large new buffer, which costs more than decoding into it does.
//!
//! A huge page is usually ten times quicker to get than its 512 small ones. But the host of a
//! virtual machine may take back huge pages that have been free for two seconds, and such a one is
//! five times slower than small ones. `choice` decides which to ask for.

#[cfg(all(feature = "std", target_os = "linux"))]
mod choice;
#[cfg(all(feature = "std", target_os = "linux"))]
mod linux;

#[cfg(all(feature = "std", target_os = "linux"))]
pub(crate) use self::linux::NewPages;

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Other systems are left to fault pages in as they are touched.
#[cfg(not(all(feature = "std", target_os = "linux")))]
#[derive(Clone, Copy, Default)]
pub(crate) struct NewPages(());

#[cfg(not(all(feature = "std", target_os = "linux")))]
impl NewPages {
    pub(crate) fn of<T>(_buffer: *const [T]) -> Self {
        Self(())
    }

    pub(crate) fn prepare<T>(self, _part: *const [T]) {}
}
