//! Part of an entry, and copying values into the caller's memory.

use std::fmt;
use std::ops::Range;

use super::{Stream, Weight};
use crate::base::error::{Error, Result, error};
use crate::catalog::Entry;
use crate::tensor::{Cursor, DType, Element, Float, Region, check_len};

/// A box in an [`Entry`] or a [`Weight`], not yet read: a range along each axis. See [`Entry::narrow`].
///
/// ```
/// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
/// let corner = model.find("fc1.weight")?.narrow(0, 8..10)?.narrow(1, 0..4)?;
/// let mut values = [tensorwire::half::bf16::ZERO; 8];
/// corner.convert_to(&mut values)?;
/// assert_eq!(corner.shape(), [2, 4]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone)]
pub struct Selection<'m> {
    pub(super) entry: Entry<'m>,
    /// Set if the region is of a weight that has to be computed from the entry.
    pub(super) weight: Option<Weight<'m>>,
    pub(super) region: Region,
}

/// A way to take values from a cursor until a buffer is full.
pub(super) type Fill<T> = fn(&mut Cursor<'_>, &mut [T]) -> Result<usize>;

/// All of the entry.
impl<'m> From<Entry<'m>> for Selection<'m> {
    fn from(entry: Entry<'m>) -> Self {
        Self { entry, weight: None, region: Region::whole(entry.shape()) }
    }
}

/// All of the weight.
impl<'m> From<Weight<'m>> for Selection<'m> {
    fn from(weight: Weight<'m>) -> Self {
        let (entry, region) = (weight.entry(), Region::whole(weight.shape()));
        let is_entry = weight.is_as_stored() && weight.shape() == entry.shape();
        Self { entry, weight: (!is_entry).then_some(weight), region }
    }
}

impl<'m> Entry<'m> {
    /// The part that has the indices in `range` along `axis`. Reads nothing.
    ///
    /// Reading it takes only its own bytes, and only the slices of a partitioned variable that it
    /// touches. The exceptions are varints, which are stepped over from their start; strings and
    /// sparse tensors, which are read whole; and a checksum that is asked for and has not passed.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is out of bounds or ends before it starts.
    pub fn narrow(&self, axis: usize, range: Range<u64>) -> Result<Selection<'m>> {
        Selection::from(*self).narrow(axis, range)
    }

    /// Reads all elements from the file into `out`, whatever their storage. Keeps nothing.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype or `out` has another length; otherwise as [`tensor`](Self::tensor).
    /// `out` may have been written to, since damage and checksums are noticed on the way.
    pub fn copy_to<T: Element>(&self, out: &mut [T]) -> Result<()> {
        Selection::from(*self).copy_to(out)
    }

    /// As [`copy_to`](Self::copy_to), but converts from any real dtype, rounding to nearest.
    ///
    /// # Errors
    ///
    /// As [`copy_to`](Self::copy_to), or if the dtype is not [real](DType::is_real).
    pub fn convert_to<F: Float>(&self, out: &mut [F]) -> Result<()> {
        Selection::from(*self).convert_to(out)
    }
}

impl<'m> Selection<'m> {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.weight.map_or(self.entry.dtype(), |weight| weight.dtype())
    }

    /// The size of each dimension. There are as many as the whole has.
    pub fn shape(&self) -> &[u64] {
        self.region.shape()
    }

    /// As [`Entry::narrow`]. The range counts from the start of this selection.
    ///
    /// # Errors
    ///
    /// As [`Entry::narrow`].
    pub fn narrow(&self, axis: usize, range: Range<u64>) -> Result<Self> {
        let shape = self.shape();
        let misfit = match shape.get(axis) {
            Some(&size) if range.start <= range.end && range.end <= size => {
                return Ok(Self { region: self.region.narrow(axis, range), ..*self });
            }
            Some(size) => {
                error!(Mismatch, "{range:?} is not inside axis {axis}, whose size is {size}")
            }
            None => error!(Mismatch, "the shape {shape:?} has no axis {axis}"),
        };
        Err(self.explain(misfit))
    }

    /// As [`Entry::copy_to`].
    ///
    /// # Errors
    ///
    /// As [`Entry::copy_to`].
    pub fn copy_to<T: Element>(&self, out: &mut [T]) -> Result<()> {
        self.fill(out, |cursor, out| cursor.read(out))
    }

    /// As [`Entry::convert_to`].
    ///
    /// # Errors
    ///
    /// As [`Entry::convert_to`].
    pub fn convert_to<F: Float>(&self, out: &mut [F]) -> Result<()> {
        self.fill(out, |cursor, out| cursor.convert(out))
    }

    /// As [`Entry::stream`].
    ///
    /// # Errors
    ///
    /// As [`Entry::stream`].
    pub fn stream(&self) -> Result<Stream<'m>> {
        Stream::new(self.clone(), self.entry.catalog.checksums)
    }

    fn fill<T>(&self, out: &mut [T], read: Fill<T>) -> Result<()> {
        check_len(self.region.len(), out.len()).map_err(|e| self.explain(e))?;
        read(&mut self.stream()?.cursor()?, out).map(drop)
    }

    /// A damaged entry may have no valid dtype or shape, so its damage is the better reason.
    #[cold]
    pub(super) fn explain(&self, misfit: Error) -> Error {
        self.entry.layout().err().unwrap_or_else(|| self.entry.locate(misfit))
    }
}

impl fmt::Debug for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("entry", &self.entry)
            .field("ranges", &self.region)
            .finish()
    }
}
