//! One row for each tensor, as `ls` lists them.

use std::path::Path;

use serde::Serialize;

use super::{Stats, measure};
use crate::base::text::{LONGEST, prefix};
use crate::jobs::{Cause, pass, report};
use crate::{Error, Layout, Model, Pass, Progress, Result, Selection, Storage, Weight};

/// What to measure of each tensor. By default nothing, so that no value is read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listing {
    /// Whether to fill in [`Row::sha256`].
    pub digest: bool,
    /// Whether to fill in [`Row::stats`].
    pub stats: bool,
}

/// One tensor. If it cannot be read, it has an `error` and nothing from its [`Layout`].
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Row<'m> {
    /// The tensor.
    #[serde(flatten)]
    pub tensor: Selection<'m>,
    /// As [`Selection::bytes`].
    pub bytes: u64,
    /// As [`Layout::storage`].
    pub storage: Option<Storage>,
    /// Whether the values can be borrowed from the file.
    pub zero_copy: bool,
    /// As [`Layout::stored_bytes`].
    pub stored_bytes: Option<u64>,
    /// As [`Layout::coverage`].
    pub coverage: Option<u64>,
    /// As [`Layout::file`].
    #[serde(serialize_with = "report::lossy_path")]
    pub file: Option<&'m Path>,
    /// As [`Layout::offset`].
    pub offset: Option<u64>,
    /// How it is stored, if it is a weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<WeightStorage<'m>>,
    /// If asked for, the SHA-256 of the canonical bytes. A variant or a resource has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Option<String>>,
    /// If asked for, the statistics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<Option<Stats>>,
    /// Why it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Cause>,
}

impl Listing {
    /// Hands `emit` a row for each of `items`, which belong to `model`, in order.
    ///
    /// # Errors
    ///
    /// If `emit` fails, or the work is past its limit.
    pub fn run<'m, E: From<Error>>(
        self,
        model: &'m Model,
        mut items: impl Iterator<Item = Selection<'m>> + Clone,
        progress: &dyn Progress,
        mut emit: impl FnMut(Row<'m>) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.digest && !self.stats {
            return items.try_for_each(|item| emit(self.row(&item)));
        }
        pass::begin(model, items.clone(), if self.digest { Pass::Expanded } else { Pass::Stored })?;
        pass::run(progress, "reading", items, Selection::bytes, |it| self.row(it), |_, it| emit(it))
    }

    fn row<'m>(self, item: &Selection<'m>) -> Row<'m> {
        let measured = item.layout().and_then(|layout| {
            let stats = self.stats.then(|| measure::stats(item)).transpose()?;
            Ok((Some(layout), stats, if self.digest { measure::sha256(item)? } else { None }))
        });
        let error = measured.as_ref().err().cloned().map(Into::into);
        let (layout, stats, sha256) = measured.unwrap_or_default();
        let storage = layout.as_ref().map(Layout::storage);
        Row {
            tensor: item.clone(),
            bytes: item.bytes(),
            storage,
            zero_copy: item.is_as_stored() && storage.is_some_and(Storage::is_zero_copy),
            stored_bytes: layout.as_ref().map(Layout::stored_bytes),
            coverage: layout.as_ref().and_then(Layout::coverage),
            file: layout.as_ref().and_then(Layout::file),
            offset: layout.as_ref().map(Layout::offset),
            weight: item.weight().map(WeightStorage::new),
            sha256: self.digest.then_some(sha256),
            stats: self.stats.then_some(stats),
            error,
        }
    }
}

/// How a [`Weight`] is stored, in serializable form.
#[derive(Debug, Serialize)]
pub struct WeightStorage<'m> {
    inferred_name: bool,
    assumed_layer: Option<&'static str>,
    joined: bool,
    entries: Vec<&'m str>,
    stored_shape: &'m [u64],
    permutation: Option<&'m [usize]>,
    quantization: Option<Quantization>,
    note: Option<&'static str>,
}

#[derive(Debug, Serialize)]
struct Quantization {
    bits: u32,
    axis: Option<usize>,
    block_size: Option<u64>,
}

impl<'m> WeightStorage<'m> {
    /// Gathers what the weight's methods tell.
    pub fn new(weight: Weight<'m>) -> Self {
        Self {
            inferred_name: weight.is_name_inferred(),
            assumed_layer: weight.assumed_layer(),
            joined: weight.is_joined(),
            entries: weight.entries().map(|entry| prefix(entry.name(), LONGEST)).collect(),
            stored_shape: weight.stored_shape(),
            permutation: weight.permutation(),
            quantization: weight.quantization().map(|found| Quantization {
                bits: found.bits(),
                axis: found.axis(),
                block_size: found.block_size(),
            }),
            note: weight.note().map(|note| note.name()),
        }
    }
}
