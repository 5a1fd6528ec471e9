//! Protobuf maps with string keys, in which the last entry of a key replaces the others whole.

use alloc::vec::Vec;

use super::schema::map_entry::KEY;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::proto::Fields;

/// The entries of one map. One of these serves many maps in turn, to spare allocations.
#[derive(Default)]
pub(super) struct Map<'a> {
    entries: Vec<(&'a [u8], Fields<'a>)>,
}

impl<'a> Map<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn insert(&mut self, entry: Fields<'a>, budget: &mut Budget) -> Result<()> {
        budget.push(&mut self.entries, (entry.last_bytes(KEY)?.unwrap_or_default(), entry))
    }

    /// Takes out the keys, in order, each with the entry that counts.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (&'a [u8], Fields<'a>)> {
        // A later entry lies at a higher address, and goes first, where `dedup` keeps it.
        self.entries.sort_unstable_by_key(|&(key, entry)| (key, !entry.rest().as_ptr().addr()));
        self.entries.dedup_by_key(|&mut (key, _)| key);
        self.entries.drain(..)
    }
}
