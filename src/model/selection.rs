//! The one handle through which an entry, a weight, or a part of either is read.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::{Stream, Weight};
use crate::base::error::{Error, Result, error};
use crate::base::text::{self, Name};
use crate::catalog::{Entry, Layout};
use crate::tensor::{Cursor, DType, Element, Float, Region, check_len, element_count};

/// An [`Entry`] or a [`Weight`], or a range along each axis of one, not yet read.
///
/// Both convert into it, and have its ways of reading as shorthands. It displays, safely, as its
/// name and scope.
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
    weight: Option<Weight<'m>>,
    /// `None` for the whole.
    part: Option<Box<Region>>,
}

/// A way to take values from a cursor until a buffer is full.
pub(super) type Fill<T> = fn(&mut Cursor<'_>, &mut [T]) -> Result<usize>;

impl<'m> From<Entry<'m>> for Selection<'m> {
    fn from(entry: Entry<'m>) -> Self {
        Self { entry, weight: None, part: None }
    }
}

impl<'m> From<Weight<'m>> for Selection<'m> {
    fn from(weight: Weight<'m>) -> Self {
        Self { entry: weight.entry(), weight: Some(weight), part: None }
    }
}

impl<'m> From<&Selection<'m>> for Selection<'m> {
    fn from(selection: &Self) -> Self {
        selection.clone()
    }
}

impl<'m> Selection<'m> {
    /// The entry that stores the values.
    pub fn entry(&self) -> Entry<'m> {
        self.entry
    }

    /// The weight that it is of, unless it is of a plain entry.
    pub fn weight(&self) -> Option<Weight<'m>> {
        self.weight
    }

    /// The name of the weight, or else of the entry.
    pub fn name(&self) -> &'m str {
        self.weight.map_or(self.entry.name(), |weight| weight.name())
    }

    /// As [`Entry::name_bytes`].
    pub(crate) fn name_bytes(&self) -> &'m [u8] {
        self.weight.map_or(self.entry.name_bytes(), |weight| weight.name().as_bytes())
    }

    /// The name without the suffix that every variable of a TF2 checkpoint has.
    pub fn short_name(&self) -> &'m str {
        if self.name() == self.entry.name() { self.entry.short_name() } else { self.name() }
    }

    /// As [`Entry::human_name`]. A weight has no other name.
    pub fn human_name(&self) -> Option<&'m str> {
        self.weight.map_or_else(|| self.entry.human_name(), |_| None)
    }

    /// The first [`text::LONGEST`] bytes of [`Entry::scope`]. A file stores a scope once, however
    /// many tensors lie in it, so handling all of it for each would take quadratic time.
    ///
    /// A weight has none, since its name is unique.
    pub fn scope(&self) -> &'m str {
        self.weight.map_or(text::prefix(self.entry.scope(), text::LONGEST), |_| "")
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.weight.map_or(self.entry.dtype(), |weight| weight.dtype())
    }

    /// The size of each dimension. There are as many as the whole has.
    pub fn shape(&self) -> &[u64] {
        self.part.as_ref().map_or(self.whole_shape(), |part| part.shape())
    }

    /// The shape of the whole entry or weight.
    pub(crate) fn whole_shape(&self) -> &'m [u64] {
        self.weight.map_or(self.entry.shape(), |weight| weight.shape())
    }

    /// As [`Entry::len`].
    pub fn len(&self) -> u64 {
        element_count(self.shape())
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of all elements, packed; or those of the whole as stored, if elements vary in size.
    pub fn bytes(&self) -> u64 {
        match self.dtype().bits() {
            Some(bits) => (u128::from(self.len()) * u128::from(bits))
                .div_ceil(8)
                .try_into()
                .unwrap_or(u64::MAX),
            None => self.layout().map_or(0, |layout| layout.stored_bytes()),
        }
    }

    /// Whether the values are those of the [`entry`](Self::entry), in its order.
    pub fn is_as_stored(&self) -> bool {
        self.weight.is_none_or(|weight| weight.is_as_stored())
    }

    /// The [layout](Entry::layout) of the entry, once a weight's scales and zero points are found.
    ///
    /// # Errors
    ///
    /// As [`Entry::layout`], for any of those.
    pub fn layout(&self) -> Result<Layout<'m>> {
        self.entries().skip(1).try_for_each(|other| other.layout().map(drop))?;
        self.entry.layout()
    }

    /// The part that has the indices in `range` along `axis`, counted from the start of this one.
    ///
    /// Reading it takes only its own bytes, and only the slices of a partitioned variable that it
    /// touches. The exceptions are varints, which are stepped over from their start; strings and
    /// sparse tensors, which are read whole; and a checksum that has not passed yet.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is out of bounds or ends before it starts.
    pub fn narrow(&self, axis: usize, range: Range<u64>) -> Result<Self> {
        let shape = self.shape();
        let misfit = match shape.get(axis) {
            Some(&size) if range.start <= range.end && range.end <= size => {
                return Ok(self.narrow_unchecked(axis, range));
            }
            Some(size) => {
                error!(Mismatch, "{range:?} is not inside axis {axis}, whose size is {size}")
            }
            None => error!(Mismatch, "the shape {shape:?} has no axis {axis}"),
        };
        Err(self.explain(misfit))
    }

    /// As [`narrow`](Self::narrow), whose errors it has, with a range for each of the first axes.
    pub fn slice(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<Self> {
        (0..).zip(ranges).try_fold(self.clone(), |part, (axis, range)| part.narrow(axis, range))
    }

    /// Part `number` of `count` along `axis`, as `numpy.array_split` cuts them. A tensor that has
    /// no such axis is whole in each.
    ///
    /// # Errors
    ///
    /// If `number` is not below `count`.
    pub fn shard(&self, axis: usize, number: u64, count: u64) -> Result<Self> {
        if number >= count {
            return Err(error!(Mismatch, "there is no shard {number} of {count}"));
        }
        let Some(&size) = self.shape().get(axis) else { return Ok(self.clone()) };
        let start = |number: u64| size / count * number + number.min(size % count);
        self.narrow(axis, start(number)..start(number + 1))
    }

    /// Reads all elements from the file into `out`, whatever their storage. Keeps nothing.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype or `out` has another length; otherwise as [`Entry::tensor`].
    /// `out` may have been written to, since damage and checksums are noticed on the way.
    pub fn copy_to<T: Element>(&self, out: &mut [T]) -> Result<()> {
        self.fill(out, |cursor, out| cursor.read(out))
    }

    /// As [`copy_to`](Self::copy_to), but converts from any real dtype, rounding to nearest.
    ///
    /// # Errors
    ///
    /// As [`copy_to`](Self::copy_to), or if the dtype is not [real](DType::is_real), or a value
    /// [overflows](Float). [`Load::allow_loss`](crate::Load::allow_loss) accepts that.
    pub fn convert_to<F: Float>(&self, out: &mut [F]) -> Result<()> {
        self.fill(out, |cursor, out| cursor.convert(out))
    }

    fn fill<T>(&self, out: &mut [T], read: Fill<T>) -> Result<()> {
        check_len(self.len(), out.len()).map_err(|e| self.explain(e))?;
        read(&mut Stream::checking_on_the_way(self)?.cursor()?, out).map(drop)
    }

    pub(super) fn narrow_unchecked(&self, axis: usize, range: Range<u64>) -> Self {
        let region = self.region().narrow(axis, range);
        Self { part: (region.shape() != self.whole_shape()).then(|| region.into()), ..*self }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.part.is_none()
    }

    pub(super) fn region(&self) -> Cow<'_, Region> {
        self.part.as_deref().map_or_else(|| Cow::Owned(Region::whole(self.shape())), Cow::Borrowed)
    }

    /// The weight, if it has to be computed from the entry.
    pub(super) fn computed(&self) -> Option<Weight<'m>> {
        self.weight.filter(|weight| !weight.is_as_stored() || weight.shape() != self.entry.shape())
    }

    /// The entry, and then any scales and zero points.
    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'m>> + use<'m> {
        let others = self.weight.into_iter().flat_map(|weight| weight.entries().skip(1));
        [self.entry].into_iter().chain(others)
    }

    /// A damaged entry may have no valid dtype or shape, so its damage is the better reason.
    #[cold]
    pub(super) fn explain(&self, misfit: Error) -> Error {
        self.entry.layout().err().unwrap_or_else(|| self.entry.locate(misfit))
    }
}

impl fmt::Display for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope() {
            "" => Name(self.name()).fmt(f),
            scope => write!(f, "{} (in {})", Name(self.name()), Name(scope)),
        }
    }
}

debug_as!(Selection<'_>, |it| name: it.name(), region: it.region());

/// Serializes as its `name`, `scope`, `dtype`, `shape` and `human_name`.
#[cfg(feature = "jobs")]
impl serde::Serialize for Selection<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = out.serialize_struct("Selection", 5)?;
        fields.serialize_field("name", self.name())?;
        fields.serialize_field("scope", self.scope())?;
        fields.serialize_field("dtype", self.dtype().name())?;
        fields.serialize_field("shape", self.shape())?;
        fields.serialize_field("human_name", &self.human_name())?;
        fields.end()
    }
}
