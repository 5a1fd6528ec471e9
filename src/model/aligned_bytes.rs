//! The memory of new arrays.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut, Range};
use std::slice;
use std::sync::Arc;

use memmap2::{MmapMut, MmapRaw};

use crate::base::error::Result;
use crate::io::no_memory;
use crate::tensor::NewPages;
use crate::tensor::pages::HUGE_PAGE;

/// A cache line, and what JAX needs in order to share an array.
const LINE: usize = 64;

/// Bytes that start on a multiple of 64.
pub struct AlignedBytes {
    memory: Memory,
    range: Range<usize>,
}

enum Memory {
    Heap(Vec<u8>),
    /// One mapping for the arrays of a load, so that they share huge pages. Each starts on a
    /// small page. `malloc` could also give memory that was used before, and would zero it on one thread.
    Shared(Arc<MmapRaw>),
}

impl AlignedBytes {
    /// Zeroed bytes of each length, and the pages that the long ones lie in.
    pub(crate) fn zeroed(lens: &[u64]) -> Result<(Vec<Self>, NewPages)> {
        let total = || lens.iter().fold(0, |sum, &len| len.saturating_add(sum));
        Self::allocate(lens).ok_or_else(|| no_memory(total()))
    }

    fn allocate(lens: &[u64]) -> Option<(Vec<Self>, NewPages)> {
        let lens: Vec<usize> =
            lens.iter().map(|&len| len.try_into().ok()).collect::<Option<_>>()?;
        // Each shared array has whole pages of its own, which would waste too much on a short one.
        let room = |len: usize| match page_size() {
            Some(page) if len >= 16 * page => len.checked_next_multiple_of(page),
            _ => Some(0),
        };
        let total = lens.iter().try_fold(0, |sum, &len| room(len)?.checked_add(sum))?;
        if total < 2 * HUGE_PAGE {
            let all = lens.into_iter().map(Self::on_heap).collect::<Option<_>>();
            return all.zip(Some(NewPages::default()));
        }
        let mapping = MmapMut::map_anon(total.checked_add(HUGE_PAGE)?).ok()?;
        let mut start = mapping.as_ptr().align_offset(HUGE_PAGE);
        let pages = NewPages::of(&mapping[start..][..total]);
        let mapping = Arc::new(MmapRaw::from(mapping));
        let take = |len| match room(len)? {
            0 => Self::on_heap(len),
            room => {
                let range = start..start + len;
                start += room;
                Some(Self { memory: Memory::Shared(mapping.clone()), range })
            }
        };
        lens.into_iter().map(take).collect::<Option<_>>().zip(Some(pages))
    }

    fn on_heap(len: usize) -> Option<Self> {
        let bytes: Vec<u8> = bytemuck::allocation::try_zeroed_vec(len.checked_add(LINE)?).ok()?;
        let start = bytes.as_ptr().align_offset(LINE);
        Some(Self { memory: Memory::Heap(bytes), range: start..start + len })
    }
}

/// Nothing on the systems where arrays share no mapping.
fn page_size() -> Option<usize> {
    #[cfg(target_os = "linux")]
    // SAFETY: `sysconf` takes no pointer.
    return usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok();
    #[cfg(not(target_os = "linux"))]
    None
}

#[cfg(target_os = "linux")]
impl Drop for AlignedBytes {
    /// Gives this array's pages back, so that keeping one array does not keep a whole model.
    fn drop(&mut self) {
        use memmap2::{Advice::NoHugePage, UncheckedAdvice::DontNeed};
        if let Memory::Shared(mapping) = &self.memory {
            // Linux would otherwise fill the gaps again, to make huge pages of what is left.
            _ = mapping.advise(NoHugePage);
            let Range { start, end } = self.range;
            // SAFETY: no other value has bytes in the pages of this range, which is not read again.
            _ = unsafe { mapping.unchecked_advise_range(DontNeed, start, end - start) };
        }
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let Range { start, end } = self.range;
        match &self.memory {
            Memory::Heap(bytes) => &bytes[start..end],
            // SAFETY: the range is inside the mapping, which starts as zeros, and is this value's alone.
            Memory::Shared(all) => unsafe {
                slice::from_raw_parts(all.as_ptr().add(start), end - start)
            },
        }
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        let Range { start, end } = self.range;
        match &mut self.memory {
            Memory::Heap(bytes) => &mut bytes[start..end],
            // SAFETY: as in `deref`, and this value is borrowed exclusively.
            Memory::Shared(all) => unsafe {
                slice::from_raw_parts_mut(all.as_mut_ptr().add(start), end - start)
            },
        }
    }
}

impl std::fmt::Debug for AlignedBytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "AlignedBytes({})", self.len())
    }
}

#[test]
fn arrays_are_aligned_and_zeroed_and_outlive_their_neighbours() {
    const LONG: usize = 64 << 10;
    for longest in [HUGE_PAGE, 2 * HUGE_PAGE + 1] {
        let lens = [0, LONG + 1, 1, longest, LONG, LONG - 1, 3 * LONG + 65, 2 * LONG];
        let (mut all, _) = AlignedBytes::zeroed(&lens.map(|len| len as u64)).unwrap();
        for (bytes, len) in all.iter_mut().zip(lens) {
            assert!(bytes.as_ptr().addr().is_multiple_of(LINE) && **bytes == vec![0; len]);
            bytes.fill(len as u8 | 1);
        }
        while !all.is_empty() {
            all.remove(all.len() / 2);
            assert!(all.iter().all(|bytes| **bytes == vec![bytes.len() as u8 | 1; bytes.len()]));
        }
    }
    for lens in [&[u64::MAX][..], &[1 << 62], &[1 << 63, 1 << 63]] {
        assert!(AlignedBytes::zeroed(lens).is_err());
    }
}
