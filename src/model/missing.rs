//! What a model's graph needs and its files do not give.

use alloc::vec::Vec;
use core::fmt;
use std::path::Path;

use super::Model;
use crate::error::{Error, Result};

/// Something that a model needs and that is not among its entries or files. See [`Model::missing`].
///
/// It displays as one line that names the file and the cause.
#[derive(Clone, Debug)]
pub struct Missing {
    kind: MissingKind,
    error: Error,
}

/// What is [`Missing`], and whether that is damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MissingKind {
    /// Damage: a SavedModel's `variables/` is gone, or does not fit what its graph restores.
    LostVariables,
    /// Damage: a file in a SavedModel's `assets/`, such as a vocabulary, is gone.
    LostAsset,
    /// A SavedModel has variables, but was opened from bytes that have no files beside them, or
    /// keeps them in a V1 checkpoint.
    UnseenVariables,
    /// A GraphDef or MetaGraphDef has variables, whose values only a checkpoint holds.
    SeparateVariables,
}

impl MissingKind {
    /// A name in snake case, such as `lost_variables`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::LostVariables => "lost_variables",
            Self::LostAsset => "lost_asset",
            Self::UnseenVariables => "unseen_variables",
            Self::SeparateVariables => "separate_variables",
        }
    }
}

impl Missing {
    pub(crate) fn new(kind: MissingKind, error: Error) -> Self {
        Self { kind, error }
    }

    pub(crate) fn into_error(self) -> Error {
        self.error
    }

    /// What is missing.
    pub fn kind(&self) -> MissingKind {
        self.kind
    }

    /// The file that is gone or does not fit, or else the one that needs it.
    pub fn file(&self) -> Option<&Path> {
        self.error.file()
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl Model {
    /// What the model's graph needs beyond the entries that were listed. Nothing, if it is whole.
    ///
    /// Opening does not ask this, since it takes a walk through the graph. A shard or external file
    /// that is gone is not among these: its entries are listed, and give their errors.
    ///
    /// ```
    /// use tensorwire::{MissingKind, Model};
    ///
    /// assert!(Model::read("testdata/tf/saved_model")?.missing()?.is_empty());
    /// let missing = Model::read("testdata/tf/graph.meta")?.missing()?;
    /// assert_eq!(missing[0].kind(), MissingKind::SeparateVariables);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the graph is damaged or past a limit.
    pub fn missing(&self) -> Result<Vec<Missing>> {
        self.format.container().missing(self).map_err(|error| self.locate(error))
    }

    /// Whether there is nothing of this name beside the root file.
    pub(crate) fn lacks_file(&self, name: &Path) -> bool {
        self.catalog.files.open(name).is_err_and(|error| error.is_not_found())
    }
}
