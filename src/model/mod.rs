//! Models: a file or a set of files, and the tensors in them.

mod aligned_bytes;
mod arrays;
mod describe;
mod file_checksum;
mod files;
mod load;
mod open;
mod options;
mod restore;
mod root;
mod selection;
mod shared;
mod shorthands;
mod stream;
mod tensors;
#[cfg(feature = "archives")]
mod unpack;
mod verify;
mod weight;
mod weights;
mod work;
mod write;

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

pub use self::aligned_bytes::AlignedBytes;
pub use self::arrays::{Array, Loader, Values};
pub use self::file_checksum::DeclaredChecksums;
pub use self::load::Load;
pub use self::options::Options;
pub use self::selection::Selection;
pub use self::shared::SharedTensor;
pub use self::stream::Stream;
pub use self::tensors::Tensors;
pub use self::weight::{Quantization, Weight};
pub use self::work::Pass;
pub(crate) use self::{arrays::check_float, root::RootFile};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::catalog::{Catalog, Entries, Entry, named};
use crate::format::Format;
use crate::io::input::Input;
use crate::io::read_range;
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
    pub(crate) catalog: Catalog,
    /// What the user named. The audit searches it, if it is a folder or an archive.
    pub(crate) input: Input,
    is_unclosed: bool,
    weights: OnceLock<Result<weights::WeightTable>>,
}

impl Model {
    /// Opens a model to be read by range: it maps nothing, and reads only what is asked for.
    ///
    /// `input` is whatever path the user has, or any other [`Input`]. [`Options`] has the settings.
    ///
    /// A graph is held in memory, without the values of its tensors. If a file is replaced,
    /// deleted or shortened later, reading gives the old values or an error.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is no model, is damaged outside a tensor, or is past a limit.
    pub fn open(input: impl Into<Input>) -> Result<Self> {
        Options::new().open(input)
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
    pub unsafe fn map(input: impl Into<Input>) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        unsafe { Options::new().map(input) }
    }

    /// Like [`Model::map`], but reads each file into memory, whole, when a tensor first needs it.
    ///
    /// # Errors
    ///
    /// As [`Model::open`].
    pub fn read(input: impl Into<Input>) -> Result<Self> {
        Options::new().read(input)
    }

    /// Opens one file that is already in memory, such as a `Vec<u8>` or `include_bytes!`.
    ///
    /// For shards, external data or a SavedModel's variables, use [`Options::resolve`].
    ///
    /// # Errors
    ///
    /// If the bytes are no model, are damaged outside a tensor, or are past a limit.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::open(Input::bytes(bytes))
    }

    /// The format that was detected or given.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of tensors.
    pub fn len(&self) -> usize {
        self.catalog.len()
    }

    /// Whether there are no tensors.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every tensor, in the order of the file; those in a checkpoint or a map by name.
    #[inline]
    pub fn entries(&self) -> Entries<'_> {
        self.catalog.entries()
    }

    /// The entry at a position among the [`entries`](Self::entries), if there are that many.
    #[inline]
    pub fn get(&self, position: usize) -> Option<Entry<'_>> {
        self.entries().nth(position)
    }

    /// The entry with this name, found in logarithmic time.
    ///
    /// # Errors
    ///
    /// If no tensor has the name, or several have, as is common in subgraphs and functions. Go
    /// through [`entries`](Self::entries) for those.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>> {
        self.catalog.entry(name)
    }

    /// The entry that a person means by `name`: the one with that name, or else with that
    /// [human name](Entry::human_name), or else with that [short name](Entry::short_name).
    ///
    /// ```
    /// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
    /// let error = model.find("fc1.wieght").unwrap_err();
    /// assert!(error.to_string().contains("did you mean \"fc1.weight\""));
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If several tensors are meant, or none; the message then suggests names that are near.
    pub fn find(&self, name: &str) -> Result<Entry<'_>> {
        self.catalog.find(name)
    }

    /// Tells a [source](crate::Source::will_read) that waits for a network that all values of these
    /// entries are about to be read, in this order, so that it can fetch several at once.
    pub fn will_read<'m>(&'m self, entries: impl IntoIterator<Item = Entry<'m>>) {
        self.catalog.will_read(entries);
    }

    /// The tensor with this name. Short for [`entry`](Self::entry) and [`Entry::tensor`].
    ///
    /// # Errors
    ///
    /// As those two.
    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>> {
        self.entry(name)?.tensor()
    }

    /// The contents of the root file: borrowed if it is in memory, and otherwise read now, whole.
    ///
    /// # Errors
    ///
    /// If it cannot be read, has changed, or is a zip member with a wrong checksum.
    pub fn read_root(&self) -> Result<Cow<'_, [u8]>> {
        self.check_root()?;
        read_range(self.catalog.root(), 0..self.catalog.root().size())
            .map_err(|error| self.locate(error))
    }

    /// The root file, unless the model came from [`Model::from_bytes`].
    pub fn path(&self) -> Option<&Path> {
        self.catalog.path()
    }

    /// The root file and every other that the model names, whether or not it exists.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.catalog.files();
        files.stored().filter_map(|id| named(files.path(id)))
    }

    /// Whether it is a compressed TFRecord file whose writer has flushed it but not closed it.
    pub fn is_unclosed(&self) -> bool {
        self.is_unclosed
    }

    /// The limits that it was opened with.
    pub fn limits(&self) -> &Limits {
        self.catalog.limits()
    }

    /// Places an error that arose in the root file.
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.catalog.locate(error)
    }
}

impl<'m> IntoIterator for &'m Model {
    type Item = Entry<'m>;
    type IntoIter = Entries<'m>;

    fn into_iter(self) -> Entries<'m> {
        self.entries()
    }
}

debug_as!(Model, |it| format: it.format, path: it.path(), len: it.len());
