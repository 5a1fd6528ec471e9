//! What a model's graph needs and its files do not give.

use std::fmt;
use std::path::Path;

use crate::base::error::Error;

/// Something that a model needs and that is not among its entries or files. See [`Model::missing`](crate::Model::missing).
///
/// It displays as one line that names the file and the cause.
#[derive(Clone, Debug)]
pub struct Missing {
    kind: MissingKind,
    error: Error,
}

named_enum! {
    /// What is [`Missing`], and whether that is damage.
    enum MissingKind {
        /// Damage: a SavedModel's `variables/` is gone, or does not fit what its graph restores.
        LostVariables = "lost_variables",
        /// Damage: a file in a SavedModel's `assets/`, such as a vocabulary, is gone.
        LostAsset = "lost_asset",
        /// A SavedModel has variables, but was opened from bytes that have no files beside them, or
        /// keeps them in a V1 checkpoint.
        UnseenVariables = "unseen_variables",
        /// A GraphDef or MetaGraphDef has variables, whose values only a checkpoint holds.
        SeparateVariables = "separate_variables",
        /// A TF2 checkpoint's object graph cannot be read. No entry has a
        /// [human name](crate::Entry::human_name), and only keys tell optimizer state.
        LostNames = "lost_names",
    }
}

impl MissingKind {
    /// What a model can lack and still give all the values that it claims to hold.
    pub(crate) const HARMLESS: &[Self] =
        &[Self::LostAsset, Self::SeparateVariables, Self::LostNames];
}

impl Missing {
    pub(crate) fn new(kind: MissingKind, error: Error) -> Self {
        Self { kind, error }
    }

    /// What is missing.
    pub fn kind(&self) -> MissingKind {
        self.kind
    }

    /// Why it is missing.
    pub fn error(&self) -> &Error {
        &self.error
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
