use core::ops::RangeBounds;
use core::{fmt, iter, slice};

use super::{Element, Sink};
use crate::base::error::Result;

/// Elements borrowed from the input, at any alignment.
///
/// Protobuf aligns nothing, so most weights in a real model cannot be a `&[f32]`. A view is the
/// next best thing, a `&[[u8; 4]]`: it reads as fast as a slice, and [`as_slice`](Self::as_slice)
/// gives a real one when the bytes allow it.
///
/// ```
/// # let bytes = b"\x08\x01\x12\x04\x12\x02\x08\x02\x22\x08\0\0\x80\x3f\0\0\0\x40";
/// let view = tensorwire::tf::decode_tensor(bytes)?.view::<f32>()?;
/// assert_eq!((view.len(), view.get(1)), (2, Some(2.0)));
/// assert_eq!(view.slice(1..).unwrap().iter().collect::<Vec<_>>(), [2.0]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T: Element> {
    items: &'a [T::Bytes],
}

impl<'a, T: Element> View<'a, T> {
    /// `bytes` holds a whole number of elements.
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { items: bytemuck::cast_slice(bytes) }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The element at a row-major position.
    #[inline]
    pub fn get(&self, index: usize) -> Option<T> {
        self.items.get(index).map(T::from_stored)
    }

    /// A view of a range of the elements, or `None` if it is out of bounds.
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Option<Self> {
        let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
        self.items.get(bounds).map(|items| Self { items })
    }

    /// The elements, by value, in row-major order.
    // An opaque type keeps the specialisations that make `zip` and `collect` fast on slices.
    #[inline]
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + iter::FusedIterator + Clone + use<'a, T>
    {
        self.items.iter().map(T::from_stored)
    }

    /// The stored bytes, little-endian.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        bytemuck::cast_slice(self.items)
    }

    /// The elements as a plain slice, if the bytes already are one: aligned, in the host's byte
    /// order, and for bools all 0 or 1. An empty view always is.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        if self.is_empty() {
            Some(&[])
        } else if cfg!(target_endian = "big") && size_of::<T>() > 1 {
            None
        } else {
            T::cast_slice(self.as_bytes())
        }
    }

    /// Copies the elements into `out`.
    ///
    /// # Errors
    ///
    /// If `out` has another length than the view.
    #[inline]
    pub fn copy_to(&self, out: &mut [T]) -> Result<()> {
        super::check_len(self.len() as u64, out.len())?;
        let mut sink = Sink::over(out);
        sink.extend(self.as_bytes());
        sink.finish();
        Ok(())
    }
}

impl<'a, T: Element> IntoIterator for View<'a, T> {
    type Item = T;
    type IntoIter = iter::Map<slice::Iter<'a, T::Bytes>, fn(&T::Bytes) -> T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.items.iter().map(T::from_stored)
    }
}

impl<'a, T: Element> IntoIterator for &View<'a, T> {
    type Item = T;
    type IntoIter = <View<'a, T> as IntoIterator>::IntoIter;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        (*self).into_iter()
    }
}

impl<T: Element> PartialEq for View<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Element> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}
