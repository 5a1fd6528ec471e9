//! What a format lists a model's tensors into, and reads them from later. It names no format.

mod backing;
mod container;
mod entry;
pub mod graph;
pub(crate) mod index;
mod layout;
mod lister;
mod missing;
mod names;
mod probe;
mod ranges;
mod read;

use std::path::Path;
use std::sync::{Arc, OnceLock};

pub(crate) use self::backing::{Backing, Purpose};
pub(crate) use self::container::Container;
pub use self::entry::{Entries, Entry};
pub use self::layout::Layout;
pub(crate) use self::lister::{Found, Lister};
pub use self::missing::{Missing, MissingKind};
pub(crate) use self::names::HumanNames;
pub(crate) use self::probe::{Claim, Probe, RootFields, Unread};
pub use self::ranges::StoredRange;
pub use self::read::PartialSum;
use self::read::lent::LentBuffers;
pub(crate) use self::read::{Assembler, Buffers, Checks, PartialSums};
use crate::base::error::Error;
use crate::base::limits::Limits;
use crate::io::{FileId, Files, Source};

/// The tensors of an open model, and the tables about them that are built on first use.
pub(crate) struct Catalog {
    pub backing: Arc<Backing>,
    pub container: &'static dyn Container,
    /// Whether reading a tensor checks its checksum.
    pub checksums: bool,
    names: names::Names,
    /// The positions of the entries, sorted by where their messages are.
    by_message: OnceLock<Vec<u32>>,
    lent: LentBuffers,
    /// For each entry, whether it belongs to an optimizer.
    optimizer_state: OnceLock<Vec<bool>>,
}

impl Catalog {
    pub(crate) fn new(
        backing: Backing,
        container: &'static dyn Container,
        checksums: bool,
    ) -> Self {
        let (names, by_message, lent, optimizer_state) = Default::default();
        let backing = Arc::new(backing);
        Self { backing, container, checksums, names, by_message, lent, optimizer_state }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.backing.index.rows().len()
    }

    #[inline]
    pub(crate) fn entries(&self) -> Entries<'_> {
        Entries::new(self)
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> Option<Entry<'_>> {
        self.entries().nth(position)
    }

    /// The entry that a message in the [structure](Self::structure) became.
    pub(crate) fn entry_at(&self, message: &[u8]) -> Option<Entry<'_>> {
        let offset_of = |&position: &u32| self.backing.index.rows()[position as usize].message;
        let sorted = self.by_message.get_or_init(|| {
            let mut positions: Vec<u32> = (0..self.len() as u32).collect();
            positions.sort_by_key(offset_of);
            positions
        });
        let extent = self.backing.structure().extent_of(message);
        let found = sorted.get(sorted.partition_point(|at| offset_of(at) < extent.offset))?;
        self.get(*found as usize).filter(|_| offset_of(found) <= extent.end())
    }

    /// The root message, which lacks the values of large tensors if the model is read by range.
    pub(crate) fn structure(&self) -> &[u8] {
        self.backing.structure().bytes
    }

    pub(crate) fn files(&self) -> &Files {
        &self.backing.files
    }

    pub(crate) fn root(&self) -> &dyn Source {
        self.backing.root()
    }

    /// The root file, unless the model is just bytes.
    pub(crate) fn path(&self) -> Option<&Path> {
        named(self.files().path(FileId::ROOT))
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.backing.limits
    }

    /// Places an error that arose in the root file.
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.backing.locate(error)
    }
}

/// `path`, unless it is the empty one that bytes in memory have.
pub(crate) fn named(path: &Path) -> Option<&Path> {
    Some(path).filter(|path| !path.as_os_str().is_empty())
}
