//! Lookup by name, and the names in a TF2 object graph. Both tables are built on first use.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use std::collections::HashMap;

use super::{Entry, Model};
use crate::error::{Excerpt, Result, error};
use crate::index::Form;
use crate::tensor::{DType, Dims, Origin, Tensor};
use crate::tf::checkpoint::{object_graph, stored};
use crate::wire::Fields;

/// By the position of the record.
pub(super) type HumanNames = HashMap<usize, Box<str>>;

impl Model {
    /// The entry with this name, found in logarithmic time.
    ///
    /// # Errors
    ///
    /// If no tensor has the name, or several have, as is common in subgraphs and functions. Go
    /// through [`entries`](Self::entries) for those.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>> {
        /// How many scopes an error lists.
        const SHOWN: usize = 5;
        let entry = |&position: &u32| Entry::new(self, position as usize);
        let error = match self.named(name.as_bytes()) {
            [only] => return Ok(entry(only)),
            [] => error!(NotFound, "no tensor has this name"),
            several => {
                let scopes = several.iter().take(SHOWN).map(|i| match entry(i).scope() {
                    "" => "the top level".into(),
                    scope => format!("\"{}\"", Excerpt(scope)),
                });
                let scopes = scopes.collect::<Vec<String>>().join(", ");
                let more = if several.len() > SHOWN { ", ..." } else { "" };
                error!(Ambiguous, "{} tensors have this name, in {scopes}{more}", several.len())
            }
        };
        Err(error.in_tensor(name).in_file(&self.files.path))
    }

    /// The positions of the records with this name.
    fn named(&self, name: &[u8]) -> &[u32] {
        let name_of = |&i: &u32| self.index.name(&self.index.records()[i as usize]).as_bytes();
        let sorted = self.by_name.get_or_init(|| {
            let mut positions: Vec<u32> = (0..self.len() as u32).collect();
            positions.sort_by_key(name_of);
            positions
        });
        let rest = &sorted[sorted.partition_point(|i| name_of(i) < name)..];
        &rest[..rest.partition_point(|i| name_of(i) == name)]
    }

    pub(super) fn human_name(&self, position: usize) -> Option<&str> {
        // The names are a courtesy: damage to the graph shows when its own entry is read.
        let names = self.human_names.get_or_init(|| self.read_human_names().unwrap_or_default());
        names.get(&position).map(|name| &**name)
    }

    fn read_human_names(&self) -> Option<HumanNames> {
        let records = self.index.records();
        let is_variable = |&i: &usize| matches!(records[i].form, Form::Bundle { .. });
        let is_graph = |&i: &usize| self.index.name(&records[i]) == object_graph::KEY;
        let record = &records[(0..self.len()).filter(is_variable).find(is_graph)?];
        let (DType::String, [], [piece]) =
            (record.dtype, self.index.shape(record), self.index.pieces(record).ok()?)
        else {
            return None;
        };
        // A copy, so that an unmapped shard need not be loaded for this.
        let mut bytes = Vec::new();
        self.limits.check(crate::Limit::Memory, piece.len.saturating_mul(4), "").ok()?;
        self.files.stream(piece, usize::MAX, |chunk| bytes.extend_from_slice(chunk)).ok()?;
        let Form::Bundle { big_endian, .. } = record.form else { return None };
        stored::check(&bytes, DType::String, 1, big_endian, piece.checksum).ok()?;
        let (shape, data) =
            (Dims::default().into_shape().ok()?, stored::data(&bytes, DType::String, big_endian));
        let tensor = Tensor::new(DType::String, shape, data, Origin::default(), &self.limits);
        let graph = Fields::new(tensor.strings().ok()?.next()?, &self.limits);
        let mut names = HumanNames::new();
        let read = object_graph::for_each_name(graph, |key, name| {
            // A SavedModel lists its variables last.
            if let (Some(&position), false) = (self.named(key).last(), name.is_empty()) {
                names.insert(position as usize, String::from_utf8_lossy(name).into());
            }
        });
        read.ok().map(|()| names)
    }
}
