use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

use crate::base::error::Result;
use crate::io::no_memory;

/// A cache line, and what JAX needs in order to share an array.
const LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Bytes that start on a multiple of 64.
pub struct AlignedBytes {
    memory: Memory,
    range: Range<usize>,
}

enum Memory {
    Heap(Vec<u8>),
    /// They start on a huge page, so that only their end takes small ones. `malloc` could also
    /// give memory that was used before, and would zero it on one thread.
    Pages(MmapMut),
}

impl AlignedBytes {
    pub(crate) fn zeroed(len: u64) -> Result<Self> {
        let allocate = |len: usize| {
            let alignment = if len < 2 * HUGE_PAGE { LINE } else { HUGE_PAGE };
            let room = len.checked_add(alignment)?;
            let memory = match alignment {
                LINE => Memory::Heap(bytemuck::allocation::try_zeroed_vec(room).ok()?),
                _ => Memory::Pages(MmapMut::map_anon(room).ok()?),
            };
            let whole = Self { memory, range: 0..room };
            let start = whole.as_ptr().align_offset(alignment);
            Some(Self { range: start..start + len, ..whole })
        };
        usize::try_from(len).ok().and_then(allocate).ok_or_else(|| no_memory(len))
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.memory {
            Memory::Heap(bytes) => &bytes[self.range.clone()],
            Memory::Pages(bytes) => &bytes[self.range.clone()],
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
        match &mut self.memory {
            Memory::Heap(bytes) => &mut bytes[self.range.clone()],
            Memory::Pages(bytes) => &mut bytes[self.range.clone()],
        }
    }
}

impl std::fmt::Debug for AlignedBytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "AlignedBytes({})", self.len())
    }
}

#[test]
fn any_size_is_aligned_and_zeroed_or_refused() {
    for len in [0, 1, 2 * HUGE_PAGE - 1, 2 * HUGE_PAGE + 1] {
        let bytes = AlignedBytes::zeroed(len as u64).unwrap();
        assert!(bytes.as_ptr().addr().is_multiple_of(LINE) && *bytes == vec![0; len]);
    }
    assert!(AlignedBytes::zeroed(u64::MAX).is_err() && AlignedBytes::zeroed(1 << 62).is_err());
}
