//! What a user can open: a path, bytes, a source, or a path in a store.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::anchor::Anchor;
use super::disk::{Access, OpenFile, PinnedFile};
use super::{MayMap, Memory, Source, Store, tree};
use crate::base::error::{Error, Result};

/// What to open. Any path converts into one, and is then read by range.
///
/// A path is a file, a checkpoint's prefix, `.index` or shard, or a folder with one model. With the
/// feature `archives` it can also be a compressed file, an archive, or `ARCHIVE/MEMBER`.
///
/// ```
/// use tensorwire::{Input, Options};
///
/// let on_disk = Options::new().open("testdata/mlp.onnx")?;
/// let in_memory = Options::new().open(Input::bytes(std::fs::read("testdata/mlp.onnx")?))?;
/// assert_eq!(on_disk.len(), in_memory.len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Input {
    pub(crate) name: PathBuf,
    pub(crate) place: Place,
    pub(crate) anchor: Anchor,
}

#[derive(Clone)]
pub(crate) enum Place {
    Disk(Access),
    Store(Arc<dyn Store>),
    /// A store in which the name is the root file's, so that nothing is searched for.
    Resolver(Arc<dyn Store>),
    /// One file, with no others beside it.
    Alone(Arc<dyn Source>),
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::new(path.as_ref(), Place::Disk(Access::Ranges))
    }
}

impl Input {
    fn new(name: impl Into<PathBuf>, place: Place) -> Self {
        Self { name: name.into(), place, anchor: Anchor::default() }
    }

    /// One file that is in memory, such as a `Vec<u8>` or `include_bytes!`. Nothing is copied.
    pub fn bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self::source(Memory(bytes))
    }

    /// One file, to be read by range.
    pub fn source(source: impl Source + 'static) -> Self {
        Self::new("memory", Place::Alone(Arc::new(source)))
    }

    /// A path in a store.
    pub fn store(store: Arc<dyn Store>, path: &str) -> Self {
        Self::new(path, Place::Store(store))
    }

    /// All that `reader` has, read into memory now. Messages call it `name`.
    ///
    /// # Errors
    ///
    /// If the reader fails.
    pub fn read(name: &Path, mut reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(|e| Error::io("read it", e).in_file(name))?;
        bytes.shrink_to_fit();
        Ok(Self::source(bytes).named(name))
    }

    /// The file `name`, and those beside it, as `resolver` gives them.
    pub(crate) fn resolved<S: Source + 'static>(
        name: &str,
        resolver: impl Fn(&str) -> io::Result<S> + Send + Sync + 'static,
    ) -> Self {
        struct Resolver<F>(F);
        impl<S: Source + 'static, F: Fn(&str) -> io::Result<S> + Send + Sync> Store for Resolver<F> {
            fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
                Ok(Arc::new(self.0(name)?))
            }
        }
        Self::new(name, Place::Resolver(Arc::new(Resolver(resolver))))
    }

    /// Another path in the same place; or another name in messages for bytes or a source.
    #[must_use]
    pub fn named(self, name: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The path, or what messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Whether it is a path on disk.
    pub fn is_on_disk(&self) -> bool {
        matches!(self.place, Place::Disk(_))
    }

    /// Maps the files, if they are on disk. Views then borrow from the mapping, and copies read it.
    ///
    /// # Safety
    ///
    /// As [`Model::map`](crate::Model::map), for all that is opened from this.
    #[expect(unsafe_code)]
    #[must_use]
    pub unsafe fn mapped(self) -> Self {
        // SAFETY: the caller makes the promise.
        self.with_access(Access::Map(unsafe { MayMap::promise() }))
    }

    /// As [`mapped`](Self::mapped), but only views touch the mapping. All else reads by range, and
    /// gives an error if a file has changed.
    ///
    /// # Safety
    ///
    /// As [`Model::map`](crate::Model::map), from the first view of a file on.
    #[expect(unsafe_code)]
    #[must_use]
    pub unsafe fn mapped_for_views(self) -> Self {
        // SAFETY: the caller makes the promise.
        self.with_access(Access::MapViews(unsafe { MayMap::promise() }))
    }

    pub(crate) fn with_access(self, access: Access) -> Self {
        if self.is_on_disk() { Self { place: Place::Disk(access), ..self } } else { self }
    }

    /// For an input that is kept: from now on, the working directory does not matter to it.
    ///
    /// If it was anchored in another directory, its name becomes the full path.
    pub(crate) fn anchored(self) -> Self {
        let here = if self.is_on_disk() { Anchor::of(&self.name) } else { return self };
        let name = if here == self.anchor { self.name } else { self.anchor.locate(&self.name) };
        Self { name, anchor: here, ..self }
    }

    /// The one file of exactly this name, to be read by range.
    pub(crate) fn file(&self) -> Result<Arc<dyn Source>> {
        match &self.place {
            Place::Disk(access) => OpenFile::new(&self.anchor.locate(&self.name))
                .map(|it| Arc::new(PinnedFile::new(it, *access, true)) as _),
            Place::Store(store) | Place::Resolver(store) => {
                store.open(&tree::name_of(&self.name)).map_err(|e| Error::io("open the file", e))
            }
            Place::Alone(source) => Ok(source.clone()),
        }
        .map_err(|error| error.in_file(&self.name))
    }
}

debug_as!(Input, |it| name: it.name);

/// Whether `path` starts with a scheme, and is not also the path of a file.
pub fn is_url(path: &Path) -> bool {
    // Python's `Path` makes one slash of two. That is no valid URL, but its query is still a secret.
    let scheme = path.to_str().and_then(|text| text.split_once(":/")).map_or("", |it| it.0.trim());
    scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !path.exists()
}

/// `path` as it may be shown: a URL loses its query, and any user name and password.
pub fn without_secrets(path: &Path) -> PathBuf {
    let Some(text) = path.to_str().filter(|_| is_url(path)) else { return path.into() };
    let rest = text.split_once(':').unwrap_or_default().1.trim_start_matches('/');
    let scheme = &text[..text.len() - rest.len()];
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let user = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(0, |at| at + 1);
    [scheme, &rest[user..]].concat().into()
}

#[test]
fn a_mangled_url_loses_its_secrets_too() {
    for start in ["https://", "https:/", " https://"] {
        let url = format!("{start}user:key@host/m?sig=key");
        assert_eq!(without_secrets(url.as_ref()).to_str(), Some(&*format!("{start}host/m")));
    }
}
