//! Writes tensors into a data shard, in the forms that [`stored`](super::super::stored) reads.

use std::io::{self, Write};

use super::{CheckpointWriter, prune};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::catalog::Catalog;
use crate::format::tf::checkpoint::{object_graph, stored};
use crate::format::tf::schema;
use crate::format::tf::schema::bundle_entry::{CRC32C, DTYPE, OFFSET, SHAPE, SHARD_ID, SIZE};
use crate::format::tf::writer::write_shape;
use crate::io::Crc;
use crate::proto::FIXED32;
use crate::proto::writer::{ALIGNMENT, Counter, IoOutput, Output};
use crate::tensor::{DType, Dims, Element};

/// Adds tensors to one shard of a [`CheckpointWriter`], each on a multiple of 64 bytes.
///
/// Each call refuses a key that is taken, is empty or starts with a zero byte; elements that the
/// shape does not hold exactly; and a dtype or a rank that TensorFlow lacks. A tensor that fails is
/// left out of the index.
pub struct ShardWriter<'c, W> {
    checkpoint: &'c mut CheckpointWriter,
    out: ShardFile<W>,
}

impl<'c, W: Write> ShardWriter<'c, W> {
    pub(super) fn new(checkpoint: &'c mut CheckpointWriter, out: W) -> Self {
        let out = ShardFile { out, offset: 0, crc: Crc::default(), varint: Vec::new() };
        Self { checkpoint, out }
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
        if dtype.size().is_none() {
            return Err(fault(key.as_ref(), error!(Mismatch, "{dtype} has no fixed size")).into());
        }
        self.add_counted(key.as_ref(), dtype, shape, |out| {
            let start = out.offset;
            fill(out).map(|()| out.offset - start)
        })
    }

    /// Adds a string tensor. It goes through `strings` twice, since their lengths come first.
    pub fn add_strings(
        &mut self,
        key: impl AsRef<[u8]>,
        strings: impl IntoIterator<Item: AsRef<[u8]>> + Clone,
        shape: &[u64],
    ) -> Result<()> {
        self.add_strings_from(key.as_ref(), [strings.clone(), strings], shape)
    }

    /// Takes the lengths from the first of two equal sequences, and the bytes from the second.
    pub(crate) fn add_strings_from(
        &mut self,
        key: &[u8],
        [first, second]: [impl IntoIterator<Item: AsRef<[u8]>>; 2],
        shape: &[u64],
    ) -> Result<()> {
        self.add_counted(key, DType::String, shape, |out| {
            let (mut count, mut left) = (0, 0_u64);
            for string in first {
                let len = string.as_ref().len() as u64;
                out.length(len, stored::summed_width(len))?;
                (count, left) = (count + 1, left.wrapping_add(len));
            }
            out.checksum()?;
            for string in second {
                out.put(string.as_ref())?;
                left = left.wrapping_sub(string.as_ref().len() as u64);
            }
            let changed = || fault(key, error!(Mismatch, "the strings have changed"));
            if left == 0 { Ok(count) } else { Err(changed()) }
        })
    }

    /// Adds a variant tensor, from an encoded `VariantTensorDataProto` for each element.
    pub(crate) fn add_variants(
        &mut self,
        key: impl AsRef<[u8]>,
        messages: impl IntoIterator<Item: AsRef<[u8]>>,
        shape: &[u64],
    ) -> Result<()> {
        self.add_counted(key.as_ref(), DType::Variant, shape, |out| {
            messages.into_iter().try_fold(0, |count, message| {
                out.length(message.as_ref().len() as u64, size_of::<u64>())?;
                out.put(message.as_ref())?;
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

    /// `fill` returns how many bytes it wrote, or how many elements if their sizes vary.
    fn add_counted<E: From<Error>>(
        &mut self,
        key: &[u8],
        dtype: DType,
        shape: &[u64],
        fill: impl FnOnce(&mut ShardFile<W>) -> Result<u64, E>,
    ) -> Result<(), E> {
        let mut begin = || {
            // The empty key is the header's, and those that start with zero are of slices.
            if matches!(key, [] | [0, ..]) || self.checkpoint.entries.contains_key(key) {
                return Err(error!(
                    Mismatch,
                    "the key is taken, or is not allowed in a checkpoint"
                ));
            }
            let number = schema::dtype_number(dtype)
                .ok_or_else(|| error!(Unsupported, "TensorFlow has no {dtype}"))?;
            let (mut dims, limits) = (Dims::default(), Limits::new());
            shape.iter().try_for_each(|&size| dims.push(size, &limits))?;
            Ok((number, dims.into_shape()?.len(), self.out.align()?))
        };
        let (dtype_number, len, offset) = begin().map_err(|error| fault(key, error))?;
        let count = fill(&mut self.out)?;
        let (size, unit) = dtype.size().map_or((1, "elements"), |size| (size as u64, "bytes"));
        if len.checked_mul(size) != Some(count) {
            let misfit = error!(Mismatch, "{count} {unit} are not {dtype} of shape {shape:?}");
            return Err(fault(key, misfit).into());
        }

        let mut entry = Vec::new();
        entry.varint_field(DTYPE, dtype_number as u64);
        entry.head(SHAPE, Counter::measure(|counter| write_shape(shape, counter)));
        write_shape(shape, &mut entry);
        let (shard, size) = (self.checkpoint.shards - 1, self.out.offset - offset);
        for (number, value) in [(SHARD_ID, shard), (OFFSET, offset), (SIZE, size)] {
            if value != 0 {
                entry.varint_field(number, value);
            }
        }
        entry.varint((CRC32C << 3 | FIXED32).into());
        entry.put(&self.out.crc.masked().to_le_bytes());
        self.checkpoint.entries.insert(key.into(), entry);
        Ok(())
    }
}

debug_as!(ShardWriter<'_, W> for W, |it| offset: it.out.offset);

fn fault(key: &[u8], error: Error) -> Error {
    error.in_tensor(&String::from_utf8_lossy(key))
}

fn cannot_write(error: io::Error) -> Error {
    Error::io("write the checkpoint's shard", error)
}

/// The shard, and the checksum of the tensor that is being written.
struct ShardFile<W> {
    out: W,
    offset: u64,
    crc: Crc,
    /// Room to encode a length.
    varint: Vec<u8>,
}

impl<W: Write> ShardFile<W> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(cannot_write)
    }

    /// Pads up to the start of a tensor, which it returns, and starts its checksum.
    fn align(&mut self) -> Result<u64> {
        self.put(&[0; ALIGNMENT][..self.offset.wrapping_neg() as usize % ALIGNMENT])?;
        self.crc = Crc::default();
        Ok(self.offset)
    }

    /// A length is stored as a varint, but summed as a number of `width` bytes.
    fn length(&mut self, len: u64, width: usize) -> Result<()> {
        let (mut crc, mut varint) = (self.crc, std::mem::take(&mut self.varint));
        varint.clear();
        varint.varint(len);
        self.put(&varint)?;
        crc.update(&len.to_le_bytes()[..width]);
        (self.crc, self.varint) = (crc, varint);
        Ok(())
    }

    /// The checksum so far.
    fn checksum(&mut self) -> Result<()> {
        self.put(&self.crc.masked().to_le_bytes())
    }
}

impl<W: Write> Write for ShardFile<W> {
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
