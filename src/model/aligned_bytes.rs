//! The memory of new arrays.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;
use std::{ptr, slice};

use memmap2::{MmapMut, MmapRaw};

use crate::base::error::Result;
use crate::io::no_memory;
use crate::tensor::NewPages;
use crate::tensor::pages::HUGE_PAGE;

/// A cache line, and what JAX needs in order to share an array.
const LINE: usize = 64;
/// The largest size that small pages have on any system. A shorter array is taken from the heap.
const PAGE: usize = 64 << 10;

/// Bytes that start on a multiple of 64.
pub struct AlignedBytes {
    memory: Memory,
    range: Range<usize>,
}

enum Memory {
    Heap(Vec<u8>),
    /// One mapping for the arrays of a load, so that they share huge pages. Their ranges do not
    /// overlap. `malloc` could also give memory that was used before, and would zero it on one thread.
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
        let mut long = lens.iter().filter(|&&len| len >= PAGE);
        let total =
            long.try_fold(0, |sum, len| len.checked_next_multiple_of(LINE)?.checked_add(sum))?;
        if total < 2 * HUGE_PAGE {
            return lens
                .into_iter()
                .map(Self::on_heap)
                .collect::<Option<_>>()
                .zip(Some(NewPages::default()));
        }
        let mapping =
            Arc::new(MmapRaw::from(MmapMut::map_anon(total.checked_add(HUGE_PAGE)?).ok()?));
        let mut next = mapping.as_ptr().align_offset(HUGE_PAGE);
        let pages =
            NewPages::of(ptr::slice_from_raw_parts(mapping.as_ptr().wrapping_add(next), total));
        let take = |len| {
            if len < PAGE {
                return Self::on_heap(len);
            }
            let range = next..next + len;
            next = range.end.next_multiple_of(LINE);
            Some(Self { memory: Memory::Shared(mapping.clone()), range })
        };
        lens.into_iter().map(take).collect::<Option<_>>().zip(Some(pages))
    }

    fn on_heap(len: usize) -> Option<Self> {
        let bytes: Vec<u8> = bytemuck::allocation::try_zeroed_vec(len + LINE).ok()?;
        let start = bytes.as_ptr().align_offset(LINE);
        Some(Self { memory: Memory::Heap(bytes), range: start..start + len })
    }
}

impl Drop for AlignedBytes {
    /// Gives this array's own pages back, so that keeping one array does not keep a whole model.
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Memory::Shared(mapping) = &self.memory {
            let base = mapping.as_ptr().addr();
            let start = (base + self.range.start).next_multiple_of(PAGE) - base;
            let len = ((base + self.range.end) / PAGE * PAGE - base).saturating_sub(start);
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: these are whole pages inside this value's range, which is not read again.
            _ = unsafe { mapping.unchecked_advise_range(advice, start, len) };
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
    for longest in [HUGE_PAGE, 2 * HUGE_PAGE + 1] {
        let lens = [0, PAGE + 1, 1, longest, PAGE, PAGE - 1, 3 * PAGE + 65, 2 * PAGE];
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
