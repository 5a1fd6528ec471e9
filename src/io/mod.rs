//! Bytes by range: from a mapping, a file, memory, or wherever a user has them. Knows no format.

pub(crate) mod anchor;
#[cfg(feature = "archives")]
pub(crate) mod archive;
pub(crate) mod backup;
mod checksum;
#[cfg(feature = "archives")]
pub(crate) mod compression;
pub(crate) mod disk;
mod extent;
mod files;
pub(crate) mod folder;
mod hub;
pub(crate) mod input;
pub(crate) mod lfs;
pub(crate) mod listing;
mod mapping;
#[cfg(any(feature = "archives", feature = "numpy"))]
pub(crate) mod reader;
pub(crate) mod relative;
pub(crate) mod siblings;
#[cfg(feature = "archives")]
pub(crate) mod spill;
pub(crate) mod tree;
mod window;
#[cfg(any(feature = "archives", feature = "numpy"))]
pub(crate) mod zip;

use std::borrow::Cow;
use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::checksum::{Crc, StoredSum, SumCheck};
pub(crate) use self::extent::{Extent, FileId};
pub(crate) use self::files::Files;
pub(crate) use self::mapping::MayMap;
pub use self::tree::Store;
pub(crate) use self::window::Window;
use crate::base::error::{Error, Result, error};

/// One file of a model, wherever it is kept. See [`Input`](crate::Input).
///
/// Its bytes must not change while a model uses it. If they may have, `read_at` should fail.
///
/// ```
/// use std::io;
///
/// /// A file that is stored with every bit flipped.
/// struct Flipped(Vec<u8>);
///
/// impl tensorwire::Source for Flipped {
///     fn size(&self) -> u64 {
///         self.0.size()
///     }
///
///     fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
///         let len = self.0.read_at(buffer, offset)?;
///         buffer[..len].iter_mut().for_each(|byte| *byte = !*byte);
///         Ok(len)
///     }
/// }
///
/// let model = tensorwire::Options::new().open_with("testdata/mlp.onnx", |name| {
///     Ok(Flipped(std::fs::read(name)?.iter().map(|byte| !byte).collect()))
/// })?;
/// assert_eq!(model.find("fc1.bias")?.shape(), [32]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub trait Source: Send + Sync {
    /// The length of the file in bytes.
    fn size(&self) -> u64;

    /// Reads from `offset` into the front of `buffer`, and returns how many bytes that were.
    ///
    /// The range is never empty, and lies inside the file. After a short read, or
    /// [`io::ErrorKind::Interrupted`], the rest is asked for. Reading nothing counts as an error.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// The whole file, if it is in memory. Tensors then borrow from it.
    fn in_memory(&self) -> Option<&[u8]> {
        None
    }

    /// The whole file for views to borrow from, if it is in memory or can be brought there, as by
    /// mapping it. Once it has been lent, it must be lent on every later call.
    fn lend(&self) -> io::Result<Option<&[u8]>> {
        Ok(self.in_memory())
    }

    /// Checks a checksum of the whole file, such as that of a zip archive's member. It is called
    /// before the first value is read that has no checksum of its own.
    fn verify(&self) -> io::Result<()> {
        Ok(())
    }

    /// The size of a read that makes its fixed cost negligible. Small reads that follow each other
    /// grow to this size, and small tensors that lie together are loaded in one.
    fn range_size(&self) -> usize {
        256 << 10
    }

    /// How many reads a [`Load`](crate::Load) should keep going at once. `None` is one for each
    /// core; a source that mostly waits for a network wants more.
    fn concurrency(&self) -> Option<NonZero<usize>> {
        None
    }

    /// Hears that these ranges are about to be read, in this order. A source that waits for a
    /// network can start on them. They may overlap, pass the end, or never be read after all.
    fn will_read(&self, ranges: &[Range<u64>]) {
        let _ = ranges;
    }
}

impl Source for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        Memory(self).read_at(buffer, offset)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self)
    }
}

macro_rules! forward_source {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer {
            fn size(&self) -> u64 {
                S::size(self)
            }

            fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
                S::read_at(self, buffer, offset)
            }

            fn in_memory(&self) -> Option<&[u8]> {
                S::in_memory(self)
            }

            fn lend(&self) -> io::Result<Option<&[u8]>> {
                S::lend(self)
            }

            fn verify(&self) -> io::Result<()> {
                S::verify(self)
            }

            fn range_size(&self) -> usize {
                S::range_size(self)
            }

            fn concurrency(&self) -> Option<NonZero<usize>> {
                S::concurrency(self)
            }

            fn will_read(&self, ranges: &[Range<u64>]) {
                S::will_read(self, ranges);
            }
        }
    )*};
}
forward_source!(Arc<S>, Box<S>, &S);

/// Bytes in memory: a mapping, or whatever a user has.
pub(crate) struct Memory<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync> Source for Memory<B> {
    fn size(&self) -> u64 {
        self.0.as_ref().len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let bytes = self.0.as_ref();
        io::Read::read(&mut &bytes[offset.min(bytes.len() as u64) as usize..], buffer)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self.0.as_ref())
    }
}

/// Fills `buffer` from `offset`, or fails.
pub(crate) fn read_exact(source: &dyn Source, mut buffer: &mut [u8], mut at: u64) -> Result<()> {
    while !buffer.is_empty() {
        let cause = match source.read_at(buffer, at) {
            Ok(len) if (1..=buffer.len()).contains(&len) => {
                (buffer, at) = (&mut buffer[len..], at + len as u64);
                continue;
            }
            Ok(0) => io::Error::new(io::ErrorKind::UnexpectedEof, "it ends before its stated size"),
            Ok(_) => io::Error::other("the source reports more bytes than it was asked for"),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            Err(cause) => cause,
        };
        return Err(Error::io("read the file", cause).at_offset(at));
    }
    Ok(())
}

/// A range that lies inside `source`, borrowed if that is in memory.
pub(crate) fn read_range(source: &dyn Source, range: Range<u64>) -> Result<Cow<'_, [u8]>> {
    if let Some(bytes) = source.in_memory().and_then(|all| slice(all, range.clone())) {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut bytes = zeroed(range.end - range.start)?;
    read_exact(source, &mut bytes, range.start).map(|()| Cow::Owned(bytes))
}

/// Up to `len` bytes from the start of `source`.
pub(crate) fn head(source: &dyn Source, len: u64) -> Result<Cow<'_, [u8]>> {
    read_range(source, 0..len.min(source.size()))
}

/// A buffer to read into.
pub(crate) fn zeroed(len: u64) -> Result<Vec<u8>> {
    let zeroed = usize::try_from(len).ok().map(bytemuck::allocation::try_zeroed_vec);
    zeroed.and_then(Result::ok).ok_or_else(|| no_memory(len))
}

#[inline]
pub(crate) fn slice(bytes: &[u8], range: Range<u64>) -> Option<&[u8]> {
    bytes.get(range.start.try_into().ok()?..range.end.try_into().ok()?)
}

#[cold]
pub(crate) fn no_memory(len: u64) -> Error {
    error!(OutOfMemory, "no memory to read {len} bytes")
}
