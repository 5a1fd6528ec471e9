//! The bytes that a model has read by range or unpacked, and has lent out, and so keeps.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::buffers;
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::catalog::index::Plan;
use crate::catalog::{Buffers, Entry, Purpose};

#[derive(Default)]
pub(crate) struct LentBuffers {
    /// By the position of the entry.
    tensors: OnceLock<Box<[OnceLock<Buffers>]>>,
    bytes: AtomicU64,
    /// The size of the model's files when it was last added up.
    stored: AtomicU64,
}

impl LentBuffers {
    /// The bytes of an entry that are not in memory otherwise. They have been checked.
    pub(crate) fn of(&self, entry: &Entry<'_>) -> Result<&Buffers> {
        let none_yet = || (0..entry.catalog.len()).map(|_| OnceLock::new()).collect();
        let slot = &self.tensors.get_or_init(none_yet)[entry.position()];
        if let Some(buffers) = slot.get() {
            return Ok(buffers);
        }
        let (backing, tensor) = (entry.backing(), entry.numbered());
        let (len, what) = match tensor.row.plan {
            Plan::Packed(position) => {
                (backing.index.packed(position).unpacked_len, "keeping unpacked tensors")
            }
            _ => {
                let extents = buffers::missing(backing, tensor, None, Purpose::Borrow)?;
                let len = extents.iter().fold(0, |sum: u64, it| sum.saturating_add(it.len));
                (len, "keeping tensors that share their bytes")
            }
        };
        // Tied weights share their bytes once. A hostile file could do so a million times.
        let total = self.bytes.load(Relaxed).saturating_add(len);
        if total > self.stored.load(Relaxed) {
            self.stored.store(backing.files.size_so_far(), Relaxed);
        }
        let beyond = total.saturating_sub(self.stored.load(Relaxed).saturating_mul(2));
        backing.limits.check(Limit::Expansion, beyond, what)?;

        let buffers = entry.check(Buffers::gather(backing, tensor, None, Purpose::Borrow)?)?;
        Ok(slot.get_or_init(|| {
            self.bytes.fetch_add(len, Relaxed);
            buffers
        }))
    }
}
