//! The bytes that a model has read by range or unpacked, and has lent out, and so keeps.

use alloc::boxed::Box;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::OnceLock;

use super::Entry;
use super::catalog::Purpose;
use super::held::{self, Held};
use crate::error::Result;
use crate::index::Plan;
use crate::limits::Limit;

#[derive(Default)]
pub(super) struct Kept {
    /// By the position of the entry.
    tensors: OnceLock<Box<[OnceLock<Held>]>>,
    bytes: AtomicU64,
    /// The size of the model's files when it was last added up.
    stored: AtomicU64,
}

impl Kept {
    /// The bytes of an entry that are not in memory otherwise. They have been checked.
    pub(super) fn of(&self, entry: &Entry<'_>) -> Result<&Held> {
        let none_yet = || (0..entry.model.len()).map(|_| OnceLock::new()).collect();
        let slot = &self.tensors.get_or_init(none_yet)[entry.position()];
        if let Some(held) = slot.get() {
            return Ok(held);
        }
        let (catalog, tensor) = (entry.catalog(), entry.numbered());
        let (len, what) = match tensor.record.plan {
            Plan::Packed(position) => {
                (catalog.index.packed(position).unpacked_len, "keeping unpacked tensors")
            }
            _ => {
                let extents = held::missing(catalog, tensor, None, Purpose::Borrow)?;
                let len = extents.iter().fold(0, |sum: u64, it| sum.saturating_add(it.len));
                (len, "keeping tensors that share their bytes")
            }
        };
        // Tied weights share their bytes once. A hostile file could do so a million times.
        let total = self.bytes.load(Relaxed).saturating_add(len);
        if total > self.stored.load(Relaxed) {
            self.stored.store(catalog.files.size_so_far(), Relaxed);
        }
        let beyond = total.saturating_sub(self.stored.load(Relaxed).saturating_mul(2));
        catalog.limits.check(Limit::Expansion, beyond, what)?;

        let held = entry.check(Held::gather(catalog, tensor, None, Purpose::Borrow)?)?;
        Ok(slot.get_or_init(|| {
            self.bytes.fetch_add(len, Relaxed);
            held
        }))
    }
}
