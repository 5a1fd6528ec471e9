//! The files that a model names.

use std::collections::HashSet;
use std::path::PathBuf;

use super::tf::{Loader, keras};
use super::{Kind, NoteKind, Report};
use crate::jobs::UnreadableFiles;
use crate::jobs::report::excerpt;
use crate::{ErrorKind, Format, MissingKind, Model};

pub(super) fn check(model: &Model, loaders: &[Loader], report: &mut Report) {
    check_tensors(model, report);
    let mut named: HashSet<PathBuf> = model.input_files().map(Into::into).collect();
    let mut beside = |name: &str| named.extend(model.path().map(|root| root.with_file_name(name)));
    let mut seen = HashSet::new();
    let assets = loaders.iter().flat_map(|loader| &loader.assets);
    for asset in assets.filter(|asset| seen.insert(&asset.filename)) {
        let name = format!("assets/{}", asset.filename);
        let mut outside = |detail: &str| {
            let (node, paths) = (Some(excerpt(&asset.node)), vec![excerpt(&asset.filename)]);
            report.add(Kind::FileRead, detail, |it| (it.node, it.paths) = (node, paths));
        };
        if asset.leads_outside {
            outside("is an asset outside the model");
        } else if model.format() == Format::TfSavedModel {
            match model.open_file(&name) {
                Err(error) if error.remedy().is_some() => {
                    outside("is an asset that is a link to outside the model")
                }
                Err(error) if error.is_not_found() => report.note(NoteKind::MissingFiles, &name),
                // An asset is not read, so it may be a folder or a stand-in from Git LFS.
                Err(_) | Ok(_) => beside(&name),
            }
        }
    }
    match model.format() {
        Format::TfSavedModel => {
            ["fingerprint.pb", keras::METADATA_FILE].into_iter().for_each(beside);
            note_lost_variables(model, report);
        }
        Format::TfCheckpoint | Format::TfCheckpointV1 => beside("checkpoint"),
        _ => {}
    }
    super::folder::check(model, &named, report);
}

/// A tensor that cannot be located leaves the audit incomplete, since its bytes are unknown.
fn check_tensors(model: &Model, report: &mut Report) {
    let mut files = UnreadableFiles::default();
    for entry in model.entries() {
        let Err(error) = entry.layout() else { continue };
        if error.kind() == ErrorKind::Forbidden {
            report.add(
                Kind::FileRead,
                format_args!("is stored outside the model: {error}"),
                |it| {
                    (it.node, it.scope) = (Some(excerpt(entry.name())), excerpt(entry.scope()));
                },
            );
        }
        if !files.add(&error) {
            report.fail(error);
        }
    }
    for (error, _) in files.iter() {
        report.fail(error.clone());
    }
}

fn note_lost_variables(model: &Model, report: &mut Report) {
    // An error here is one in the graph, which is in the report already.
    let missing = model.missing().unwrap_or_default();
    let kinds = [MissingKind::LostVariables, MissingKind::UnseenVariables];
    if missing.iter().any(|missing| kinds.contains(&missing.kind())) {
        report.note(NoteKind::MissingFiles, "variables/");
    }
}
