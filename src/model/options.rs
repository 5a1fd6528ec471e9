use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::root::RootFile;
use super::{Model, open};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::Format;
use crate::io::disk::Access;
use crate::io::input::{Input, Place};
use crate::io::{Memory, Source, Store, backup};

/// How to open a [`Model`].
///
/// ```
/// use tensorwire::{Format, Limit, Limits, Options};
///
/// let options = Options::new()
///     .format(Format::TfCheckpoint)
///     .limits(Limits::new().with(Limit::Memory, 1 << 20));
/// let model = options.open("testdata/mlp")?;
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) format: Option<Format>,
    pub(crate) limits: Limits,
    pub(super) checksums: bool,
    pub(super) folders: Vec<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self { format: None, limits: Limits::new(), checksums: true, folders: Vec::new() }
    }
}

impl Options {
    /// The defaults: detect the format, use the default limits, and check checksums.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the input as this format. `None` detects it.
    #[must_use]
    pub fn format(self, format: impl Into<Option<Format>>) -> Self {
        Self { format: format.into(), ..self }
    }

    /// Sets the limits for the model and its tensors.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Whether a tensor's checksum is checked before its values are handed out, as is the default.
    ///
    /// The first read of a tensor then reads all of it, even for a view or a part. Turn this off to
    /// rescue a damaged file. The checksums of an index are always checked.
    #[must_use]
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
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

    /// Opens a path, or any other [`Input`]. Every other way to open a model is short for this one.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn open(&self, input: impl Into<Input>) -> Result<Model> {
        let input = input.into().anchored();
        let model = RootFile::find(&input, self).and_then(|root| open::open(root, &input, self));
        model.map_err(|error| match error.file() {
            Some(file) if file == input.name() => error,
            // The model is there, so any other file that is not found is one that it has lost.
            file => {
                let is_on_disk = matches!(input.place, Place::Disk(_));
                let lost = file.filter(|_| is_on_disk && error.is_not_found());
                let advice = lost.and_then(backup::advice);
                error.of_needed_file().with_advice(advice)
            }
        })
    }

    /// As [`Model::map`], whose errors it has.
    ///
    /// # Safety
    ///
    /// As [`Model::map`].
    #[expect(unsafe_code)]
    pub unsafe fn map(&self, input: impl Into<Input>) -> Result<Model> {
        // SAFETY: the caller makes the same promise.
        self.open(unsafe { input.into().mapped() })
    }

    /// As [`Model::read`], whose errors it has.
    pub fn read(&self, input: impl Into<Input>) -> Result<Model> {
        self.open(input.into().with_access(Access::Read))
    }

    /// As [`Model::from_bytes`], whose errors it has.
    pub fn load(&self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Model> {
        self.open(Input::bytes(bytes))
    }

    /// Opens an [`Input::store`].
    pub fn open_in(&self, store: Arc<dyn Store>, path: &str) -> Result<Model> {
        self.open(Input::store(store, path))
    }

    /// Opens a model whose files are in memory: in the binary, say.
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
    pub fn resolve<B: AsRef<[u8]> + Send + Sync + 'static>(
        &self,
        name: &str,
        resolver: impl Fn(&str) -> io::Result<B> + Send + Sync + 'static,
    ) -> Result<Model> {
        self.open_with(name, move |name| resolver(name).map(Memory))
    }

    /// As [`resolve`](Self::resolve), but `resolver` gives a [`Source`], which is read by range.
    pub fn open_with<S: Source + 'static>(
        &self,
        name: &str,
        resolver: impl Fn(&str) -> io::Result<S> + Send + Sync + 'static,
    ) -> Result<Model> {
        self.open(Input::resolved(name, resolver))
    }
}
