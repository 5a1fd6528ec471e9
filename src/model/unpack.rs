//! Looks through compression and archives for a model's root file.

use std::path::Path;
use std::sync::Arc;

use super::Options;
use super::root::RootFile;
use crate::base::error::{ErrorKind, Result, error};
use crate::base::limits::Limit;
use crate::catalog::{Claim, Probe};
use crate::format::detect::claimed_format;
use crate::format::tf::record::start::FileStart;
use crate::format::{Format, search};
use crate::io::archive::{Archive, Kind};
use crate::io::compression::{Compression, Decompressor};
use crate::io::input::{Input, Place};
use crate::io::reader::SourceReader;
use crate::io::siblings::no_model;
use crate::io::tree::Tree;
use crate::io::{head, spill};

/// An archive may be compressed, but nothing in it is unpacked again. So no input nests for ever.
pub(super) fn find(input: &Input, options: &Options) -> Result<RootFile> {
    if let Some((path, inner)) = enclosing_file(input) {
        match RootFile::named(&input.clone().named(path), options) {
            // In a store, a folder can be named like an archive.
            Err(error) if error.is_not_found() => {}
            file => {
                let member = look_inside(&mut file?, path, inner, options);
                if let Some(member) = member.map_err(|e| e.in_file(path))? {
                    return Ok(member);
                }
            }
        }
    }
    let mut file = RootFile::search(input, options)?;
    let path = if file.path.as_os_str().is_empty() { input.name() } else { &file.path }.to_owned();
    let member = look_inside(&mut file, &path, Path::new(""), options);
    Ok(member.map_err(|e| e.in_file(&path))?.unwrap_or(file))
}

/// The file that the path of `input` leads through, if there may be one, and the rest of the path.
fn enclosing_file(input: &Input) -> Option<(&Path, &Path)> {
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
    Some((path, input.name().strip_prefix(path).ok()?))
}

/// Decompresses `file`. If it is an archive, gives the root file of the model at `inner`.
fn look_inside(
    file: &mut RootFile,
    path: &Path,
    inner: &Path,
    options: &Options,
) -> Result<Option<RootFile>> {
    /// Archives that are a model of a kind that is not read, and a member that tells each.
    const FOREIGN: [(&str, &str); 2] = [
        ("model.weights.h5", "a Keras .keras file, whose weights are in HDF5; export a SavedModel"),
        ("data.pkl", "a PyTorch file, whose tensors are described by a Python pickle"),
    ];
    decompress(file, options)?;
    let Some(kind) = Kind::of(&file.source)? else { return Ok(None) };
    let is_npz = |format: Format| format.name() == "npz";
    let is_whole = inner.as_os_str().is_empty();
    let probe = Probe::new(&file.source, file.name(), &options.limits);
    let claimed = claimed_format(&probe)?.filter(|_| is_whole);
    let is_named_npz = kind == Kind::Zip
        && is_whole
        && options.format.map_or(path.extension().is_some_and(|it| it == "npz"), is_npz);
    // A file that a framework would read as it is must be read so here.
    if is_named_npz || claimed.is_some_and(|format| !is_npz(format)) || is_as_told(&probe, options)?
    {
        return Ok(None);
    }
    let archive = Archive::new(path, kind, file.source.clone(), options.limits, options.checksums)?;
    let (inner, archive) = (archive.path_of(inner)?, Arc::new(archive));
    // A zip that starts with an array is an npz, unless there is a model beside the arrays.
    if claimed.is_some() && !search::holds_model(&Tree::of(&*archive), inner.as_ref())? {
        return Ok(None);
    }
    RootFile::search(&Input::store(archive.clone(), &inner), options).map(Some).map_err(|error| {
        let foreign = FOREIGN.into_iter().find(|(name, _)| archive.members.has_any(name));
        foreign.filter(|_| error.kind() != ErrorKind::Io).map_or(error, |(_, what)| no_model(what))
    })
}

/// Replaces `file` with what it decompresses to, if it is compressed.
fn decompress(file: &mut RootFile, options: &Options) -> Result<()> {
    /// How zlib's header starts, unless the writer chose a small window.
    const USUAL_ZLIB: u8 = 0x78;
    let (stored, limits) = (&file.source.clone(), &options.limits);
    let Some(compression) = Compression::suggested_by(&head(stored, 3)?) else { return Ok(()) };
    // A file that a framework would read as it is must be read so here, whatever its start spells.
    let probe = Probe::new(stored, file.name(), limits);
    if claimed_format(&probe)?.is_some() || is_as_told(&probe, options)? {
        return Ok(());
    }
    let head = head(stored, FileStart::LEN)?;
    let is_records = FileStart::of(&head).is_some();
    // Text and protobuf often spell the header of zlib with a small window.
    let may_be_chance = compression == Compression::Zlib && head[0] != USUAL_ZLIB && !is_records;
    // `spill` bounds the output, by the limit on expansion.
    let unlimited = limits.with(Limit::Work, u64::MAX);
    let mut plain = Decompressor::new(Some(compression), SourceReader::through(stored), unlimited);
    let (contents, is_unclosed) =
        (spill::spill(&mut plain, stored.size(), &mut 0, limits), plain.is_unclosed);
    let contents = match contents {
        Err(error) if error.is_damage() && may_be_chance => return Ok(()),
        Ok(_) if is_unclosed && may_be_chance => return Ok(()),
        contents => contents?,
    };
    // Only records are whole at any length; a message would have lost its last fields.
    if is_unclosed && !is_records && contents.size() > 0 {
        return Err(error!(Malformed, "cannot decompress it: the stream was never closed"));
    }
    *file = RootFile { label: file.path.clone(), is_unclosed, ..RootFile::alone(contents) };
    Ok(())
}

/// Whether the bytes suit a format that the user has named, though they would not tell it.
fn is_as_told(probe: &Probe<'_>, options: &Options) -> Result<bool> {
    let claim = options.format.map(|format| format.container().recognise(probe)).transpose()?;
    Ok(claim == Some(Claim::IfTold))
}
