//! Writes tensors into a data shard, in the forms that [`stored`](super::super::stored) reads.

use std::fmt;
use std::io::{self, Write};

use super::{CheckpointWriter, prune};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::catalog::Catalog;
use crate::format::tf::checkpoint::{object_graph, stored};
use crate::format::tf::schema::{self, bundle_entry};
use crate::format::tf::writer::write_shape;
use crate::io::Crc;
use crate::proto::FIXED32;
use crate::proto::writer::{ALIGNMENT, Counter, IoOutput, Output};
use crate::tensor::{DType, Dims, Element, Shape};

/// Adds tensors to one shard of a [`CheckpointWriter`], each on a multiple of 64 bytes.
///
/// Each call refuses a key that is taken, is empty or starts with a zero byte; elements that the
/// shape does not hold exactly; and a dtype or a rank that TensorFlow lacks. A tensor that fails is
/// left out of the index.
pub struct ShardWriter<'c, W> {
    checkpoint: &'c mut CheckpointWriter,
    out: Summing<W>,
}

impl<'c, W: Write> ShardWriter<'c, W> {
    pub(super) fn new(checkpoint: &'c mut CheckpointWriter, out: W) -> Self {
        Self { checkpoint, out: Summing { out, offset: 0, crc: Crc::default() } }
    }

    /// Adds a tensor of row-major `values`.
    pub fn add<T: Element>(
        &mut self,
        key: impl AsRef<[u8]>,
        values: &[T],
        shape: &[u64],
    ) -> Result<()> {
        let (bytes, width) = (bytemuck::cast_slice(values), T::DTYPE.word_size());
        self.add_with(key, T::DTYPE, shape, |out| {
            IoOutput::write(out, |out| out.little_endian(bytes, width)).map_err(cannot_write)
        })
    }

    /// Adds a tensor of any fixed-size dtype, whose [canonical bytes] `fill` writes as it likes.
    ///
    /// [canonical bytes]: crate::Cursor::next_bytes
    pub fn add_with<E: From<Error>>(
        &mut self,
        key: impl AsRef<[u8]>,
        dtype: DType,
        shape: &[u64],
        fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<(), E> {
        let tensor = self.begin(key.as_ref(), dtype, shape)?;
        let Some(size) = dtype.size() else {
            return Err(tensor.fault(error!(Mismatch, "{dtype} has no fixed size")).into());
        };
        fill(&mut self.out)?;
        let written = self.out.offset - tensor.offset;
        if tensor.shape.byte_len(8 * size as u32) != written.into() {
            let fault = error!(Mismatch, "{written} bytes are not {dtype} of shape {shape:?}");
            return Err(tensor.fault(fault).into());
        }
        self.end(tensor);
        Ok(())
    }

    /// Adds a string tensor. It goes through `strings` twice, since their lengths come first.
    pub fn add_strings(
        &mut self,
        key: impl AsRef<[u8]>,
        strings: impl IntoIterator<Item: AsRef<[u8]>> + Clone,
        shape: &[u64],
    ) -> Result<()> {
        self.add_framed(key.as_ref(), DType::String, shape, |out| {
            let (mut count, mut left) = (0, 0_u64);
            for string in strings.clone() {
                let len = string.as_ref().len() as u64;
                out.length(len, stored::summed_width(len))?;
                (count, left) = (count + 1, left.wrapping_add(len));
            }
            out.checksum()?;
            for string in strings {
                out.write_all(string.as_ref())?;
                left = left.wrapping_sub(string.as_ref().len() as u64);
            }
            if left == 0 { Ok(count) } else { Err(io::Error::other("the strings have changed")) }
        })
    }

    /// Adds a variant tensor, from an encoded `VariantTensorDataProto` for each element.
    pub fn add_variants(
        &mut self,
        key: impl AsRef<[u8]>,
        messages: impl IntoIterator<Item: AsRef<[u8]>>,
        shape: &[u64],
    ) -> Result<()> {
        self.add_framed(key.as_ref(), DType::Variant, shape, |out| {
            messages.into_iter().try_fold(0, |count, message| {
                out.length(message.as_ref().len() as u64, size_of::<u64>())?;
                out.write_all(message.as_ref())?;
                out.checksum().map(|()| count + 1)
            })
        })
    }

    pub(crate) fn add_object_graph_of(&mut self, catalog: &Catalog) -> Result<()> {
        let is_added = |key: &[u8]| self.checkpoint.entries.contains_key(key);
        let graph =
            object_graph::with_graph(catalog, |graph| prune::keep(graph, catalog, is_added))?;
        graph.map_or(Ok(()), |graph| self.add_strings(object_graph::KEY, [graph], &[]))
    }

    /// `fill` returns how many elements it wrote.
    fn add_framed(
        &mut self,
        key: &[u8],
        dtype: DType,
        shape: &[u64],
        fill: impl FnOnce(&mut Summing<W>) -> io::Result<u64>,
    ) -> Result<()> {
        let tensor = self.begin(key, dtype, shape)?;
        let count = fill(&mut self.out).map_err(|error| tensor.fault(cannot_write(error)))?;
        if count != tensor.shape.len() {
            let fault = error!(Mismatch, "the shape {shape:?} does not hold {count} elements");
            return Err(tensor.fault(fault));
        }
        self.end(tensor);
        Ok(())
    }

    fn begin<'k>(&mut self, key: &'k [u8], dtype: DType, shape: &[u64]) -> Result<Begun<'k>> {
        let mut begin = || {
            // The empty key is the header's, and those that start with zero are of slices.
            if matches!(key, [] | [0, ..]) || self.checkpoint.entries.contains_key(key) {
                return Err(error!(
                    Mismatch,
                    "the key is taken, or is not allowed in a checkpoint"
                ));
            }
            let dtype = schema::dtype_number(dtype)
                .ok_or_else(|| error!(Unsupported, "TensorFlow has no {dtype}"))?;
            let (mut dims, limits) = (Dims::default(), Limits::new());
            shape.iter().try_for_each(|&size| dims.push(size, &limits))?;
            let shape = dims.into_shape()?;
            self.out.align().map_err(cannot_write)?;
            Ok(Begun { key, dtype, shape, offset: self.out.offset })
        };
        begin().map_err(|error| error.in_tensor(&String::from_utf8_lossy(key)))
    }

    fn end(&mut self, Begun { key, dtype, shape, offset }: Begun<'_>) {
        use bundle_entry::{CRC32C, DTYPE, OFFSET, SHAPE, SHARD_ID, SIZE};
        let mut entry = Vec::new();
        entry.varint_field(DTYPE, dtype as u64);
        entry.head(SHAPE, Counter::measure(|counter| write_shape(shape.dims(), counter)));
        write_shape(shape.dims(), &mut entry);
        let (shard, size) = (self.checkpoint.shards - 1, self.out.offset - offset);
        for (number, value) in [(SHARD_ID, shard), (OFFSET, offset), (SIZE, size)] {
            if value != 0 {
                entry.varint_field(number, value);
            }
        }
        entry.varint((CRC32C << 3 | FIXED32).into());
        entry.put(&self.out.crc.masked().to_le_bytes());
        self.checkpoint.entries.insert(key.into(), entry);
    }
}

impl<W> fmt::Debug for ShardWriter<'_, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShardWriter").field("offset", &self.out.offset).finish_non_exhaustive()
    }
}

/// A tensor that is being written.
struct Begun<'k> {
    key: &'k [u8],
    dtype: i32,
    shape: Shape,
    offset: u64,
}

impl Begun<'_> {
    fn fault(&self, error: Error) -> Error {
        error.in_tensor(&String::from_utf8_lossy(self.key))
    }
}

fn cannot_write(error: io::Error) -> Error {
    Error::io("write the checkpoint's shard", error)
}

/// The shard, and the checksum of the tensor that is being written.
struct Summing<W> {
    out: W,
    offset: u64,
    crc: Crc,
}

impl<W: Write> Summing<W> {
    /// Pads up to the start of a tensor, and starts its checksum.
    fn align(&mut self) -> io::Result<()> {
        self.write_all(&[0; ALIGNMENT][..self.offset.wrapping_neg() as usize % ALIGNMENT])?;
        self.crc = Crc::default();
        Ok(())
    }

    /// A length is stored as a varint, but summed as a number of `width` bytes.
    fn length(&mut self, len: u64, width: usize) -> io::Result<()> {
        let (mut crc, mut varint) = (self.crc, Varint::default());
        varint.varint(len);
        self.write_all(&varint.bytes[..varint.len])?;
        crc.update(&len.to_le_bytes()[..width]);
        self.crc = crc;
        Ok(())
    }

    /// The checksum so far.
    fn checksum(&mut self) -> io::Result<()> {
        self.write_all(&self.crc.masked().to_le_bytes())
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // In pieces that are still in the cache when they are summed.
        let written = self.out.write(&bytes[..bytes.len().min(512 << 10)])?;
        self.crc.update(&bytes[..written]);
        self.offset += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Room for one varint.
#[derive(Default)]
struct Varint {
    bytes: [u8; 10],
    len: usize,
}

impl Output for Varint {
    fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }
}
