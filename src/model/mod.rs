//! Models: a file or a set of files, and the tensors in them.

mod assemble;
mod catalog;
mod entry;
mod file_checksum;
mod files;
mod graph;
mod held;
mod kept;
mod layout;
mod load;
mod missing;
mod names;
mod open;
mod options;
mod path;
mod ranges;
mod readers;
mod restore;
mod search;
mod selection;
mod shared;
mod similar;
mod stream;
mod verify;
mod weight;
mod weights;

use alloc::{borrow::Cow, sync::Arc, vec::Vec};
use core::fmt;
use std::{path::Path, sync::OnceLock};

use self::catalog::Catalog;
pub use self::entry::{Entries, Entry};
pub use self::file_checksum::DeclaredChecksums;
pub use self::layout::Layout;
pub use self::load::Load;
pub use self::missing::{Missing, MissingKind};
pub(crate) use self::names::HumanNames;
pub use self::options::Options;
pub use self::ranges::StoredRange;
pub use self::selection::Selection;
pub use self::shared::SharedTensor;
pub use self::similar::similar_names;
pub use self::stream::Stream;
pub use self::verify::Pass;
pub use self::weight::{Quantization, Weight};
pub use self::weights::Weights;
pub(crate) use crate::container::Format;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::source::{FileId, Source, read_range};
use crate::tensor::Tensor;

/// The tensors of a checkpoint, an ONNX model or any other [`Format`].
///
/// Opening reads names, dtypes and shapes, and no values. A damaged tensor, or one whose shard or
/// external file is missing, hides no other: it lists, and gives its error when it is read.
///
/// ```
/// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
/// for entry in model.entries() {
///     let tensor = entry.tensor()?;
///     println!("{}: {} {:?}, {}", entry.name(), entry.dtype(), entry.shape(), tensor.storage());
/// }
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub struct Model {
    format: Format,
    catalog: Arc<Catalog>,
    checksums: bool,
    names: names::Names,
    /// The positions of the entries, sorted by where their messages are.
    by_message: OnceLock<Vec<u32>>,
    kept: kept::Kept,
    weights: OnceLock<Result<weights::WeightTable>>,
    /// For each entry, whether it belongs to an optimizer.
    pub(crate) optimizer_state: OnceLock<Vec<bool>>,
}

impl Model {
    /// Opens a model to be read by range: it maps nothing, and reads only what is asked for.
    ///
    /// `path` is whatever the user has: a file, a checkpoint's prefix, `.index` or shard, or a
    /// folder with a SavedModel, a `checkpoint` file, or just one model. [`Options`] has more.
    ///
    /// A graph is held in memory, without the values of its tensors. If a file is replaced,
    /// deleted or shortened later, reading gives the old values or an error.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is no model, is damaged outside a tensor, or is past a limit.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(path)
    }

    /// As [`Model::open`], but maps the files, so that tensors can be viewed without a copy.
    ///
    /// # Safety
    ///
    /// Nobody may write to or truncate the model's files, shards and external data included, while
    /// the model or a [`SharedTensor`] from it lives. No parser can guard against that: borrowed
    /// values would change, and the process could die of `SIGBUS`. Deleting a file, or renaming
    /// another over it, is harmless. If you cannot promise this, use [`Model::open`].
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    #[expect(unsafe_code)]
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        unsafe { Options::new().map(path) }
    }

    /// Like [`Model::map`], but reads each file into memory, whole, when a tensor first needs it.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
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
        self.catalog.index.records().len()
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

    /// The contents of the root file: the `.onnx`, `.pb` or `.index`. Empty if the model is read by
    /// range; see [`read_root`](Self::read_root).
    pub fn as_bytes(&self) -> &[u8] {
        self.root().in_memory().unwrap_or_default()
    }

    /// The contents of the root file: borrowed if it is in memory, and otherwise read now, whole.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or has changed.
    pub fn read_root(&self) -> Result<Cow<'_, [u8]>> {
        read_range(self.root(), 0..self.root().size()).map_err(|error| self.locate(error))
    }

    /// The root file, unless the model came from [`Model::from_bytes`].
    pub fn path(&self) -> Option<&Path> {
        named(self.catalog.files.path(FileId::ROOT))
    }

    /// The root file and every other that the model names, whether or not it exists.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.catalog.files.paths().filter_map(named)
    }

    /// The root message, which lacks the values of large tensors if the model is read by range.
    pub(crate) fn structure(&self) -> &[u8] {
        self.catalog.structure().bytes
    }

    pub(crate) fn root(&self) -> &dyn Source {
        self.catalog.root()
    }

    /// The limits that it was opened with.
    pub fn limits(&self) -> &Limits {
        &self.catalog.limits
    }

    /// Places an error that arose in the root file.
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.catalog.locate(error)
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
