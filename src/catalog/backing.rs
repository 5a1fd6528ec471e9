//! The files and the index of a model, which it shares with the tensors that outlive it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use super::index::{Index, NumberedRow};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::io::{Extent, FileId, Files, Source};
use crate::proto::{FileBytes, Outline};

pub(crate) struct Backing {
    pub files: Files,
    pub index: Index,
    /// Of a root file that is one message and is not in memory.
    pub outline: Option<Outline>,
    pub limits: Limits,
    /// For each row and part, whether its checksum has been found to be right.
    pub passed: OnceLock<Box<[AtomicBool]>>,
}

/// Why a tensor's bytes are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// To lend them out. That may bring their whole file into memory.
    Borrow,
    Copy,
}

impl Backing {
    pub(crate) fn root(&self) -> &dyn Source {
        &**self.files.root()
    }

    /// The root file or its outline. Empty if it is neither in memory nor one message.
    #[inline]
    pub(crate) fn structure(&self) -> FileBytes<'_> {
        FileBytes::root(self.root(), self.outline.as_ref())
    }

    /// The bytes of an extent, if they are in memory or `purpose` brings them there for good.
    #[inline]
    pub(crate) fn at_hand(&self, extent: Extent, purpose: Purpose) -> Result<Option<&[u8]>> {
        self.files.check(extent)?;
        if extent.len == 0 {
            return Ok(Some(&[]));
        }
        if extent.file == FileId::ROOT
            && let Some(bytes) = self.structure().get(extent.range())
        {
            return Ok(Some(bytes));
        }
        let file = match purpose {
            Purpose::Borrow => self.files.lend(extent.file)?,
            Purpose::Copy => self.files.source(extent.file)?.in_memory(),
        };
        Ok(file.and_then(|bytes| crate::io::slice(bytes, extent.range())))
    }

    #[inline]
    pub(crate) fn passed(&self, tensor: NumberedRow<'_>) -> &AtomicBool {
        let none_yet = || (0..self.index.numbers()).map(|_| AtomicBool::new(false)).collect();
        &self.passed.get_or_init(none_yet)[tensor.number]
    }

    /// Places an error that arose in the root file.
    #[cold]
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.structure().locate(error).in_file(self.files.name_in_errors(FileId::ROOT))
    }
}
