//! Checks what is no tensor's: the SHA-1 of a file of ONNX's external data, assets, and the graph.

use std::collections::HashSet;

use super::Report;
use crate::base::error::error;
use crate::jobs::{assets, pass};
use crate::{DeclaredChecksums, ErrorKind, MissingKind, Model, Progress, Result, Selection};

/// Of the files with a SHA-1, it hashes those that hold any of `items`.
pub(super) fn check<'m>(
    model: &'m Model,
    items: impl Iterator<Item = Selection<'m>>,
    progress: &dyn Progress,
    Report { summary, file_problems, missing, .. }: &mut Report,
) -> Result<()> {
    file_problems.extend(read_graph(model).err().map(Into::into));
    if missing.iter().all(|lost| lost.kind != Some(MissingKind::LostAsset)) {
        file_problems.extend(assets::for_each(model, |_, _| Ok(())).err().map(Into::into));
    }
    let mut files = model.declared_checksums()?;
    if !files.is_empty() {
        let ranges = items.flat_map(|item| item.entry().ranges().unwrap_or_default());
        let wanted: HashSet<_> = ranges.filter_map(|range| range.file()).collect();
        // The tensors of a file that cannot be opened say so themselves.
        files.retain(|file| wanted.contains(file.file()) && file.size().is_ok());
    }
    hash(&files, progress, |outcome| {
        let differs = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Checksum);
        summary.file_checksums += u64::from(differs || outcome.is_ok());
        summary.file_checksum_failures += u64::from(differs);
        file_problems.extend(outcome.err().map(Into::into));
        Ok(())
    })
}

/// Fails on the first file that does not have its declared checksum.
pub(crate) fn check_declared_checksums(model: &Model, progress: &dyn Progress) -> Result<()> {
    hash(&model.declared_checksums()?, progress, |outcome| outcome)
}

/// Reads the parts that opening a model skips.
fn read_graph(model: &Model) -> Result<()> {
    let (info, ..) = (model.onnx_info()?, model.meta_graphs()?, model.envelope()?);
    let Some(graph) = model.graph()? else { return Ok(()) };
    // Opsets follow the graph, and a file that is cut between two fields still parses.
    if info.is_some_and(|it| it.ir_version >= 3 && it.opsets.is_empty()) && graph.nodes().len() > 0
    {
        return Err(
            model.locate(error!(Malformed, "the model names no opset; it may be truncated"))
        );
    }
    graph.nodes().flat_map(|node| node.attributes()).try_for_each(|it| it.value().map(drop))
}

fn hash(
    files: &[DeclaredChecksums<'_>],
    progress: &dyn Progress,
    mut emit: impl FnMut(Result<()>) -> Result<()>,
) -> Result<()> {
    let size = |file: &&DeclaredChecksums<'_>| file.size().unwrap_or(0);
    pass::run(progress, "hashing", files.iter(), size, |it| it.verify(), |_, it| emit(it))
}
