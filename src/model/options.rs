use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Model;
use super::open::{Root, open};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::format::{Format, root_file};
use crate::io::disk::{Opened, Pinned};
use crate::io::folder::Folder;
use crate::io::tree::{self, Tree};
use crate::io::{Access, MayMap, Memory, Siblings, Source, Store};

/// How to open a [`Model`].
///
/// ```
/// use tensorwire::{Format, Limit, Limits, Options};
///
/// let options = Options::new()
///     .format(Format::TfCheckpoint)
///     .limits(Limits::new().with(Limit::Memory, 1 << 20))
///     .checksums(true);
/// let model = options.read("testdata/mlp")?;
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) format: Option<Format>,
    pub(super) limits: Limits,
    pub(super) checksums: bool,
    pub(super) label: PathBuf,
    read_ahead: bool,
    folders: Vec<PathBuf>,
}

impl Options {
    /// The defaults: detect the format, use the default limits, leave values' checksums alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the input as this format, instead of detecting it.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Sets the limits for the model and its tensors.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether reading a tensor checks the checksum of its values. That reads all of them, even
    /// for a view or a part, until it has passed once. The checksums of an index are always checked.
    #[must_use]
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// Tells the system that mapped files will be read once, from front to back. That speeds up a
    /// pass over files that are not yet cached, and wastes reads if only a few tensors are wanted.
    #[must_use]
    pub fn read_ahead(self, read_ahead: bool) -> Self {
        Self { read_ahead, ..self }
    }

    /// Lets symbolic links to shards and external data lead into `folder` too.
    ///
    /// Without this they must stay under the model's folder or, if the model is itself a link,
    /// under the folder of its target, as in a Hugging Face cache.
    #[must_use]
    pub fn allow_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// What errors call the file, if the model is [just bytes](Self::load): the archive that they
    /// came out of, say. It is never opened, and plays no part in detecting the format.
    #[must_use]
    pub fn label(self, label: impl Into<PathBuf>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// As [`Model::open`].
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.open_path(path.as_ref(), Access::Ranges)
    }

    /// As [`Model::map`].
    ///
    /// # Safety
    ///
    /// As [`Model::map`].
    ///
    /// # Errors
    ///
    /// As [`Model::map`].
    #[expect(unsafe_code)]
    pub unsafe fn map(&self, path: impl AsRef<Path>) -> Result<Model> {
        // SAFETY: the caller makes the same promise.
        self.open_path(path.as_ref(), Access::Map(unsafe { MayMap::promise(self.read_ahead) }))
    }

    /// As [`Model::read`].
    ///
    /// # Errors
    ///
    /// As [`Model::map`].
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.open_path(path.as_ref(), Access::Whole)
    }

    /// As [`Model::from_bytes`].
    ///
    /// # Errors
    ///
    /// As [`Model::from_bytes`].
    pub fn load(&self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Model> {
        self.open_alone(Arc::new(Memory(bytes)), Access::Whole)
    }

    /// As [`load`](Self::load), but reads the one file by range.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn load_source(&self, source: impl Source + 'static) -> Result<Model> {
        self.open_alone(Arc::new(source), Access::Ranges)
    }

    fn open_alone(&self, source: Arc<dyn Source>, access: Access) -> Result<Model> {
        let (path, siblings) = (PathBuf::new(), Siblings::Nowhere);
        open(Root { source, path, mapped: None, access, siblings }, self)
    }

    /// Opens any regular file as [`open`](Self::open) does a model's: an archive, say, whose
    /// members are then given to [`open_with`](Self::open_with).
    ///
    /// # Errors
    ///
    /// If it cannot be opened, or is no regular file.
    pub fn open_source(&self, path: impl AsRef<Path>) -> Result<Arc<dyn Source>> {
        let opened = Opened::new(path.as_ref()).map_err(|e| e.in_file(path.as_ref()))?;
        Ok(Arc::new(Pinned::new(opened)))
    }

    /// As [`open_source`](Self::open_source), but maps the file.
    ///
    /// # Safety
    ///
    /// As [`Model::map`], while the source lives.
    ///
    /// # Errors
    ///
    /// As [`open_source`](Self::open_source).
    #[expect(unsafe_code)]
    pub unsafe fn map_source(&self, path: impl AsRef<Path>) -> Result<Arc<dyn Source>> {
        // SAFETY: the caller makes the same promise.
        let may_map = unsafe { MayMap::promise(self.read_ahead) };
        let mapped = Opened::new(path.as_ref()).and_then(|opened| opened.contents(Some(may_map)));
        mapped.map_err(|e| e.in_file(path.as_ref()))
    }

    /// Opens a model whose files are not on disk: in an archive, say, or in the binary.
    ///
    /// `resolver` gives the contents of a file. It is asked for `name` now, which is that of the
    /// `.onnx`, `.index` or `saved_model.pb` file. It is asked for each shard and external file at
    /// most once, on first use, by a `/`-separated name that has the same folder in front and never
    /// climbs out of it. It reports a missing file as [`io::ErrorKind::NotFound`].
    ///
    /// ```
    /// let model = tensorwire::Options::new().resolve("mlp.onnx", |name| match name {
    ///     "mlp.onnx" => std::fs::read("testdata/mlp.onnx"),
    ///     _ => Err(std::io::ErrorKind::NotFound.into()),
    /// })?;
    /// assert!(!model.is_empty());
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `resolver` fails for `name`; otherwise as [`Model::map`].
    pub fn resolve<B: AsRef<[u8]> + Send + Sync + 'static>(
        &self,
        name: &str,
        resolver: impl Fn(&str) -> io::Result<B> + Send + Sync + 'static,
    ) -> Result<Model> {
        self.open_resolved(name, Access::Whole, move |name| resolver(name).map(Memory))
    }

    /// As [`resolve`](Self::resolve), but reads each file by range, as [`Model::open`] does, from
    /// the [`Source`] that `resolver` gives.
    ///
    /// # Errors
    ///
    /// As [`resolve`](Self::resolve).
    pub fn open_with<S: Source + 'static>(
        &self,
        name: &str,
        resolver: impl Fn(&str) -> io::Result<S> + Send + Sync + 'static,
    ) -> Result<Model> {
        self.open_resolved(name, Access::Ranges, resolver)
    }

    /// As [`open`](Self::open), for a `path` in a [`Store`]: a file, a prefix or a folder.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn open_in(&self, store: Arc<dyn Store>, path: &str) -> Result<Model> {
        let root = self.root_in(&*store, path)?;
        self.open_with(&root, move |name| store.open(name))
    }

    /// The name of the root file that [`open_in`](Self::open_in) would open.
    ///
    /// # Errors
    ///
    /// If `path` stands for no model or for several, or the store fails.
    pub fn root_in(&self, store: &dyn Store, path: &str) -> Result<String> {
        let tree = Tree::of(store);
        let root = tree.unless_failed(root_file::root_file(&tree, path.as_ref(), self.format));
        root.map(|root| tree::name_of(&root)).map_err(|e| e.in_file(path.as_ref()))
    }

    fn open_resolved<S: Source + 'static>(
        &self,
        name: &str,
        access: Access,
        resolver: impl Fn(&str) -> io::Result<S> + Send + Sync + 'static,
    ) -> Result<Model> {
        let failed = |cause| Error::io("resolve the file", cause).in_file(name.as_ref());
        let source = Arc::new(resolver(name).map_err(failed)?);
        let folder: Box<str> = name[..name.rfind('/').map_or(0, |slash| slash + 1)].into();
        let siblings = Siblings::Resolver(Box::new(move |name| {
            Ok(Arc::new(resolver(&[&folder, name].concat())?))
        }));
        open(Root { source, path: name.into(), mapped: None, access, siblings }, self)
    }

    fn open_path(&self, given: &Path, access: Access) -> Result<Model> {
        let path = root_file::root_file(&Tree::default(), given, self.format)
            .map_err(|e| e.in_file(given))?;
        let opened = Opened::new(&path).map_err(|e| e.in_file(&path))?;
        let siblings = Siblings::Disk(Folder::of(&path, &self.folders)?);
        if let Access::Ranges = access {
            let source = Arc::new(Pinned::new(opened));
            return open(Root { source, path, mapped: None, access, siblings }, self);
        }
        let source = opened.contents(access.may_map()).map_err(|e| e.in_file(&path))?;
        let mapped = access.may_map().map(|_| &opened);
        open(Root { source, path, mapped, access, siblings }, self)
    }
}
