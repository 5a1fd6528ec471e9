//! The one place where stored numbers of any form become canonical bytes.

use alloc::{boxed::Box, vec::Vec};

#[cfg(feature = "std")]
use super::bands::Bands;
use super::bits::Unpacker;
use super::numbers::Numbers;
#[cfg(feature = "std")]
use super::ranged::RangedBytes;
#[cfg(feature = "std")]
use super::ranged_varints::RangedVarints;
use super::route::{Assembly, PartReader, Step};
use super::sink::swap_words;
use crate::base::error::{Error, Result, error};
#[cfg(feature = "std")]
use crate::tensor::Packing;
use crate::tensor::{ByteOrder, Count, DType, Data, Origin, Sink, Tensor};

/// A forward reader over a tensor of fixed-size elements.
pub(crate) struct Reader<'a> {
    input: NumberInput<'a>,
    dtype: DType,
    size: usize,
    remaining: u64,
    origin: Origin<'a>,
}

enum NumberInput<'a> {
    Raw(&'a [u8], ByteOrder),
    /// Canonical bytes, and how many have been read.
    Owned(Vec<u8>, usize),
    Numbers(Numbers<'a>),
    Bits(Box<Unpacker<'a>>),
    Assembly(Box<Assembly<'a, Reader<'a>>>),
    #[cfg(feature = "std")]
    RangedRaw(Box<RangedBytes<'a>>, ByteOrder),
    #[cfg(feature = "std")]
    RangedVarints(Box<RangedVarints<'a>>),
    #[cfg(feature = "std")]
    Bands(Box<Bands<'a>>),
}

impl<'a> NumberInput<'a> {
    /// `len` elements of `bits` each, from a stream of bytes.
    fn unpacking(input: Self, bits: u32, len: u64, origin: Origin<'a>) -> Self {
        let remaining = (u128::from(len) * u128::from(bits)).div_ceil(8) as u64;
        let bytes = Reader { input, dtype: DType::U8, size: 1, remaining, origin };
        Self::Bits(Box::new(Unpacker::new(bytes, bits)))
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn new(tensor: &Tensor<'a>) -> Result<Self> {
        let &Tensor { dtype, origin, .. } = tensor;
        let (Some(size), Some(bits)) = (dtype.size(), dtype.bits()) else {
            return Err(origin.locate(no_numbers(dtype)));
        };
        let unpack = |bytes| NumberInput::unpacking(bytes, bits, tensor.len(), origin);
        let assembled = || Assembly::new(tensor).map(|parts| NumberInput::Assembly(parts.into()));
        let input = match &tensor.data {
            Data::Raw(bytes, ByteOrder::Bits) => unpack(NumberInput::Raw(bytes, ByteOrder::Little)),
            Data::Raw(bytes, order) => NumberInput::Raw(bytes, *order),
            Data::Repeated(field) if field.count == Count::ExactBytes => {
                unpack(NumberInput::Numbers(Numbers::new(field, DType::U8, size)))
            }
            Data::Repeated(field) => NumberInput::Numbers(Numbers::new(field, dtype, size)),
            Data::Framed(..) | Data::Sparse(_) | Data::Sliced(_) => assembled()?,
        };
        Ok(Self { input, dtype, size, remaining: tensor.len(), origin })
    }

    /// A reader over `len` elements, at least one, that are read from a source as they are needed.
    #[cfg(feature = "std")]
    pub(crate) fn ranged(
        bytes: RangedBytes<'a>,
        packing: Packing,
        dtype: DType,
        len: u64,
        origin: Origin<'a>,
    ) -> Result<Self> {
        let (size, bits) = dtype.size().zip(dtype.bits()).ok_or_else(|| no_numbers(dtype))?;
        let unpack = |bytes| NumberInput::unpacking(bytes, bits, len, origin);
        let raw = |bytes, order| NumberInput::RangedRaw(Box::new(bytes), order);
        let varints = |bytes, dtype, count| {
            NumberInput::RangedVarints(Box::new(RangedVarints::new(bytes, dtype, count)))
        };
        let input = match packing {
            Packing::Elements(ByteOrder::Bits) => unpack(raw(bytes, ByteOrder::Little)),
            Packing::Elements(order) => raw(bytes, order),
            Packing::Varints(count @ Count::ExactBytes) => unpack(varints(bytes, DType::U8, count)),
            Packing::Varints(count) => varints(bytes, dtype, count),
        };
        Ok(Self { input, dtype, size, remaining: len, origin })
    }

    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    /// A reader over a region of a tensor that is computed from others.
    #[cfg(feature = "std")]
    pub(crate) fn computed(bands: Bands<'a>, dtype: DType, origin: Origin<'a>) -> Self {
        let (size, remaining) = bands.dimensions();
        Self { input: NumberInput::Bands(Box::new(bands)), dtype, size, remaining, origin }
    }

    pub(crate) fn remaining(&self) -> u64 {
        self.remaining
    }

    /// Reads until the sink is full or the tensor ends, and puts it in the host's byte order.
    #[inline]
    pub(crate) fn fill(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        self.read(sink, self.up_to(sink.room() / self.size))?;
        sink.finish();
        Ok(())
    }

    /// Appends the canonical bytes of `count` elements, which must remain.
    pub(crate) fn read(&mut self, sink: &mut Sink<'_>, count: usize) -> Result<()> {
        let (start, len) = (sink.filled().len(), count * self.size);
        let read = match &mut self.input {
            NumberInput::Raw(rest, order) => {
                sink.extend(&rest[..len]);
                *rest = &rest[len..];
                if *order == ByteOrder::Big {
                    swap_words(sink.written_since(start), self.dtype.word_size());
                }
                Ok(())
            }
            NumberInput::Owned(bytes, at) => {
                sink.extend(&bytes[*at..][..len]);
                *at += len;
                Ok(())
            }
            NumberInput::Numbers(numbers) => numbers.read(sink, count),
            NumberInput::Bits(unpacker) => unpacker.read(sink, count),
            NumberInput::Assembly(assembly) => assembly.walk(count as u64, |step| match step {
                Step::Zeros(count) => {
                    sink.zeros(count as usize * self.size);
                    Ok(())
                }
                Step::Stored(part, count) => part.read(sink, count as usize),
            }),
            #[cfg(feature = "std")]
            NumberInput::RangedRaw(bytes, order) => bytes.read(sink, len).inspect(|()| {
                if *order == ByteOrder::Big {
                    swap_words(sink.written_since(start), self.dtype.word_size());
                }
            }),
            #[cfg(feature = "std")]
            NumberInput::RangedVarints(varints) => varints.read(sink, count),
            #[cfg(feature = "std")]
            NumberInput::Bands(bands) => bands.read(sink, count),
        };
        if let Some(bits @ ..8) = self.dtype.bits() {
            // TensorFlow leaves the high bits as they came.
            sink.written_since(start).iter_mut().for_each(|byte| *byte &= (1 << bits) - 1);
        }
        self.advance(read, count as u64)
    }

    /// Steps over `count` elements, which must remain.
    pub(crate) fn skip(&mut self, count: u64) -> Result<()> {
        let skipped = match &mut self.input {
            NumberInput::Raw(rest, _) => {
                *rest = &rest[count as usize * self.size..];
                Ok(())
            }
            NumberInput::Owned(_, at) => {
                *at += count as usize * self.size;
                Ok(())
            }
            NumberInput::Numbers(numbers) => numbers.skip(count),
            NumberInput::Bits(unpacker) => unpacker.skip(count),
            NumberInput::Assembly(assembly) => assembly.walk(count, |step| match step {
                Step::Zeros(_) => Ok(()),
                Step::Stored(part, count) => part.skip(count),
            }),
            #[cfg(feature = "std")]
            NumberInput::RangedRaw(bytes, _) => {
                bytes.skip(count * self.size as u64);
                Ok(())
            }
            #[cfg(feature = "std")]
            NumberInput::RangedVarints(varints) => varints.skip(count),
            #[cfg(feature = "std")]
            NumberInput::Bands(bands) => {
                bands.skip(count);
                Ok(())
            }
        };
        self.advance(skipped, count)
    }

    /// The canonical bytes of up to `most` elements, if they can be borrowed from the input.
    #[inline]
    pub(crate) fn borrow(&mut self, most: usize) -> Result<Option<&'a [u8]>> {
        let count = self.up_to(most);
        let is_canonical = self.dtype != DType::Bool && self.dtype.bits() >= Some(8);
        let borrowed = match &mut self.input {
            NumberInput::Raw(rest, ByteOrder::Little) if is_canonical => {
                rest.split_off(..count * self.size)
            }
            #[cfg(feature = "std")]
            NumberInput::RangedRaw(bytes, ByteOrder::Little) if is_canonical => {
                bytes.borrow(count * self.size).map_err(|e| self.origin.locate(e))?
            }
            _ => None,
        };
        borrowed.map(|bytes| self.advance(Ok(()), count as u64).map(|()| bytes)).transpose()
    }

    /// The canonical bytes of the next few elements, borrowed or else decoded into `buffer`.
    pub(crate) fn next_chunk<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        if let Some(bytes) = self.borrow(BORROWED_CHUNK / self.size)? {
            return Ok(bytes);
        }
        let count = self.up_to(self.chunk_len() / self.size);
        buffer.resize(count * self.size, 0);
        self.read(&mut Sink::bytes(buffer, self.dtype), count)?;
        Ok(buffer)
    }

    /// Whether all remaining elements are known to be equal.
    pub(crate) fn is_filling(&self) -> bool {
        #[cfg(feature = "std")]
        if let NumberInput::RangedVarints(varints) = &self.input {
            return varints.is_filling();
        }
        matches!(&self.input, NumberInput::Numbers(numbers) if numbers.is_filling())
    }

    /// Raw bytes go from their source straight into a chunk, so one of those may be longer.
    fn chunk_len(&self) -> usize {
        #[cfg(feature = "std")]
        if let NumberInput::RangedRaw(..) = self.input {
            return BORROWED_CHUNK;
        }
        DECODED_CHUNK
    }

    #[inline]
    pub(crate) fn up_to(&self, most: usize) -> usize {
        self.remaining.min(most as u64) as usize
    }

    fn advance(&mut self, mut outcome: Result<()>, count: u64) -> Result<()> {
        self.remaining -= count;
        if self.remaining == 0 && outcome.is_ok() {
            outcome = self.finish();
        }
        outcome.map_err(|e| self.origin.locate(e))
    }

    /// Checks what can only be checked after the last element.
    fn finish(&mut self) -> Result<()> {
        match &mut self.input {
            NumberInput::Numbers(numbers) => numbers.finish(),
            #[cfg(feature = "std")]
            NumberInput::RangedRaw(bytes, _) => bytes.finish(),
            #[cfg(feature = "std")]
            NumberInput::RangedVarints(varints) => varints.finish(),
            _ => Ok(()),
        }
    }
}

/// Chunk sizes in bytes. Both fit a second-level cache, so that a second look at one is cheap.
pub(crate) const BORROWED_CHUNK: usize = 256 << 10;
pub(crate) const DECODED_CHUNK: usize = 64 << 10;

impl<'a> PartReader<'a> for Reader<'a> {
    fn open(tensor: &Tensor<'a>) -> Result<Self> {
        Self::new(tensor)
    }

    fn gather(mut self, picks: impl ExactSizeIterator<Item = usize>) -> Result<Self> {
        let (size, count) = (self.size, self.remaining as usize);
        let mut all = alloc::vec![0; count * size];
        self.read(&mut Sink::bytes(&mut all, self.dtype), count)?;
        let remaining = picks.len() as u64;
        let picked = picks.flat_map(|i| &all[i * size..][..size]).copied().collect();
        Ok(Self { input: NumberInput::Owned(picked, 0), remaining, ..self })
    }

    fn step_over(&mut self, count: u64) -> Result<()> {
        self.skip(count)
    }

    #[cfg(feature = "std")]
    fn leave(&mut self) -> Result<()> {
        let finished = match &mut self.input {
            NumberInput::RangedRaw(bytes, _) => bytes.finish(),
            NumberInput::RangedVarints(varints) => varints.bytes.finish(),
            // The others' checksums were checked before they were made, if they have any.
            _ => Ok(()),
        };
        finished.map_err(|e| self.origin.locate(e))
    }

    fn assembled(parts: Assembly<'a, Self>, dtype: DType, len: u64, origin: Origin<'a>) -> Self {
        let (input, size) = (NumberInput::Assembly(Box::new(parts)), dtype.size().unwrap_or(1));
        Self { input, dtype, size, remaining: len, origin }
    }
}

#[cold]
pub(crate) fn no_numbers(dtype: DType) -> Error {
    error!(Mismatch, "the tensor holds {dtype}, whose elements have no fixed size")
}
