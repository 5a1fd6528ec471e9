//! What a format lists its tensors with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::{Builder, Checksum, Codec, Plan, Run};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits};
use crate::io::disk::OpenFile;
use crate::io::{Extent, FileId, Files, Source};
use crate::proto::{Fields, FileBytes, Parts};
use crate::tensor::Packing;

/// Covers the state and the full paths that an open model keeps for each file.
const OVERHEAD: usize = 768;

pub(crate) struct Lister<'a> {
    pub index: Builder,
    pub files: &'a mut Files,
    pub limits: &'a Limits,
    /// The root file, and its name without the folder.
    pub source: &'a dyn Source,
    pub name: &'a Path,
    /// The root file or its outline. Empty if it is neither in memory nor one message.
    pub root: FileBytes<'a>,
    /// The file that `root` is a mapping of.
    pub mapped: Option<&'a OpenFile>,
}

/// What the scan of a tensor message has found.
pub(crate) enum Found {
    Run(Extent, Packing),
    /// The message has to be scanned again to read its values.
    Message,
    Broken(Error),
}

impl Found {
    pub(crate) fn unless_broken(self) -> Result<Self> {
        match self {
            Self::Broken(error) => Err(error),
            Self::Run(..) | Self::Message => Ok(self),
        }
    }
}

impl<'a> Lister<'a> {
    /// A scanner over the root message.
    pub(crate) fn root_fields(&self) -> Fields<'a> {
        Fields::new(self.root.bytes, self.limits)
    }

    /// The plan of a tensor message in the root file.
    #[inline(always)]
    pub(crate) fn plan(
        &mut self,
        found: Found,
        codec: &'static Codec,
        message: &Parts<'a>,
    ) -> Result<Plan> {
        match found {
            Found::Run(extent, packing) => Ok(Plan::Run(Run::new(extent, packing, Checksum::None))),
            Found::Message => {
                self.index.coded(codec, self.root.extents_of(message), Checksum::None)
            }
            Found::Broken(error) => self.index.broken(self.root.locate(error.at(message.first()))),
        }
    }

    /// The id of a file, named relative to the model's folder.
    pub(crate) fn file(&mut self, name: PathBuf) -> Result<FileId> {
        match self.files.id(&name) {
            Some(id) => Ok(id),
            None => self.charge_for(&name).map(|()| self.files.add(name, None)),
        }
    }

    /// As [`Self::file`], for one that the format has opened to see whether it is there.
    pub(crate) fn opened_file(&mut self, name: &Path, source: Arc<dyn Source>) -> Result<FileId> {
        self.charge_for(name).map(|()| self.files.add(name.into(), Some(source)))
    }

    /// Notes what the model says that a whole file hashes to.
    pub(crate) fn declare_checksum(&mut self, file: FileId, checksum: &[u8]) -> Result<()> {
        let is_new = self.files.declare_checksum(file, checksum);
        self.index.budget.spend(if is_new { OVERHEAD + checksum.len() } else { 0 })
    }

    /// Keeps a decompressed block for as long as the model lives, under [`Files::next_id`].
    pub(crate) fn keep_block(&mut self, bytes: Vec<u8>, compressed: Extent) -> Result<()> {
        self.index.budget.spend(OVERHEAD).map(|()| self.files.add_block(bytes, compressed))
    }

    fn charge_for(&mut self, name: &Path) -> Result<()> {
        let count = self.files.named_count() as u64 + 1;
        self.limits.check(Limit::Files, count, "the model's shards and external files")?;
        self.index.budget.spend(OVERHEAD + 4 * name.as_os_str().len())
    }
}

impl AsMut<Budget> for Lister<'_> {
    fn as_mut(&mut self) -> &mut Budget {
        &mut self.index.budget
    }
}
