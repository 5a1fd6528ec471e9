//! The index's growable arrays.

use alloc::vec::Vec;
use core::ops::{Deref, Range};

#[cfg(target_os = "linux")]
use super::huge;
use super::{Budget, Span};
use crate::error::Result;

/// Like a `Vec`, but charged to a [`Budget`].
pub(super) enum Table<T> {
    Small(Vec<T>),
    #[cfg(target_os = "linux")]
    Large(huge::Array<T>),
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::Small(Vec::new())
    }
}

impl<T: Copy> Table<T> {
    #[inline(always)]
    pub(super) fn extend(&mut self, items: &[T], budget: &mut Budget) -> Result<Span> {
        let start = self.len();
        match self {
            Self::Small(vec) if items.len() <= vec.capacity() - start => {
                vec.extend_from_slice(items)
            }
            #[cfg(target_os = "linux")]
            Self::Large(array) if items.len() <= array.capacity() - start => array.extend(items),
            _ => self.grow_and_extend(items, budget)?,
        }
        Ok(Span::new(start..start + items.len()))
    }

    /// Writes each field of `item` in place. A copy of the whole would wait for them to be stored.
    #[inline(always)]
    pub(super) fn push(&mut self, item: T, budget: &mut Budget) -> Result<()> {
        match self {
            Self::Small(vec) if vec.len() < vec.capacity() => vec.push(item),
            #[cfg(target_os = "linux")]
            Self::Large(array) if array.has_room() => array.push(item),
            _ => self.grow_and_extend(&[item], budget)?,
        }
        Ok(())
    }

    #[cold]
    fn grow_and_extend(&mut self, items: &[T], budget: &mut Budget) -> Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Small(vec) if size_of_val(&vec[..]) >= huge::WORTHWHILE && budget.is_ample() => {
                let mut array = huge::Array::new(budget)?;
                array.reserve(vec.len() + items.len(), budget)?;
                array.extend(vec);
                array.extend(items);
                *self = Self::Large(array);
                Ok(())
            }
            Self::Small(vec) => budget.extend(vec, items),
            #[cfg(target_os = "linux")]
            Self::Large(array) => array.reserve(items.len(), budget).map(|()| array.extend(items)),
        }
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Small(vec) => vec,
            #[cfg(target_os = "linux")]
            Self::Large(array) => array.as_slice(),
        }
    }
}

/// A table of valid UTF-8.
#[derive(Default)]
pub(super) struct Text(Table<u8>);

impl Text {
    /// Appends pieces of text. Bytes that are not UTF-8 become U+FFFD.
    #[inline(always)]
    pub(super) fn push(&mut self, pieces: &[&[u8]], budget: &mut Budget) -> Result<Span> {
        let start = self.0.len();
        for piece in pieces {
            if piece.is_ascii() {
                self.0.extend(piece, budget)?;
            } else {
                self.push_lossy(piece, budget)?;
            }
        }
        Ok(Span::new(start..self.0.len()))
    }

    #[cold]
    fn push_lossy(&mut self, bytes: &[u8], budget: &mut Budget) -> Result<()> {
        for chunk in bytes.utf8_chunks() {
            self.0.extend(chunk.valid().as_bytes(), budget)?;
            if !chunk.invalid().is_empty() {
                self.0.extend("\u{fffd}".as_bytes(), budget)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn get(&self, range: Range<usize>) -> &str {
        // SAFETY: `push` appends only whole pieces of valid UTF-8.
        #[expect(unsafe_code)]
        let text = unsafe { str::from_utf8_unchecked(&self.0) };
        &text[range]
    }
}
