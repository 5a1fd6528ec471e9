//! Writes damaged variants of a model, to test a loader with.
//!
//! Flipping random bits mostly breaks the framing or a checksum, so a loader stops at its first
//! check. Each variant here has one protobuf field changed instead, with the lengths and checksums
//! around it mended. It parses, and the damage reaches the code that interprets the field.
//!
//! ```
//! use tensorwire::{Model, jobs::mutate};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let out = folder.path().join("corpus");
//! let model = Model::open("testdata/mlp.onnx")?;
//! for variant in mutate::write(&model, &out, 0..10, &())? {
//!     println!("{}: {} {}", variant.path.display(), variant.field, variant.change);
//! }
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod change;
mod file;
mod sites;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use self::file::MessageFile;
use self::sites::Sites;
use crate::base::error::error;
use crate::base::progress;
use crate::io::reader::SourceReader;
use crate::io::{FileId, relative};
use crate::jobs::output::{bad_output, cannot_write, check_local};
use crate::jobs::{assets, report};
use crate::{Error, Limit, Model, Progress, Result, Source};

/// A copy of a model with one change.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Variant {
    /// Its root file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// The way to the field that was changed, such as `graph.initializer[2].dims[0]`.
    pub field: String,
    /// What was done to the field, such as `384 -> -1`.
    pub change: String,
}

fn lossy<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    report::lossy_path(&Some(path), out)
}

/// Makes the folder `out`, with a folder for each of the `numbers` that holds a whole model.
///
/// A variant depends only on the model and its number, which seeds the choice of the change.
///
/// # Errors
///
/// If `out` exists, the model is damaged or has no protobuf messages, or all variants together
/// would pass [`Limit::Work`]. The folder is not left behind then.
pub fn write(
    model: &Model,
    out: &Path,
    numbers: Range<u64>,
    progress: &dyn Progress,
) -> Result<Vec<Variant>> {
    /// What a variant counts for at least, so that the limit bounds their number too.
    const SMALLEST: u64 = 8 << 10;
    check_local(out)?;
    let count = numbers.end.saturating_sub(numbers.start);
    let bytes = size(model)?.max(SMALLEST).saturating_mul(count);
    model.limits().check(Limit::Work, bytes, "writing so many variants")?;
    model.verify_files()?;
    let corpus = Corpus::new(model).map_err(|error| model.locate(error))?;
    let sites = Sites::of(&corpus.parsed, model.limits()).map_err(|error| model.locate(error))?;

    // The working directory may change before the last variant is written.
    let place = std::path::absolute(out).map_err(|cause| cannot_write(out, cause))?;
    place
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::create_dir(&place))
        .map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => bad_output(out, "the output must be a new folder"),
            _ => cannot_write(out, cause),
        })?;
    let write_one = |number| {
        let name = format!("{number:06}");
        let path = out.join(&name).join(&corpus.files[0].1);
        let changed = corpus.write(&sites, number, &place.join(name));
        let variant = changed.map(|(field, change)| Variant { path, field, change });
        progress.advance(bytes / count);
        if progress.is_cancelled() { Err(progress::cancelled()) } else { variant }
    };
    progress::during(progress, "mutating", bytes, || numbers.map(write_one).collect::<Result<_>>())
        .inspect_err(|_| _ = fs::remove_dir_all(&place))
}

/// The bytes of the model's files and assets.
fn size(model: &Model) -> Result<u64> {
    let (files, mut size) = (model.catalog.files(), 0_u64);
    let mut add = |file: &dyn Source| size = size.saturating_add(file.size());
    for id in files.stored() {
        add(files.source(id)?);
    }
    assets::for_each(model, |_, asset| {
        add(asset);
        Ok(())
    })?;
    Ok(size)
}

/// What every variant is made from.
struct Corpus<'m> {
    model: &'m Model,
    /// Each file of the model under its relative name, the root first.
    files: Vec<(FileId, PathBuf)>,
    /// Those that can be changed.
    parsed: Vec<MessageFile<'m>>,
}

impl<'m> Corpus<'m> {
    fn new(model: &'m Model) -> Result<Self> {
        let all = model.catalog.files();
        // A compressed model has only the name of its file, such as `model.onnx.gz`.
        let name = model.path().and_then(Path::file_name).or(all.label.file_stem());
        let root = Path::new(name.unwrap_or("model".as_ref()));
        let mut files = vec![(FileId::ROOT, root.to_owned())];
        // A model may keep external data in its own file.
        for id in all.stored().filter(|&id| id != FileId::ROOT && all.name(id) != root) {
            relative::contained(&all.name(id).to_string_lossy(), "the name")?;
            files.push((id, all.name(id).into()));
        }
        let parsed = files.iter().filter_map(|&(id, _)| MessageFile::read(model, id).transpose());
        let parsed = parsed.collect::<Result<Vec<_>>>()?;
        if parsed.is_empty() {
            return Err(error!(Unsupported, "{} has no protobuf fields to change", model.format()));
        }
        Ok(Self { model, files, parsed })
    }

    /// Gives the field that was changed, and the change.
    fn write(&self, sites: &Sites<'_>, number: u64, folder: &Path) -> Result<(String, String)> {
        let mut rng = Rng::with_seed(number);
        let site = sites.choose(&mut rng)?;
        let (bytes, change) = change::apply(&site, sites, &mut rng)?;
        let (field, changed) = (site.describe()?, site.replace(bytes));
        let copy = |name: &Path, file: &dyn Source| {
            create(&folder.join(name), |out| {
                io::copy(&mut SourceReader::through(file), out).map(drop)
            })
        };
        for (id, name) in &self.files {
            if *id == site.file.id {
                create(&folder.join(name), |out| site.file.write(site.message, &changed, out))?;
            } else {
                copy(name, self.model.catalog.files().source(*id)?)?;
            }
        }
        assets::for_each(self.model, |name, asset| {
            let name = PathBuf::from(relative::contained(name, "the name")?);
            // An asset may be named twice, or be one of the files above.
            if folder.join(&name).exists() { Ok(()) } else { copy(&name, asset) }
        })?;
        Ok((field, change))
    }
}

/// A corpus can be made again, so its files are not synced.
fn create(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut out = BufWriter::with_capacity(1 << 18, File::create_new(path)?);
        fill(&mut out).and_then(|()| out.flush())
    };
    write().map_err(|cause| cannot_write(path, cause))
}
