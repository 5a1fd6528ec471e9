//! Looks through compression and archives for a model's root file.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::Options;
use super::root::RootFile;
use crate::base::error::{ErrorKind, Result, error};
use crate::base::limits::Limit;
use crate::format::Format;
use crate::format::detect::detect;
use crate::format::tf::record::stream::Start;
use crate::io::archive::Archive;
use crate::io::compression::{Compression, Decompressor};
use crate::io::input::{Input, Place};
use crate::io::reader::SourceReader;
use crate::io::{head, spill};

/// An archive may be compressed, but nothing in it is unpacked again. So no input nests for ever.
pub(super) fn find(input: &Input, options: &Options) -> Result<RootFile> {
    if let Some((path, inner)) = enclosing_file(input)
        && let Ok(file) = RootFile::named(&input.clone().named(path), options)
        && let Ok(member) = look_inside(file, path, &inner, options).map_err(|e| e.in_file(path))?
    {
        return Ok(member);
    }
    let file = RootFile::search(input, options)?;
    let path = if file.path.as_os_str().is_empty() { input.name() } else { &file.path }.to_owned();
    let (Ok(root) | Err(root)) =
        look_inside(file, &path, "", options).map_err(|e| e.in_file(&path))?;
    Ok(root)
}

/// The file that the path of `input` leads through, if there may be one, and the rest of the path.
fn enclosing_file(input: &Input) -> Option<(&Path, String)> {
    let mut folders = input.name().ancestors().skip(1);
    let is_archive = |suffix| ["tar", "gz", "tgz", "zip"].iter().any(|it| *it == suffix);
    let path = match input.place {
        Place::Disk(_) => {
            folders.find_map(|it| Some((it, it.metadata().ok()?))).filter(|it| it.1.is_file())?.0
        }
        // In a store, each try is a request.
        Place::Store(_) => folders.find(|it| it.extension().is_some_and(is_archive))?,
        Place::Resolver(_) | Place::Alone(_) => return None,
    };
    Some((path, input.name().strip_prefix(path).ok()?.to_string_lossy().into()))
}

/// The root file of the model at `inner` if `file` is an archive; or else `file`, decompressed.
fn look_inside(
    file: RootFile,
    path: &Path,
    inner: &str,
    options: &Options,
) -> Result<Result<RootFile, RootFile>> {
    /// Archives that are a model of a kind that is not read, and a member that tells each.
    const FOREIGN: [(&str, &str); 2] = [
        ("model.weights.h5", "a Keras .keras file, whose weights are in HDF5; export a SavedModel"),
        ("data.pkl", "a PyTorch file, whose tensors are described by a Python pickle"),
    ];
    let file = decompressed(file, options)?;
    let is_npz = inner.is_empty() && is_npz(&file, options)?;
    if is_npz && (options.format.is_some() || path.extension().is_some_and(|it| it == "npz")) {
        return Ok(Err(file));
    }
    let search = |archive: Archive| {
        let (inner, archive) = (archive.path_of(inner)?, Arc::new(archive));
        let has = |telling| archive.names().any(|name| name.rsplit('/').next() == Some(telling));
        RootFile::search(&Input::store(archive.clone(), &inner), options).map_err(|error| {
            let foreign = FOREIGN.into_iter().find(|&(telling, _)| has(telling));
            foreign.map_or(error, |(_, what)| {
                error!(UnknownFormat, "cannot read tensors from this file: it is {what}")
            })
        })
    };
    let may_hold_model =
        |archive: &Archive| !is_npz || archive.names().any(|it| !it.ends_with(".npy"));
    let member = Archive::new(path, &file.source, &options.limits)
        .and_then(|it| it.filter(may_hold_model).map(search).transpose());
    // A zip that starts with an array is an npz, unless there is a model beside the arrays.
    match member {
        Ok(Some(root)) if !is_npz || root.path.extension().is_none_or(|it| it != "npy") => {
            Ok(Ok(root))
        }
        Err(error) if !is_npz || error.kind() == ErrorKind::Io => Err(error),
        Ok(_) | Err(_) => Ok(Err(file)),
    }
}

fn is_npz(file: &RootFile, options: &Options) -> Result<bool> {
    let is_zip = head(&file.source, 2)? == &b"PK"[..];
    let format = if is_zip { options.format.or(claimed_format(file, options)?) } else { None };
    Ok(format.is_some_and(|format| format.name() == "npz"))
}

/// The format that takes the bytes for its own, if any does.
fn claimed_format(file: &RootFile, options: &Options) -> Result<Option<Format>> {
    match detect(&file.source, file.name(), &options.limits) {
        Err(error) if error.kind() == ErrorKind::Io => Err(error),
        detected => Ok(detected.ok()),
    }
}

/// What `file` decompresses to, or else the file itself.
fn decompressed(file: RootFile, options: &Options) -> Result<RootFile> {
    /// How zlib's header starts, unless the writer chose a small window.
    const USUAL_ZLIB: u8 = 0x78;
    let (stored, limits) = (&file.source, &options.limits);
    let Some(compression) = Compression::suggested_by(&head(stored, 3)?) else { return Ok(file) };
    // A file that a framework would read as it is must be read so here, whatever its start spells.
    if claimed_format(&file, options)?.is_some() {
        return Ok(file);
    }
    let head = head(stored, Start::LEN)?;
    let is_records = Start::of(&head).is_some();
    // Text and protobuf often spell the header of zlib with a small window.
    let may_be_chance = compression == Compression::Zlib && head[0] != USUAL_ZLIB && !is_records;
    let mut plain = Decompressor::new(
        Some(compression),
        SourceReader::through(stored),
        limits.with(Limit::Work, u64::MAX),
    );
    let contents = spill::spill(
        plain.by_ref(),
        spill::allowance(stored.size(), limits),
        spill::IN_MEMORY,
        limits,
    );
    let is_unclosed = plain.is_unclosed();
    let contents = contents.and_then(|contents| {
        match is_unclosed && !is_records && (contents.size() > 0 || may_be_chance) {
            // Only records are whole at any length; a message would have lost its last fields.
            true => Err(error!(Malformed, "cannot decompress it: the stream was never closed")),
            false => Ok(contents),
        }
    });
    match contents {
        Ok(contents) => Ok(RootFile { label: file.path, is_unclosed, ..RootFile::alone(contents) }),
        Err(error) if error.is_damage() && may_be_chance => Ok(file),
        Err(error) => Err(error),
    }
}
