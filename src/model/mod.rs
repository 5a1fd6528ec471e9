//! Models: a file or a set of files, and the tensors in them.

mod describe;
mod detect;
mod entry;
mod files;
mod foreign;
mod format;
mod graph;
mod load;
mod missing;
mod names;
mod open;
mod optimizer;
mod options;
mod path;
mod search;
mod stream;
mod verify;

use alloc::vec::Vec;
use core::fmt;
use std::{path::Path, sync::OnceLock};

pub use self::entry::{Entries, Entry, Layout};
use self::files::Files;
pub use self::format::Format;
pub use self::missing::{Missing, MissingKind};
pub use self::options::Options;
pub use self::stream::Stream;
pub use self::verify::Pass;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::limits::Limits;
use crate::source::Bytes;
use crate::tensor::Tensor;

/// The tensors of a checkpoint, an ONNX model or any other [`Format`].
///
/// Opening reads names, dtypes and shapes, and no values. Shards and external data are opened on
/// first use. A damaged tensor hides no other: it lists, and gives its error when it is read.
///
/// ```
/// let model = tensorwire::Model::read("testdata/mlp.onnx")?;
/// for entry in model.entries() {
///     let tensor = entry.tensor()?;
///     println!("{}: {} {:?}, {}", entry.name(), entry.dtype(), entry.shape(), tensor.storage());
/// }
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub struct Model {
    format: Format,
    files: Files,
    index: Index,
    limits: Limits,
    checksums: bool,
    /// The positions of the records, sorted by name.
    by_name: OnceLock<Vec<u32>>,
    by_offset: OnceLock<Vec<(u64, usize)>>,
    human_names: OnceLock<names::HumanNames>,
    optimizer_state: OnceLock<Vec<bool>>,
}

impl Model {
    /// Maps a model into memory, so that its tensors can be viewed without a copy.
    ///
    /// `path` is whatever the user has: a file, a checkpoint's prefix, `.index` or shard, or a
    /// folder with a SavedModel, a `checkpoint` file, or just one model. [`Options`] has more.
    ///
    /// # Safety
    ///
    /// Nobody may write to or truncate the model's files, shards and external data included, while
    /// the model lives. No parser can guard against that: borrowed values would change, and the
    /// process could die of `SIGBUS`. Deleting a file, or renaming another over it, is harmless.
    /// If you cannot promise this, use [`Model::read`].
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is no model, is damaged outside a tensor, or is past a limit.
    #[expect(unsafe_code)]
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        unsafe { Options::new().map(path) }
    }

    /// Like [`Model::map`], but reads each file into memory, whole, when a tensor first needs it.
    ///
    /// # Errors
    ///
    /// As [`Model::map`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().read(path)
    }

    /// Opens one file that is already in memory, such as a `Vec<u8>` or `include_bytes!`.
    ///
    /// For shards, external data or a SavedModel's variables, use [`Options::resolve`].
    ///
    /// # Errors
    ///
    /// If the bytes are no model, are damaged outside a tensor, or are past a limit.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Options::new().load(bytes)
    }

    /// The format that was detected or given.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of tensors.
    pub fn len(&self) -> usize {
        self.index.records().len()
    }

    /// Whether there are no tensors.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every tensor, in the order of the file; those in a checkpoint or a map by name.
    #[inline]
    pub fn entries(&self) -> Entries<'_> {
        Entries::new(self)
    }

    /// The entry at a position among the [`entries`](Self::entries), if there are that many.
    #[inline]
    pub fn get(&self, position: usize) -> Option<Entry<'_>> {
        self.entries().nth(position)
    }

    /// The tensor with this name. Short for [`entry`](Self::entry) and [`Entry::tensor`].
    ///
    /// # Errors
    ///
    /// As those two.
    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>> {
        self.entry(name)?.tensor()
    }

    /// The contents of the root file: the `.onnx`, `.pb` or `.index`.
    pub fn as_bytes(&self) -> &[u8] {
        self.files.root()
    }

    /// The root file, unless the model came from [`Model::from_bytes`].
    pub fn path(&self) -> Option<&Path> {
        named(&self.files.path)
    }

    /// The root file and every other that the model names, whether or not it exists.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.paths().filter_map(named)
    }

    /// The root file without its large tensors' values, if that is how it was read.
    pub(crate) fn structure(&self) -> &[u8] {
        self.files.root()
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Places an error that arose in the root file.
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.within(self.as_bytes()).in_file(&self.files.path)
    }
}

fn named(path: &Path) -> Option<&Path> {
    Some(path).filter(|path| !path.as_os_str().is_empty())
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("format", &self.format)
            .field("path", &self.path())
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
