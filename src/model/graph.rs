use super::{Entry, Format, Model};
use crate::error::Result;
use crate::graph::Graph;
use crate::index::{FileId, Form};
use crate::{onnx, tf};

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
        match self.format() {
            Format::Onnx => onnx::nodes::model(self).map(Some),
            Format::TfSavedModel => tf::nodes::saved_model(self).map(Some),
            Format::TfMetaGraph => tf::nodes::meta_graph(self).map(Some),
            Format::TfGraph => tf::nodes::graph(self).map(Some),
            Format::TfTensor
            | Format::TfCheckpoint
            | Format::TfCheckpointV1
            | Format::TfRecord
            | Format::TfPredictRequest
            | Format::TfPredictResponse
            | Format::OnnxTensor => Ok(None),
        }
    }

    /// The entry that a message in the root file became.
    pub(crate) fn entry_at(&self, message: &[u8]) -> Option<Entry<'_>> {
        let by_offset = self.by_offset.get_or_init(|| {
            let starts = self.entries().filter(|entry| !entry.is_in_checkpoint()).filter_map(|e| {
                let piece = self.index.pieces(e.record()).ok()?.first()?;
                (piece.file == FileId::ROOT).then_some((piece.offset, e.position()))
            });
            let mut starts: alloc::vec::Vec<_> = starts.collect();
            starts.sort_unstable();
            starts
        });
        let start = message.as_ptr().addr().checked_sub(self.structure().as_ptr().addr())? as u64;
        let &(offset, position) = by_offset.get(by_offset.partition_point(|at| at.0 < start))?;
        self.get(position).filter(|_| offset <= start + message.len() as u64)
    }
}

impl Entry<'_> {
    pub(crate) fn is_in_checkpoint(&self) -> bool {
        matches!(self.record().form, Form::Bundle { .. })
    }
}
