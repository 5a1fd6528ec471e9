//! What a tensor counts as in a graph.
//!
//! Mostly by its name: its values are compared elsewhere, within a tolerance. But a name that
//! several tensors have does not say which is meant, so those count by their values.

use std::collections::HashMap;

use super::keys::{Digest, Keys};
use crate::{Entry, Model, Pass, Result};

pub(super) struct Tensors {
    /// By the entry's position.
    by_value: HashMap<usize, Digest>,
}

impl Tensors {
    pub fn new(model: &Model, keys: &Keys) -> Result<Self> {
        let mut entries = Vec::from_iter(model.entries());
        entries.sort_unstable_by_key(Entry::name_bytes);
        let namesakes =
            entries.chunk_by(|a, b| a.name_bytes() == b.name_bytes()).filter(|it| it.len() > 1);
        let entries = namesakes.flatten().copied();

        model.check_work(entries.clone(), Pass::Expanded)?;
        let digests = entries.map(|entry| Ok((entry.position(), keys.digest_values(entry)?)));
        Ok(Self { by_value: digests.collect::<Result<_>>()? })
    }

    pub fn digest(&self, entry: Entry<'_>, keys: &Keys) -> Digest {
        keys.digest((entry.name_bytes(), self.by_value.get(&entry.position())))
    }
}
