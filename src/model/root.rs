//! From an input to the file that describes its model, and to where the model's other files are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Options;
use crate::base::error::Result;
use crate::format::search::root_file;
use crate::io::Source;
use crate::io::disk::{Access, OpenFile, PinnedFile, Stamp};
use crate::io::folder::Folder;
use crate::io::input::{Input, Place};
use crate::io::siblings::Siblings;
use crate::io::tree::{self, Tree};

pub(crate) struct RootFile {
    pub source: Arc<dyn Source>,
    /// Empty if the bytes are not those of a file.
    pub path: PathBuf,
    /// The compressed file that they came out of.
    pub label: PathBuf,
    pub siblings: Siblings,
    /// The file that `source` is a mapping of, if it is one.
    pub mapped: Option<OpenFile>,
    pub is_unclosed: bool,
}

impl RootFile {
    /// The root file that `input` stands for.
    pub(crate) fn find(input: &Input, options: &Options) -> Result<Self> {
        #[cfg(feature = "archives")]
        return super::unpack::find(input, options);
        #[cfg(not(feature = "archives"))]
        Self::search(input, options)
    }

    /// Follows the formats' rules for prefixes and folders, and looks into no archive.
    pub(super) fn search(input: &Input, options: &Options) -> Result<Self> {
        let tree = match &input.place {
            Place::Disk(_) => Tree::default(),
            Place::Store(store) => Tree::of(&**store),
            Place::Resolver(_) | Place::Alone(_) => return Self::named(input, options),
        };
        let path = root_file(&tree, &input.name, options.format);
        let path = if tree.is_disk() { crate::io::backup::check(&input.name, path) } else { path };
        Self::named(&input.clone().named(path.map_err(|e| e.in_file(&input.name))?), options)
    }

    /// The very file that `input` names.
    pub(super) fn named(input: &Input, options: &Options) -> Result<Self> {
        let path = &input.name;
        let (source, siblings, mapped) = match &input.place {
            &Place::Disk(access) => {
                let opened = OpenFile::new(path).map_err(|e| e.in_file(path))?;
                let folder = Folder::of(path, Stamp::of(&opened), &options.folders, access)?;
                let (source, mapped) = match access {
                    Access::Read | Access::Map(_) => {
                        let contents = opened.contents(access).map_err(|e| e.in_file(path))?;
                        (contents, matches!(access, Access::Map(_)).then_some(opened))
                    }
                    _ => (Arc::new(PinnedFile::new(opened, access, true)) as _, None),
                };
                (source, Siblings::Disk(folder), mapped)
            }
            Place::Store(store) | Place::Resolver(store) => {
                (input.file()?, Siblings::in_store(store.clone(), &tree::name_of(path)), None)
            }
            Place::Alone(source) => return Ok(Self::alone(source.clone())),
        };
        Ok(Self { path: path.clone(), siblings, mapped, ..Self::alone(source) })
    }

    pub(super) fn alone(source: Arc<dyn Source>) -> Self {
        let (path, label) = Default::default();
        Self { source, path, label, siblings: Siblings::Nowhere, mapped: None, is_unclosed: false }
    }

    /// Its name without the folder, which can tell its format.
    pub(super) fn name(&self) -> &Path {
        Path::new(self.path.file_name().unwrap_or_default())
    }
}
