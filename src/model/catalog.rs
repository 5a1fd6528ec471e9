//! What opening a model has found, which the model shares with tensors that outlive it.

use alloc::boxed::Box;
use core::sync::atomic::AtomicBool;
use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::index::{Index, Numbered};
use crate::limits::Limits;
use crate::source::{self, Access, Extent, FileId, Files, Source};
use crate::wire::{Outline, Placed};

pub(super) struct Catalog {
    pub files: Files,
    pub index: Index,
    /// Of a root file that is one message and is not in memory.
    pub outline: Option<Outline>,
    pub limits: Limits,
    /// For each record and part, whether its checksum has been found to be right.
    pub passed: OnceLock<Box<[AtomicBool]>>,
}

/// Why a tensor's bytes are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// To lend them out. That may bring their whole file into memory.
    Borrow,
    Copy,
}

impl Catalog {
    pub(super) fn root(&self) -> &dyn Source {
        self.files.root()
    }

    /// The root file or its outline. Empty if it is neither in memory nor one message.
    #[inline]
    pub(super) fn structure(&self) -> Placed<'_> {
        Placed::root(self.root(), self.outline.as_ref())
    }

    /// The bytes of an extent, if they are in memory or `purpose` brings them there for good.
    #[inline]
    pub(super) fn at_hand(&self, extent: Extent, purpose: Purpose) -> Result<Option<&[u8]>> {
        self.files.check(extent)?;
        if extent.len == 0 {
            return Ok(Some(&[]));
        }
        if extent.file == FileId::ROOT {
            return Ok(self.structure().get(extent.range()));
        }
        let file = match (purpose, self.files.access()) {
            (Purpose::Borrow, Access::Map(_) | Access::Whole) => {
                &**self.files.whole(extent.file)?
            }
            (Purpose::Borrow, Access::Ranges) | (Purpose::Copy, _) => {
                self.files.source(extent.file)?
            }
        };
        Ok(file.in_memory().and_then(|bytes| source::slice(bytes, extent.range())))
    }

    pub(super) fn passed(&self, tensor: Numbered<'_>) -> &AtomicBool {
        let none_yet = || (0..self.index.numbers()).map(|_| AtomicBool::new(false)).collect();
        &self.passed.get_or_init(none_yet)[tensor.number]
    }

    /// Places an error that arose in the root file.
    #[cold]
    pub(super) fn locate(&self, error: Error) -> Error {
        self.structure().locate(error).in_file(self.files.name_in_errors(FileId::ROOT))
    }
}
