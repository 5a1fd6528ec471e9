//! Tells what a model could do, and what it hides, before anything loads it.
//!
//! ```
//! let model = tensorwire::Model::open("testdata/tf/saved_model")?;
//! let report = tensorwire::jobs::audit::audit(&model);
//! assert!(report.is_ok(&[]), "{:?}", report.findings);
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod files;
mod folder;
mod loadable;
mod nodes;
mod ops;
mod pickle;
mod report;
mod tf;
mod unused;
mod weights;

pub use self::report::{Finding, Kind, Note, NoteKind, Report};
use self::tf::Loader;
pub use self::unused::unused_bytes;
use crate::base::error::error;
use crate::jobs::protobuf::with_root;
use crate::{Format, Model, Result};

/// Looks at every node and accounts for every byte of a model. It runs nothing from it.
///
/// If the model was opened from a folder or an archive, each other file in that which a framework
/// could load is [`Kind::Unaudited`].
///
/// What cannot be read is among the report's errors, and the rest is still looked at.
pub fn audit(model: &Model) -> Report {
    let mut report = Report::new(model.format());
    report.attempt(check_name(model));
    report.attempt(model.verify_files());
    report.attempt(with_root(model, |root| root.file.check(0..root.file.size, Some(root.schema))));
    let loaders = report.attempt(Loader::all(model)).unwrap_or_default();
    if let Some(Some(graph)) = report.attempt(model.graph()) {
        report.ops = graph.ops();
        nodes::check(model.format(), &graph, &loaders, &mut report);
        weights::note_unused(model, &graph, &loaders, &mut report);
    }
    if model.format() == Format::TfSavedModel {
        tf::keras::find_lambdas(model, &loaders, &mut report);
    }
    files::check(model, &loaders, &mut report);
    unused::check(model, &mut report);
    report.findings.sort_by_key(|finding| finding.kind);
    report.allow(&[])
}

/// A loader goes by the name. If the bytes pass for something else, the audit would miss its graph.
fn check_name(model: &Model) -> Result<()> {
    let (Some(path), found) = (model.path(), model.format()) else { return Ok(()) };
    let named = match path.extension().and_then(|extension| extension.to_str()) {
        _ if path.ends_with("saved_model.pb") => Format::TfSavedModel,
        Some("onnx") => Format::Onnx,
        Some("meta") => Format::TfMetaGraph,
        _ => found,
    };
    if named != found {
        let error = error!(UnknownFormat, "its name says {named}, but it was read as {found}");
        return Err(error.in_file(path));
    }
    Ok(())
}
