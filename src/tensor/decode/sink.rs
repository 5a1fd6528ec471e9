//! The cast from typed, possibly uninitialised memory to bytes that decoders append to.

#![allow(unsafe_code)]

use alloc::vec::Vec;
use core::{mem::MaybeUninit, ptr, slice};

use crate::base::error::{Result, error};
use crate::kernel;
use crate::kernel::{BadVarint, Lane, Progress};
use crate::tensor::pages::{HUGE_PAGE, NewPages};
use crate::tensor::{DType, Element};

/// A buffer that is filled with canonical bytes from the front.
///
/// Two invariants make the casts sound: `buffer[..filled]` is initialised, as is all of it if
/// `initialised` is set; and a sink only writes initialised bytes, which are 0 or 1 if `bools` is.
pub(crate) struct Sink<'b> {
    buffer: &'b mut [MaybeUninit<u8>],
    filled: usize,
    initialised: bool,
    bools: bool,
    /// The size of the words that [`Self::finish`] puts in the host's byte order.
    word: usize,
}

impl<'b> Sink<'b> {
    /// A sink over the caller's elements.
    #[inline]
    pub(crate) fn over<T: Element>(out: &'b mut [T]) -> Self {
        // SAFETY: `MaybeUninit<T>` has the layout of `T`. The sink leaves every element valid: it
        // writes only initialised bytes, of which any are valid for each `Element` but `bool`.
        let out = unsafe { &mut *(ptr::from_mut(out) as *mut [MaybeUninit<T>]) };
        Self { initialised: true, ..Self::uninit(out) }
    }

    /// A sink for the canonical bytes of `dtype`, which stay little-endian.
    pub(crate) fn bytes(out: &'b mut [u8], dtype: DType) -> Self {
        Self { bools: dtype == DType::Bool, ..Self::over(out) }
    }

    /// A sink over scratch memory.
    #[inline]
    pub(crate) fn uninit<T: Element>(out: &'b mut [MaybeUninit<T>]) -> Self {
        let len = size_of_val(out);
        // SAFETY: the same memory under the same borrow, as bytes, which need no alignment.
        let buffer = unsafe { slice::from_raw_parts_mut(out.as_mut_ptr().cast(), len) };
        Self {
            buffer,
            filled: 0,
            initialised: false,
            bools: T::DTYPE == DType::Bool,
            word: T::DTYPE.word_size(),
        }
    }

    /// A new vector of `len` elements, with no zeroing before it. `fill` is called at least once,
    /// and appends as many elements as it is told.
    #[inline]
    pub(crate) fn collect<T: Element>(
        len: u64,
        mut fill: impl FnMut(&mut Sink<'_>, usize) -> Result<()>,
    ) -> Result<Vec<T>> {
        let mut vec = Vec::new();
        let len = usize::try_from(len)
            .ok()
            .filter(|&len| vec.try_reserve_exact(len).is_ok())
            .ok_or_else(|| error!(OutOfMemory, "no memory for {len} elements of {}", T::DTYPE))?;
        let mut sink = Sink::uninit(&mut vec.spare_capacity_mut()[..len]);
        let (start, pages) = (sink.buffer.as_ptr(), NewPages::of(sink.buffer));
        loop {
            // Each step ends with the first element that reaches the end of a huge page.
            let to_boundary = HUGE_PAGE - (start.addr() + sink.filled) % HUGE_PAGE;
            let step = sink.room().min(to_boundary);
            pages.prepare(&sink.buffer[sink.filled..][..step]);
            fill(&mut sink, step.div_ceil(size_of::<T>()))?;
            if sink.room() == 0 {
                break;
            }
        }
        sink.finish();
        assert!(sink.buffer.as_ptr() == start && sink.filled == len * size_of::<T>());
        // SAFETY: the assertion shows that this sink initialised all `len` elements.
        unsafe { vec.set_len(len) };
        Ok(vec)
    }

    /// The bytes written so far.
    #[inline]
    pub(crate) fn filled(&self) -> &[u8] {
        // SAFETY: these bytes are initialised, by the first invariant.
        unsafe { slice::from_raw_parts(self.buffer.as_ptr().cast(), self.filled) }
    }

    /// How many more bytes fit.
    #[inline]
    pub(crate) fn room(&self) -> usize {
        self.buffer.len() - self.filled
    }

    /// The bytes written from `start` on, to be changed in place. Not for bools.
    pub(crate) fn written_since(&mut self, start: usize) -> &mut [u8] {
        assert!(!self.bools);
        let written = &mut self.buffer[start..self.filled];
        // SAFETY: these bytes are initialised, and any value is valid, as they are no bools.
        unsafe { slice::from_raw_parts_mut(written.as_mut_ptr().cast(), written.len()) }
    }

    #[cfg(feature = "std")]
    pub(crate) fn holds_bools(&self) -> bool {
        self.bools
    }

    /// Appends `len` bytes of no particular value, for the caller to overwrite. Not for bools.
    #[cfg(feature = "std")]
    pub(crate) fn claim(&mut self, len: usize) -> &mut [u8] {
        let start = self.filled;
        assert!(len <= self.room());
        if self.initialised {
            self.filled += len
        } else {
            self.zeros(len)
        }
        self.written_since(start)
    }

    #[inline]
    pub(crate) fn extend(&mut self, bytes: &[u8]) {
        let out = &mut self.buffer[self.filled..][..bytes.len()];
        if self.bools {
            out.iter_mut().zip(bytes).for_each(|(slot, &byte)| _ = slot.write(byte.min(1)));
        } else {
            // SAFETY: both slices have this length, and an exclusive borrow overlaps nothing.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), out.as_mut_ptr().cast(), out.len()) };
        }
        self.filled += bytes.len();
    }

    /// Appends values of `N` bytes while they fit, and returns how many.
    #[inline]
    pub(crate) fn extend_with<const N: usize>(
        &mut self,
        values: impl Iterator<Item = [u8; N]>,
    ) -> usize {
        let most = if self.bools { 1 } else { u8::MAX };
        assert!(!self.bools || N == 1);
        let mut count = 0;
        for (slot, value) in self.buffer[self.filled..].as_chunks_mut().0.iter_mut().zip(values) {
            *slot = value.map(|byte| MaybeUninit::new(if N == 1 { byte.min(most) } else { byte }));
            count += 1;
        }
        self.filled += count * N;
        count
    }

    pub(crate) fn zeros(&mut self, len: usize) {
        self.buffer[self.filled..][..len].fill(MaybeUninit::new(0));
        self.filled += len;
    }

    /// Appends `value`, `count` times.
    pub(crate) fn repeat(&mut self, value: &[u8], count: usize) {
        /// Doubling stops here, so that the source stays in the first-level cache.
        const BLOCK: usize = 16 << 10;
        let (start, end) = (self.filled, self.filled + value.len() * count);
        if count > 0 {
            self.extend(value);
        }
        while self.filled < end {
            let len = (self.filled - start).min(BLOCK).min(end - self.filled);
            self.buffer.copy_within(start..start + len, self.filled);
            self.filled += len;
        }
    }

    /// Decodes up to `count` varints from the front of `input`.
    #[inline]
    pub(crate) fn varints(
        &mut self,
        lane: Lane,
        input: &[u8],
        count: usize,
    ) -> Result<Progress, BadVarint> {
        assert!(!self.bools || lane == Lane::Bool);
        let out = &mut self.buffer[self.filled..][..count * lane.size()];
        let progress = kernel::decode_varints(lane, input, out)?;
        self.filled += progress.values * lane.size();
        Ok(progress)
    }

    /// Turns canonical bytes into elements of the type that the sink was made over.
    #[inline]
    pub(crate) fn finish(&mut self) {
        if cfg!(target_endian = "big") && self.word > 1 {
            let word = self.word;
            swap_words(self.written_since(0), word);
        }
    }
}

/// Reverses the bytes of each word.
pub(crate) fn swap_words(bytes: &mut [u8], word: usize) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|word| word.reverse());
    }
    match word {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        8 => swap::<8>(bytes),
        _ => {}
    }
}
