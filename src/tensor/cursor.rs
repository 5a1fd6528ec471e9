use alloc::vec::Vec;
use core::mem::MaybeUninit;

use super::decode::convert::convert;
use super::decode::reader::{BORROWED_CHUNK, DECODED_CHUNK, Reader, no_numbers};
use super::storage::LENGTH_SIZE;
use super::{DType, Element, Float, Origin, Sink, Strings, Tensor, check_element};
use crate::base::error::{Error, Result, error};

/// Reads a tensor from front to back, in pieces of any size, whatever its storage.
///
/// It takes constant memory, unless sparse indices have to be sorted. Once it has met damage,
/// every later call returns the same error.
///
/// ```
/// // A TensorProto: int64, shape [1000], and the varints 5, 6, 7. The last one repeats.
/// let bytes = b"\x08\x09\x12\x05\x12\x03\x08\xe8\x07\x52\x03\x05\x06\x07";
/// let mut cursor = tensorwire::tf::decode_tensor(bytes)?.cursor()?;
/// let mut range = [0i64; 4];
/// cursor.skip(1)?;
/// cursor.read(&mut range)?;
/// assert_eq!((range, cursor.remaining()), ([6, 7, 7, 7], 995));
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub struct Cursor<'a> {
    state: State<'a>,
    dtype: DType,
    origin: Origin<'a>,
    buffer: Vec<u8>,
    allows_loss: bool,
}

enum State<'a> {
    Numbers(Reader<'a>),
    /// With a long string whose length has been handed out, but not yet its bytes.
    Strings(Strings<'a>, Option<&'a [u8]>),
    Failed(Error),
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(tensor: &Tensor<'a>) -> Result<Self> {
        Ok(match tensor.dtype.size() {
            Some(_) => Self::of_numbers(Reader::new(tensor)?, tensor.origin),
            None => Self::of_strings(Strings::new(tensor)?, tensor.dtype, tensor.origin),
        })
    }

    pub(crate) fn of_numbers(reader: Reader<'a>, origin: Origin<'a>) -> Self {
        let (dtype, state) = (reader.dtype(), State::Numbers(reader));
        Self { state, dtype, origin, buffer: Vec::new(), allows_loss: false }
    }

    pub(crate) fn of_strings(strings: Strings<'a>, dtype: DType, origin: Origin<'a>) -> Self {
        let state = State::Strings(strings, None);
        Self { state, dtype, origin, buffer: Vec::new(), allows_loss: false }
    }

    /// Whether [`convert`](Self::convert) may turn a finite value into infinity.
    #[must_use]
    pub fn allow_loss(self, allows_loss: bool) -> Self {
        Self { allows_loss, ..self }
    }

    /// The number of elements not yet read or skipped.
    pub fn remaining(&self) -> u64 {
        match &self.state {
            State::Numbers(reader) => reader.remaining(),
            State::Strings(strings, _) => strings.remaining(),
            State::Failed(_) => 0,
        }
    }

    /// Steps over `count` elements. Contiguous values and fills take no time.
    ///
    /// # Errors
    ///
    /// If fewer remain, or the values are damaged.
    pub fn skip(&mut self, count: u64) -> Result<()> {
        let remaining = self.remaining();
        match &mut self.state {
            State::Failed(error) => Err(error.clone()),
            _ if count > remaining => Err(self
                .origin
                .locate(error!(Mismatch, "cannot skip {count} elements: {remaining} remain"))),
            State::Strings(strings, pending) => {
                *pending = None;
                strings.advance(count)
            }
            State::Numbers(_) => self.with_numbers(|reader| reader.skip(count)),
        }
    }

    /// Decodes elements until `out` is full or none remain, and returns how many.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype, or the values are damaged.
    pub fn read<T: Element>(&mut self, out: &mut [T]) -> Result<usize> {
        check_element(self.dtype, T::DTYPE).map_err(|e| self.origin.locate(e))?;
        self.with_numbers(|reader| {
            let count = reader.up_to(out.len());
            reader.fill(&mut Sink::over(out)).map(|()| count)
        })
    }

    /// As [`read`](Self::read), but converts from any real dtype, rounding to nearest.
    ///
    /// # Errors
    ///
    /// If the dtype is not [real](DType::is_real), a value [overflows](Float), or the values are damaged.
    pub fn convert<F: Float>(&mut self, out: &mut [F]) -> Result<usize> {
        let Self { dtype, allows_loss, .. } = *self;
        if dtype == F::DTYPE {
            return self.read(out);
        }
        if !dtype.is_real() {
            let error = error!(Mismatch, "{dtype} does not convert to {}", F::DTYPE);
            return Err(self.origin.locate(error));
        }
        self.with_numbers(|reader| {
            let count = reader.up_to(out.len());
            let out = &mut out[..count];
            let mut scratch = [MaybeUninit::uninit(); 16 << 10];
            // Damage can look like an overflow, and its checksum is the better reason.
            let explain = |overflow, reader: &mut Reader<'_>| {
                reader.skip(reader.remaining()).err().unwrap_or(overflow)
            };
            // A chunk that has just been summed is still in the cache.
            for out in out.chunks_mut(BORROWED_CHUNK / dtype.word_size()) {
                if let Some(bytes) = reader.borrow(out.len())? {
                    convert(dtype, bytes, out, allows_loss).map_err(|e| explain(e, reader))?;
                    continue;
                }
                for out in out.chunks_mut(scratch.len() / dtype.word_size()) {
                    let mut sink = Sink::uninit::<u8>(&mut scratch);
                    reader.read(&mut sink, out.len())?;
                    convert(dtype, sink.filled(), out, allows_loss)
                        .map_err(|e| explain(e, reader))?;
                }
            }
            Ok(count)
        })
    }

    /// Writes the [canonical bytes](Self::next_bytes) of as many whole elements as fit in `out`,
    /// and returns the number of bytes.
    ///
    /// # Errors
    ///
    /// If elements have no fixed size, or the values are damaged.
    pub fn read_bytes(&mut self, out: &mut [u8]) -> Result<usize> {
        let dtype = self.dtype;
        let size = dtype.size().unwrap_or(1);
        self.with_numbers(|reader| {
            let count = reader.up_to(out.len() / size);
            reader.read(&mut Sink::bytes(out, dtype), count).map(|()| count * size)
        })
    }

    /// The next chunk of canonical bytes, of any dtype. Borrows from the input where it can.
    ///
    /// Canonical bytes are the same for equal tensors, however they are stored: all elements in
    /// row-major order, little-endian. A bool is 0 or 1. A type narrower than a byte takes a byte,
    /// with the high bits zero. A string is its length as a `u64`, then its bytes.
    ///
    /// A chunk of fixed-size elements holds a whole number of them.
    ///
    /// # Errors
    ///
    /// If the values are damaged.
    pub fn next_bytes(&mut self) -> Result<Option<&[u8]>> {
        if let State::Strings(strings, pending) = &mut self.state {
            let chunk = pending.take().unwrap_or_else(|| {
                *pending = encode_strings(strings, &mut self.buffer);
                &self.buffer
            });
            return Ok(Some(chunk).filter(|chunk| !chunk.is_empty()));
        }
        let buffer = &mut self.buffer;
        let chunk = self.state.with_numbers(self.dtype, |reader| reader.next_chunk(buffer))?;
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }

    pub(crate) fn into_numbers(self) -> Result<Reader<'a>> {
        match self.state {
            State::Numbers(reader) => Ok(reader),
            State::Strings(..) | State::Failed(_) => Err(no_numbers(self.dtype)),
        }
    }

    fn with_numbers<R>(&mut self, work: impl FnOnce(&mut Reader<'a>) -> Result<R>) -> Result<R> {
        self.state.with_numbers(self.dtype, work).map_err(|e| self.origin.locate(e))
    }
}

impl<'a> State<'a> {
    fn with_numbers<R>(
        &mut self,
        dtype: DType,
        work: impl FnOnce(&mut Reader<'a>) -> Result<R>,
    ) -> Result<R> {
        match self {
            Self::Numbers(reader) => work(reader).inspect_err(|e| *self = Self::Failed(e.clone())),
            Self::Strings(..) => Err(no_numbers(dtype)),
            Self::Failed(error) => Err(error.clone()),
        }
    }
}

/// Refills `buffer` with canonical strings. Stops at one too long to copy, and returns it.
fn encode_strings<'a>(strings: &mut Strings<'a>, buffer: &mut Vec<u8>) -> Option<&'a [u8]> {
    buffer.clear();
    while buffer.len() + LENGTH_SIZE < DECODED_CHUNK {
        let string = strings.next()?;
        buffer.extend_from_slice(&(string.len() as u64).to_le_bytes());
        if string.len() > DECODED_CHUNK {
            return Some(string);
        }
        buffer.extend_from_slice(string);
    }
    None
}

debug_as!(Cursor<'_>, |it| dtype: it.dtype, remaining: it.remaining());
