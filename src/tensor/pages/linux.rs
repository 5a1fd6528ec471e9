//! Advises Linux on the pages of a buffer, and times them.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

use super::HUGE_PAGE;
use super::choice::{Choice, Step};

/// The addresses of memory that has just been allocated, and is about to be filled.
#[derive(Clone, Copy, Default)]
pub(crate) struct NewPages {
    start: usize,
    end: usize,
    /// Whether huge pages are worth having even if they are slow this time.
    is_recycled: bool,
}

impl NewPages {
    /// Asks for huge pages for `buffer`, unless it is too small to gain.
    #[inline]
    pub(crate) fn of<T>(buffer: *const [T]) -> Self {
        let (start, len) = (buffer.addr(), buffer.len() * size_of::<T>());
        if len < 2 * HUGE_PAGE { Self::default() } else { Self::large(start..start + len) }
    }

    fn large(Range { start, end }: Range<usize>) -> Self {
        let is_recycled = with_choice(|choice| choice.begin_buffer(start..end, Instant::now()));
        let pages = Self { start, end, is_recycled };
        advise(pages.huge(), libc::MADV_HUGEPAGE);
        pages
    }

    /// Faults in the pages of a `part` of the buffer. Just before the part is filled is the best
    /// time, since the zeroed pages are then still in the cache.
    #[inline]
    pub(crate) fn prepare<T>(self, part: *const [T]) {
        let (start, end) = (part.addr(), part.addr() + part.len() * size_of::<T>());
        let part = start.max(self.start)..end.min(self.end);
        if !part.is_empty() {
            self.populate(part);
        }
    }

    fn populate(self, part: Range<usize>) {
        for start in (part.start / HUGE_PAGE * HUGE_PAGE..part.end).step_by(HUGE_PAGE) {
            let page = start..start + HUGE_PAGE;
            let step = match self.huge().contains(&start) {
                true if self.is_recycled => continue,
                true => with_choice(|choice| choice.begin_page(self.start, start)),
                false => None,
            };
            match step {
                Some(step) => self.populate_timed(page, step),
                None => populate(page.start.max(part.start)..page.end.min(part.end)),
            }
        }
    }

    fn populate_timed(self, page: Range<usize>, Step { is_small, needs_advice }: Step) {
        if needs_advice {
            advise(self.huge(), if is_small { libc::MADV_NOHUGEPAGE } else { libc::MADV_HUGEPAGE });
        }
        let start = Instant::now();
        populate(page);
        let end = Instant::now();
        with_choice(|choice| choice.record(is_small, start..end));
    }

    /// The whole huge pages inside the buffer.
    fn huge(self) -> Range<usize> {
        self.start.next_multiple_of(HUGE_PAGE)..self.end / HUGE_PAGE * HUGE_PAGE
    }
}

/// One call is quicker than a fault for each small page. Before Linux 5.14 it does nothing.
fn populate(range: Range<usize>) {
    advise(range, libc::MADV_POPULATE_WRITE);
}

/// Gives the default while another thread has the lock, which after a `fork` would be for ever.
fn with_choice<R: Default>(ask: impl FnOnce(&mut Choice) -> R) -> R {
    static CHOICE: Mutex<Choice> = Mutex::new(Choice::NEW);
    CHOICE.try_lock().map(|mut choice| ask(&mut choice)).unwrap_or_default()
}

#[expect(unsafe_code)]
fn advise(range: Range<usize>, advice: i32) {
    // SAFETY: `sysconf` takes no pointer. This file gives only advice that leaves the contents of
    // memory alone, so it is sound for any addresses.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let start = range.start / page * page;
        libc::madvise(std::ptr::without_provenance_mut(start), range.end - start, advice);
    }
}
