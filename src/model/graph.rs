//! From a model to its graph, and from a message in the graph to its entry.

use alloc::vec::Vec;

use super::{Entry, Model};
use crate::error::Result;
use crate::graph::Graph;
use crate::index::Record;

impl Model {
    /// The nodes of an ONNX model, a GraphDef, a MetaGraphDef or a SavedModel; `None` for a format
    /// that has none.
    ///
    /// Opening a model skips them, and each call walks them again, so keep the result.
    ///
    /// # Errors
    ///
    /// If the nodes are damaged or past a limit.
    pub fn graph(&self) -> Result<Option<Graph<'_>>> {
        self.format.container().graph(self)
    }

    /// The entry that a message in the [structure](Self::structure) became.
    pub(crate) fn entry_at(&self, message: &[u8]) -> Option<Entry<'_>> {
        let offset_of = |&position: &u32| self.catalog.index.records()[position as usize].message;
        let sorted = self.by_message.get_or_init(|| {
            let mut positions: Vec<u32> = (0..self.len() as u32).collect();
            positions.sort_by_key(offset_of);
            positions
        });
        let extent = self.catalog.structure().extent_of(message);
        let found = sorted.get(sorted.partition_point(|at| offset_of(at) < extent.offset))?;
        self.get(*found as usize).filter(|_| offset_of(found) <= extent.end())
    }
}

impl Entry<'_> {
    /// Whether a table lists this entry, rather than a message of a graph.
    pub(crate) fn is_in_checkpoint(&self) -> bool {
        self.numbered().record.message == Record::NO_MESSAGE
    }
}
