//! Tensors, whatever format they came from.
//!
//! A format describes where and how a tensor is stored, as a [`Data`]. All decoding of values
//! happens here, once, into *canonical bytes*: see [`Cursor::next_bytes`].

mod cursor;
mod decode;
mod dtype;
mod element;
mod origin;
pub(crate) mod pages;
mod region;
mod shape;
mod statistics;
mod storage;
mod strings;
mod view;

use alloc::{borrow::Cow, sync::Arc, vec::Vec};

pub use self::cursor::Cursor;
#[cfg(feature = "std")]
pub(crate) use self::decode::bands::{Bands, RegionSource};
pub(crate) use self::decode::convert as floats;
pub use self::decode::convert::Float;
#[cfg(feature = "std")]
pub(crate) use self::decode::ranged::{RangedBytes, Verdict};
pub(crate) use self::decode::reader::Reader;
pub(crate) use self::decode::route::{Assembly, PartReader};
pub(crate) use self::decode::sink::Sink;
pub(crate) use self::decode::sink::swap_words;
#[cfg(feature = "std")]
pub(crate) use self::decode::unpack::append_varints;
pub(crate) use self::decode::unpack::unpack_varints;
pub use self::dtype::DType;
pub use self::element::Element;
pub(crate) use self::origin::Origin;
pub(crate) use self::pages::NewPages;
pub(crate) use self::region::{Region, element_count};
pub(crate) use self::shape::{Dims, Shape};
pub(crate) use self::statistics::Summary;
pub use self::statistics::{NonFinite, Statistics};
#[cfg(feature = "std")]
pub(crate) use self::storage::coverage::covered;
#[cfg(feature = "std")]
pub(crate) use self::storage::packing::Packing;
pub(crate) use self::storage::repeated::{Count, Encoding, Repeated};
pub use self::storage::sparse::Sparse;
pub(crate) use self::storage::value_field::ValueField;
pub(crate) use self::storage::{ByteOrder, Data, Framing};
pub use self::storage::{Raw, Storage};
pub use self::strings::Strings;
pub use self::view::View;
use crate::base::error::{Error, Result, error};
use crate::base::limits::{Limit, Limits, exceeded};

/// A dtype, a shape, and values that still lie in the input.
///
/// | To get | Call | Cost |
/// | --- | --- | --- |
/// | the stored bytes, typed | [`view`](Self::view) | none; only for [`Storage::Contiguous`] |
/// | a plain slice | [`values`](Self::values) | none if aligned, else one new `Vec` |
/// | values in your buffer | [`copy_to`](Self::copy_to) | one pass |
/// | `f32` or `f64` from any real dtype | [`convert_to`](Self::convert_to) | one pass |
/// | a range, or chunks | [`cursor`](Self::cursor) | constant memory |
/// | strings | [`strings`](Self::strings) | none |
///
/// ```
/// // A TensorProto: float32, shape [2], and the values 1.0 and 2.0.
/// let bytes = b"\x08\x01\x12\x04\x12\x02\x08\x02\x22\x08\0\0\x80\x3f\0\0\0\x40";
/// let tensor = tensorwire::tf::decode_tensor(bytes)?;
/// assert_eq!(tensor.shape(), [2]);
/// assert_eq!(tensor.view::<f32>()?.iter().sum::<f32>(), 3.0);
/// assert!(tensor.view::<i32>().is_err());
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor<'a> {
    dtype: DType,
    shape: Shape,
    data: Data<'a>,
    origin: Origin<'a>,
    /// The value of [`Limit::Expansion`].
    max_expansion: u64,
}

impl<'a> Tensor<'a> {
    /// The caller has checked that the size of `data` suits the dtype and the shape.
    #[inline]
    pub(crate) fn new(
        dtype: DType,
        shape: Shape,
        data: Data<'a>,
        origin: Origin<'a>,
        limits: &Limits,
    ) -> Self {
        Self { dtype, shape, data, origin, max_expansion: limits.get(Limit::Expansion) }
    }

    /// A tensor over the caller's own little-endian elements, in row-major order.
    ///
    /// # Errors
    ///
    /// If the dtype has no fixed size, or `bytes` does not hold exactly the elements of `shape`.
    pub fn from_bytes(dtype: DType, bytes: &'a [u8], shape: &[u64]) -> Result<Self> {
        let size = dtype.size().ok_or_else(|| error!(Mismatch, "{dtype} has no fixed size"))?;
        let (shape, data) = (Shape::new(shape)?, Data::Raw(bytes, ByteOrder::Little));
        shape.check_size(dtype, 8 * size as u32, bytes.len() as u64)?;
        Ok(Self::new(dtype, shape, data, Origin::bare(bytes), &Limits::new()))
    }

    /// Runs the slow path of an inlined decoder.
    ///
    /// A plain call would be given the address of the caller's result. The fast path would then
    /// have to build its tensor there too, and copying it out again stalls on those fresh stores.
    #[inline(always)]
    pub(crate) fn out_of_line(decode: impl FnOnce() -> Result<Self>) -> Result<Self> {
        #[inline(never)]
        fn run<T>(decode: impl FnOnce() -> T, slot: &mut Option<T>) {
            *slot = Some(decode());
        }
        let mut slot = None;
        run(decode, &mut slot);
        slot.expect("`run` fills the slot")
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension. A scalar has none.
    #[inline]
    pub fn shape(&self) -> &[u64] {
        self.shape.dims()
    }

    /// The number of elements.
    ///
    /// A few bytes can declare any number, so put a bound on it before allocating from it.
    #[inline]
    pub fn len(&self) -> u64 {
        self.shape.len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Borrows the elements from the input, at any alignment. Never copies.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype, or the storage is not [`Storage::Contiguous`].
    #[inline]
    pub fn view<T: Element>(&self) -> Result<View<'a, T>> {
        match self.data {
            Data::Raw(bytes, ByteOrder::Little) if self.dtype.unquantized() == T::DTYPE => {
                Ok(View::new(bytes))
            }
            _ => Err(self.why_no_view(T::DTYPE)),
        }
    }

    /// All elements as a slice: borrowed if they already are one, else decoded into a `Vec`.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype, the values are damaged, or a fill or a sparse tensor would pass
    /// [`Limit::Expansion`].
    pub fn values<T: Element>(&self) -> Result<Cow<'a, [T]>> {
        self.check_element(T::DTYPE)?;
        if let Data::Raw(bytes, ByteOrder::Little) = self.data
            && let Some(slice) = View::new(bytes).as_slice()
        {
            return Ok(Cow::Borrowed(slice));
        }
        self.to_vec().map(Cow::Owned)
    }

    /// All elements in a new `Vec`. For large tensors it is quicker than copying those of
    /// [`values`](Self::values), because it asks Linux for huge pages.
    ///
    /// # Errors
    ///
    /// As [`values`](Self::values).
    #[inline]
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.check_element(T::DTYPE)?;
        let values = match self.data {
            Data::Raw(bytes, ByteOrder::Little) => Sink::collect(self.len(), |sink, count| {
                sink.extend(&bytes[sink.filled().len()..][..count * size_of::<T>()]);
                Ok(())
            }),
            _ => {
                self.check_expansion(self.expansion(), "expanding the values")?;
                Reader::new(self).and_then(|mut reader| {
                    Sink::collect(self.len(), |sink, count| reader.read(sink, count))
                })
            }
        };
        values.map_err(|e| self.locate(e))
    }

    /// Decodes all elements into `out`, whatever their storage.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype, `out` has another length than the tensor, or the values are
    /// damaged. In the last case `out` holds unspecified values.
    #[inline]
    pub fn copy_to<T: Element>(&self, out: &mut [T]) -> Result<()> {
        self.check_element(T::DTYPE)?;
        self.check_len(out.len())?;
        match self.data {
            Data::Raw(bytes, ByteOrder::Little) => View::new(bytes).copy_to(out),
            _ => Reader::new(self)?.fill(&mut Sink::over(out)),
        }
    }

    /// Converts all elements of any real dtype into `out`, rounding to nearest.
    ///
    /// # Errors
    ///
    /// If the dtype is not [real](DType::is_real), `out` has another length than the tensor, a
    /// value [overflows](Float), or the values are damaged.
    pub fn convert_to<F: Float>(&self, out: &mut [F]) -> Result<()> {
        self.check_len(out.len())?;
        self.cursor()?.convert(out).map(drop)
    }

    /// The stored bytes, if they are just the [canonical](Cursor::next_bytes) ones, and so can be
    /// handed to any array library.
    pub fn plain_bytes(&self) -> Option<&'a [u8]> {
        let bytes = self.raw().filter(|_| self.dtype.bits() >= Some(8))?.bytes();
        (self.dtype != DType::Bool || bytes.iter().fold(0, |all, byte| all | byte) <= 1)
            .then_some(bytes)
    }

    /// A cursor at the first element, for reading ranges or chunks.
    ///
    /// # Errors
    ///
    /// If string lengths or sparse indices are damaged.
    pub fn cursor(&self) -> Result<Cursor<'a>> {
        Cursor::new(self)
    }

    /// The elements of a string tensor, borrowed; or the serialized messages of a variant or
    /// resource tensor.
    ///
    /// # Errors
    ///
    /// If the dtype is another, or the lengths are damaged.
    pub fn strings(&self) -> Result<Strings<'a>> {
        match self.dtype.size() {
            None => Strings::new(self),
            Some(_) => Err(self.locate(wrong_type(self.dtype, DType::String))),
        }
    }

    /// The stored bytes, untyped, if the storage is [`Storage::Contiguous`].
    pub fn raw(&self) -> Option<Raw<'a>> {
        match self.data {
            Data::Raw(bytes, ByteOrder::Little) => Some(Raw::new(bytes, self.dtype.bits()?.max(8))),
            Data::Raw(bytes, ByteOrder::Bits) => Some(Raw::new(bytes, self.dtype.bits()?)),
            _ => None,
        }
    }

    /// The values and indices, if the storage is [`Storage::Sparse`].
    pub fn sparse(&self) -> Option<&Sparse<'a>> {
        match &self.data {
            Data::Sparse(sparse) => Some(sparse),
            _ => None,
        }
    }

    /// Builds a sparse tensor with the dense shape `shape`.
    ///
    /// `values` has the shape `[nnz]`. `indices` holds signed integers in any order: `[nnz]`
    /// row-major positions or `[nnz, rank]` coordinates. Of equal indices the last counts. All
    /// other elements are zero, or the empty string.
    pub(crate) fn from_sparse(values: Self, indices: Self, shape: &[u64]) -> Result<Self> {
        let tensor = Self::sparse_unchecked(values, indices, Shape::new(shape)?)?;
        tensor.check_structure()?;
        Ok(tensor)
    }

    /// As [`Self::from_sparse`], but leaves the indices unread.
    pub(crate) fn sparse_unchecked(values: Self, indices: Self, shape: Shape) -> Result<Self> {
        let (dtype, origin, max_expansion) = (values.dtype, values.origin, values.max_expansion);
        let sparse = Sparse::new(values, indices, &shape).map_err(|e| origin.locate(e))?;
        Ok(Self { dtype, shape, data: Data::Sparse(Arc::new(sparse)), origin, max_expansion })
    }

    /// Checks the stored bytes that describe other bytes: string lengths and sparse indices.
    pub(crate) fn check_structure(&self) -> Result<()> {
        match &self.data {
            Data::Framed(..) => Strings::new(self).map(drop),
            Data::Sparse(sparse) => sparse.is_sorted(&self.shape).map(drop),
            _ => Ok(()),
        }
    }

    /// Whether the strings share one run of bytes with their lengths.
    pub(crate) fn is_framed(&self) -> bool {
        matches!(self.data, Data::Framed(..))
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        self.origin.locate(error)
    }

    #[inline]
    fn check_element(&self, wanted: DType) -> Result<()> {
        check_element(self.dtype, wanted).map_err(|e| self.locate(e))
    }

    #[inline]
    fn check_len(&self, buffer: usize) -> Result<()> {
        check_len(self.len(), buffer).map_err(|e| self.locate(e))
    }

    fn check_expansion(&self, bytes: u64, what: &str) -> Result<()> {
        if bytes > self.max_expansion {
            return Err(self.locate(exceeded(Limit::Expansion, self.max_expansion, what)));
        }
        Ok(())
    }

    #[cold]
    fn why_no_view(&self, wanted: DType) -> Error {
        self.check_element(wanted).err().unwrap_or_else(|| {
            let why = self.storage().description();
            self.locate(error!(NotContiguous, "cannot view values that are {why}; copy them"))
        })
    }
}

debug_as!(Tensor<'_>, |it| dtype: it.dtype, shape: it.shape(), storage: it.storage());

#[inline]
pub(crate) fn check_element(stored: DType, wanted: DType) -> Result<()> {
    if stored.unquantized() == wanted { Ok(()) } else { Err(wrong_type(stored, wanted)) }
}

#[inline]
pub(crate) fn check_len(len: u64, buffer: usize) -> Result<()> {
    if len != buffer as u64 {
        return Err(error!(Mismatch, "the tensor has {len} elements, but the buffer has {buffer}"));
    }
    Ok(())
}

#[cold]
pub(crate) fn wrong_type(stored: DType, wanted: DType) -> Error {
    error!(Mismatch, "the tensor holds {stored}, not {wanted}")
}
