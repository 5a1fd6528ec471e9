//! A copy of a model that leaves its large tensors in the user's files, and names their places.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::in_place;
use super::relocate::Relocation;
use super::repoint::{check_all_met, repoint};
use crate::base::error::{Result, error};
use crate::catalog::Catalog;
use crate::format::{Format, align};
use crate::io::FileId;
use crate::io::disk::RealFile;

/// An ONNX model whose large tensors are external data, which lies where the user's files have it.
/// See [`Model::onnx_stub`](crate::Model::onnx_stub).
///
/// onnxruntime maps those files. Nobody may write to them or truncate them while a session lives.
#[derive(Clone)]
pub struct Stub {
    bytes: Vec<u8>,
    folder: PathBuf,
    files: Vec<RealFile>,
    bytes_in_place: u64,
}

impl Stub {
    /// The entry of onnxruntime's session options that is to have the [`folder`](Self::folder).
    pub const FOLDER_KEY: &str = "session.model_external_initializers_file_folder_path";

    /// The serialized model.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The folder that its external data is relative to: an absolute path in UTF-8.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The bytes of the tensors that it leaves in the files.
    pub fn bytes_in_place(&self) -> u64 {
        self.bytes_in_place
    }

    /// Checks that the paths still lead to the files that the stub was made from. Call it once the
    /// session exists: with a file that was replaced meanwhile, that has the wrong weights.
    ///
    /// # Errors
    ///
    /// If a file has changed, or is gone.
    pub fn check_files(&self) -> Result<()> {
        self.files.iter().try_for_each(RealFile::check)
    }

    pub(crate) fn new(catalog: &Catalog) -> Result<Self> {
        catalog.entries().try_for_each(|entry| entry.layout().map(drop))?;
        let mut files = BTreeMap::new();
        for id in catalog.files().stored() {
            let file = catalog.files().real_file(id)?.ok_or_else(|| {
                let why = "onnxruntime can only map a plain file on disk";
                error!(Unsupported, "{why}: download or unpack the model first")
            })?;
            catalog.checksums.then(|| catalog.files().verify(id)).transpose()?;
            files.insert(id, file);
        }
        let folder = common_folder(files.values());
        let locations = files.iter().map(|(&id, file)| Ok((id, location(&file.path, &folder)?)));
        let locations: BTreeMap<_, _> = locations.collect::<Result<_>>()?;

        let graph = super::nodes::model(catalog)?;
        let inline = in_place::find(&graph, files[&FileId::ROOT].has_hard_links);
        let mut placed = BTreeSet::new();
        let messages = repoint(catalog, |extent| {
            let stays = extent.file != FileId::ROOT || inline.contains(&extent);
            placed.extend(stays.then_some(extent));
            Ok(stays.then(|| (locations[&extent.file], extent.offset)))
        })?;
        check_all_met(catalog, |extent| placed.contains(extent))?;

        let mut bytes = Vec::new();
        let changes = Relocation { messages, moves: Vec::new() };
        align::rewrite(catalog, Format::Onnx, &changes, &mut bytes)?;
        let bytes_in_place = placed.iter().map(|extent| extent.len).fold(0, u64::saturating_add);
        Ok(Self { bytes, folder, files: files.into_values().collect(), bytes_in_place })
    }
}

debug_as!(Stub, |it| len: it.bytes.len(), folder: it.folder, bytes_in_place: it.bytes_in_place);

/// onnxruntime follows no link out of its folder, and a Hugging Face cache is made of such links.
fn common_folder<'a>(files: impl Iterator<Item = &'a RealFile>) -> PathBuf {
    let folders = files.filter_map(|file| file.path.parent());
    let common = |one: &'a Path, other: &'a Path| {
        one.ancestors().find(|folder| other.starts_with(folder)).unwrap_or(one)
    };
    folders.reduce(common).map(Path::to_owned).unwrap_or_default()
}

fn location<'a>(file: &'a Path, folder: &Path) -> Result<&'a str> {
    let location = file.to_str().and_then(|_| file.strip_prefix(folder).ok()?.to_str());
    let why = "onnxruntime needs paths in UTF-8, and all on one drive";
    location.ok_or_else(|| error!(Unsupported, "{why}").in_file(file))
}
