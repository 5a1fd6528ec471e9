//! Builds the index of a model, with the reader of its format.

use std::sync::OnceLock;

use super::root::RootFile;
use super::{Model, Options};
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::index::{Builder, Index};
use crate::catalog::{Backing, Catalog, Lister, Probe};
use crate::format::{Format, detect};
use crate::io::disk::OpenFile;
use crate::io::input::{Input, Place};
use crate::io::{Files, Window};
use crate::proto::{FileBytes, Outline};

pub(super) fn open(root: RootFile, input: &Input, options: &Options) -> Result<Model> {
    let (name, limits) = (&root.name().to_owned(), options.limits);
    let RootFile { source, path, label, siblings, mapped, is_unclosed } = root;
    let (mut files, mapped) = (Files::new(source.clone(), path.clone(), siblings), mapped.as_ref());
    let mut build = || {
        let probe = &Probe::new(&*source, name, &limits);
        // A partition with no records is a whole gzip stream of nothing, unlike a failed download.
        let is_partition = source.size() == 0
            && label.file_name().is_some_and(|name| name.to_string_lossy().contains("record"));
        let format = options.format.or(is_partition.then_some(Format::TfRecord));
        let format = format.map_or_else(|| detect::detect(probe), Ok)?;
        let listed = list(format, probe, mapped, &mut files);
        // A format that was named for an error page fails somewhere inside; say what the file is.
        if listed.as_ref().is_err_and(|error| error.kind() == ErrorKind::Malformed) {
            detect::refuse_other(format, probe)?;
        }
        let (index, outline) = listed?;
        files.advise_on_missing(|| format.container().renamed_files(&path));
        if options.format.is_some() {
            detect::confirm(format, !index.rows().is_empty(), probe)?;
        }
        Ok((format, index, outline))
    };
    let (format, index, outline) = build().map_err(|e: Error| e.in_file(&path).in_file(&label))?;
    files.label = label;
    let backing = Backing { files, index, outline, limits, passed: OnceLock::new() };
    let catalog = Catalog::new(backing, format.container(), options.checksums);
    // Bytes that were decompressed are not kept alive for their name.
    let input = match input.place {
        Place::Alone(_) => Input::bytes([]).named(input.name()),
        _ => input.clone(),
    };
    Ok(Model { format, catalog, input, is_unclosed, weights: OnceLock::new() })
}

fn list(
    format: Format,
    &Probe { source, name, limits, .. }: &Probe<'_>,
    mapped: Option<&OpenFile>,
    files: &mut Files,
) -> Result<(Index, Option<Outline>)> {
    let (container, size) = (format.container(), source.size());
    let read = |schema| Outline::read(&mut Window::new(source, size), 0..size, schema, limits);
    let outline =
        container.schema().filter(|_| source.in_memory().is_none()).map(read).transpose()?;
    let root = FileBytes::root(source, outline.as_ref());
    let mut lister =
        Lister { index: Builder::new(limits), files, limits, source, name, root, mapped };
    container.list(&mut lister).map_err(|error| root.locate(error))?;
    Ok((lister.index.finish(), outline))
}
