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
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorwire::{Options, Source, Store};

pub use self::opener::{Contents, Opened, Opener};
pub(crate) use self::stream::Step;
pub use self::stream::{Peeked, RecordBatches, RecordStream, RecordTotals};
use crate::{Error, Result};

/// What to open.
#[derive(Clone)]
#[non_exhaustive]
pub enum Input {
    /// A file; or for a model also a checkpoint's prefix, a folder, or `ARCHIVE/MEMBER`.
    Path(PathBuf),
    /// One file, after what messages should call it.
    Source(PathBuf, Arc<dyn Source>),
    /// Any such path in a store.
    Store(PathBuf, Arc<dyn Store>),
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name()).finish()
    }
}

/// Whether `path` starts with a scheme, and is not also the path of a file.
pub fn is_url(path: &Path) -> bool {
    let scheme = path.to_str().and_then(|text| text.split_once("://")).map_or("", |it| it.0);
    scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !path.exists()
}

/// `path` as it may be shown: a URL loses its query, and any user name and password.
pub fn without_secrets(path: &Path) -> PathBuf {
    let text = path.to_str().filter(|_| is_url(path));
    let Some((scheme, rest)) = text.and_then(|text| text.split_once("://")) else {
        return path.into();
    };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let user = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[user..]).into()
}

impl Input {
    /// All that `reader` has. Messages call it `name`.
    pub fn read(name: &Path, mut reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(|error| Error::read(name, error))?;
        bytes.shrink_to_fit();
        Ok(Self::Source(name.into(), Arc::new(bytes)))
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        let (Self::Path(name) | Self::Source(name, _) | Self::Store(name, _)) = self;
        name
    }

    /// The one file at `path`, which is this input's name or the start of it.
    fn file(&self, path: &Path) -> Result<Arc<dyn Source>> {
        match self {
            Self::Path(_) => Ok(Options::new().open_source(path)?),
            Self::Source(_, source) => Ok(source.clone()),
            Self::Store(_, store) => {
                store.open(&path.to_string_lossy()).map_err(|it| Error::read(path, it))
            }
        }
    }
}

/// A file, or bytes in memory.
pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}
