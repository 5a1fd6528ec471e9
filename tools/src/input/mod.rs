//! Opens what a user names: a path or some bytes, compressed or not, or in an archive.

mod archive;
mod compression;
mod flush;
mod opener;
mod sources;
mod spill;
mod stream;
mod unpacked;

use std::fmt;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorwire::Source;

pub use self::opener::{Opened, Opener};
pub(crate) use self::stream::Step;
pub use self::stream::{Peeked, RecordStream, RecordTotals};
use crate::{Error, Result};

/// What to open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// A file; or for a model also a checkpoint's prefix, a folder, or `ARCHIVE/MEMBER`.
    Path(PathBuf),
    /// The contents of one file, after what messages should call it.
    Bytes(PathBuf, Bytes),
}

impl Input {
    /// All that `reader` has. Messages call it `name`.
    pub fn read(name: &Path, reader: impl Read) -> Result<Self> {
        Ok(Self::Bytes(name.into(), read_all(reader).map_err(|error| Error::read(name, error))?))
    }

    pub(crate) fn name(&self) -> &Path {
        let (Self::Path(name) | Self::Bytes(name, _)) = self;
        name
    }
}

/// The contents of a file, mapped or in memory. Clones share them.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl Bytes {
    /// Takes over any owner of bytes, without a copy.
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(bytes))
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl Source for Bytes {
    fn size(&self) -> u64 {
        self.as_ref().len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        (&self.as_ref()[offset as usize..]).read(buffer)
    }

    fn in_memory(&self) -> Option<&[u8]> {
        Some(self.as_ref())
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({})", self.as_ref().len())
    }
}

/// A file, or bytes in memory.
pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

fn read_all(mut reader: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(Bytes::new(bytes))
}
