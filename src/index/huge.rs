//! A growable array in a mapping of huge pages.
//!
//! Faulting in 4 KiB pages would take most of the time of opening 100,000 tensors, and a `Vec`
//! cannot avoid that: it starts in the middle of a huge page.

#![allow(unsafe_code)]

use core::{marker::PhantomData, ptr, slice};

use memmap2::{Advice, MmapMut, RemapOptions};

use super::budget::{Budget, out_of_memory};
use crate::error::Result;

const PAGE: usize = 2 << 20;
/// Small pages for this many bytes cost more time than a huge one.
pub(super) const WORTHWHILE: usize = 128 << 10;

/// The mapping starts with `len` initialised items.
pub(super) struct Array<T> {
    mapping: MmapMut,
    len: usize,
    items: PhantomData<T>,
}

impl<T> Array<T> {
    pub(super) fn new(budget: &mut Budget) -> Result<Self> {
        budget.spend(PAGE)?;
        let mapping = MmapMut::map_anon(PAGE).map_err(|_| out_of_memory())?;
        // Where huge pages are turned off, small ones do.
        _ = mapping.advise(Advice::HugePage);
        Ok(Self { mapping, len: 0, items: PhantomData })
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.mapping.len() / size_of::<T>()
    }

    pub(super) fn reserve(&mut self, more: usize, budget: &mut Budget) -> Result<()> {
        if more <= self.capacity() - self.len {
            return Ok(());
        }
        let capacity = budget.grow::<T>(self.capacity(), self.len + more)?;
        let (bytes, options) = (capacity * size_of::<T>(), RemapOptions::new().may_move(true));
        let rounded = bytes.next_multiple_of(PAGE).min(u32::MAX as usize).max(bytes);
        budget.spend(rounded - bytes)?;
        // SAFETY: the mapping is anonymous, so it has no file whose end it could pass.
        unsafe { self.mapping.remap(rounded, options) }.map_err(|_| out_of_memory())
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, items: &[T])
    where
        T: Copy,
    {
        let room = &mut self.mapping[self.len * size_of::<T>()..][..size_of_val(items)];
        // SAFETY: `room` is as long as `items`, overlaps nothing, and is aligned as pages are.
        unsafe { ptr::copy_nonoverlapping(items.as_ptr(), room.as_mut_ptr().cast(), items.len()) };
        self.len += items.len();
    }

    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        (self.len + 1) * size_of::<T>() <= self.mapping.len()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, item: T) {
        assert!(self.has_room());
        // SAFETY: the slot lies inside the mapping, which is aligned as pages are.
        unsafe { self.mapping.as_mut_ptr().cast::<T>().add(self.len).write(item) };
        self.len += 1;
    }

    #[inline]
    pub(super) fn as_slice(&self) -> &[T] {
        // SAFETY: `len` items have been written from the start, which is page-aligned.
        unsafe { slice::from_raw_parts(self.mapping.as_ptr().cast(), self.len) }
    }
}
