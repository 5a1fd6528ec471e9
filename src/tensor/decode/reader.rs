//! The one place where stored numbers of any form become canonical bytes.

use alloc::{boxed::Box, vec::Vec};

use super::bits::Unpacker;
use super::numbers::Numbers;
use super::route::{Assembly, PartReader, Step};
use super::sink::swap_words;
use crate::error::{Error, Result, error};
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
}

impl<'a> Reader<'a> {
    pub(crate) fn new(tensor: &Tensor<'a>) -> Result<Self> {
        let &Tensor { dtype, origin, .. } = tensor;
        let (Some(size), Some(bits)) = (dtype.size(), dtype.bits()) else {
            return Err(origin.locate(no_numbers(dtype)));
        };
        let unpack = |input| {
            let remaining = tensor.shape.byte_len(bits) as u64;
            let bytes = Self { input, dtype: DType::U8, size, remaining, origin };
            NumberInput::Bits(Box::new(Unpacker::new(bytes, bits)))
        };
        let input = match &tensor.data {
            Data::Raw(bytes, ByteOrder::Bits) => unpack(NumberInput::Raw(bytes, ByteOrder::Little)),
            Data::Raw(bytes, order) => NumberInput::Raw(bytes, *order),
            Data::Repeated(field) if field.count == Count::ExactBytes => {
                unpack(NumberInput::Numbers(Numbers::new(field, DType::U8, size)))
            }
            Data::Repeated(field) => NumberInput::Numbers(Numbers::new(field, dtype, size)),
            _ => NumberInput::Assembly(Box::new(Assembly::new(tensor)?)),
        };
        Ok(Self { input, dtype, size, remaining: tensor.len(), origin })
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
        };
        self.advance(skipped, count)
    }

    /// The canonical bytes of up to `most` elements, if they can be borrowed from the input.
    #[inline]
    pub(crate) fn borrow(&mut self, most: usize) -> Option<&'a [u8]> {
        let count = self.up_to(most);
        let is_canonical = self.dtype != DType::Bool && self.dtype.bits() >= Some(8);
        let NumberInput::Raw(rest, ByteOrder::Little) = &mut self.input else { return None };
        let (bytes, after) = is_canonical.then(|| rest.split_at(count * self.size))?;
        *rest = after;
        self.remaining -= count as u64;
        Some(bytes)
    }

    /// The canonical bytes of the next few elements, borrowed or else decoded into `buffer`.
    pub(crate) fn next_chunk<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        if let Some(bytes) = self.borrow(BORROWED_CHUNK / self.size) {
            return Ok(bytes);
        }
        let count = self.up_to(DECODED_CHUNK / self.size);
        buffer.resize(count * self.size, 0);
        self.read(&mut Sink::bytes(buffer, self.dtype), count)?;
        Ok(buffer)
    }

    /// Whether all remaining elements are known to be equal.
    pub(crate) fn is_filling(&self) -> bool {
        matches!(&self.input, NumberInput::Numbers(numbers) if numbers.is_filling())
    }

    #[inline]
    pub(crate) fn up_to(&self, most: usize) -> usize {
        self.remaining.min(most as u64) as usize
    }

    fn advance(&mut self, mut outcome: Result<()>, count: u64) -> Result<()> {
        self.remaining -= count;
        if let (Ok(()), 0, NumberInput::Numbers(numbers)) =
            (&outcome, self.remaining, &mut self.input)
        {
            outcome = numbers.finish();
        }
        outcome.map_err(|e| self.origin.locate(e))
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
}

#[cold]
pub(crate) fn no_numbers(dtype: DType) -> Error {
    error!(Mismatch, "the tensor holds {dtype}, whose elements have no fixed size")
}
