//! Finds and opens the file that holds the messages.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::protobuf::pages::{Pages, Span};
use crate::{Error, Input, Opener, Result};

/// How a checkpoint's index, and a V1 checkpoint, end.
const TABLE_MAGIC: u64 = 0xdb47_7524_8b80_fb57;

/// An open file of protobuf messages.
pub struct MessageFile {
    path: PathBuf,
    pub(super) pages: Pages,
}

impl MessageFile {
    /// Opens a file, or the file that describes the model in a folder or an archive. It is read in
    /// pieces as they are needed.
    pub fn open(opener: &Opener, input: &Input) -> Result<Self> {
        if let Input::Path(folder) = input
            && folder.is_dir()
        {
            return Self::open_file(opener, &Input::Path(root_file(opener, folder)?));
        }
        if let Input::Store(path, store) = input
            && store.open(&path.to_string_lossy()).is_err()
            && let Ok(root) = tensorwire::Options::new().root_in(&**store, &path.to_string_lossy())
        {
            return Self::open_file(opener, &Input::Store(root.into(), store.clone()));
        }
        Self::open_file(opener, input)
    }

    fn open_file(opener: &Opener, input: &Input) -> Result<Self> {
        let path = input.name();
        let pages =
            Pages::new(opener.contents(input)?).map_err(|error| Error::read(path, error))?;
        Ok(Self { path: path.into(), pages })
    }

    /// What messages should call it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The format of tensors that this is, if it is one with no messages.
    pub(super) fn array_format(&mut self) -> Option<&'static str> {
        let mut head = self.pages.whole();
        let [start, next] = [8, 1].map(|len| self.pages.take_number(&mut head, Some(len)).ok());
        match (start?.to_le_bytes(), next?) {
            ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => Some("an npy"),
            ([.., 0, 0, 0, 0], 0x7b) => Some("a safetensors"),
            _ => None,
        }
    }

    /// Which part of a checkpoint this seems to be, if it is no message.
    pub(super) fn checkpoint_part(&mut self) -> Option<&'static str> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let whole = self.pages.whole();
        let mut tail = Span { start: whole.end.saturating_sub(8), ..whole };
        if self.pages.take_number(&mut tail, Some(8)).is_ok_and(|magic| magic == TABLE_MAGIC) {
            Some("table of tensors")
        } else if wildmatch::WildMatch::new("*.data-?????-of-?????").matches(&name) {
            Some("data shard")
        } else {
            (name == "checkpoint").then_some("state file, in plain text")
        }
    }
}

fn root_file(opener: &Opener, folder: &Path) -> Result<PathBuf> {
    // A SavedModel that does not open is just what someone would want to look into.
    let saved_model = folder.join("saved_model.pb");
    if saved_model.exists() {
        return Ok(saved_model);
    }
    let model = opener.open(&Input::Path(folder.into()))?.model;
    Ok(model.path().unwrap_or(folder).into())
}

impl fmt::Debug for MessageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MessageFile").field("path", &self.path).finish_non_exhaustive()
    }
}
