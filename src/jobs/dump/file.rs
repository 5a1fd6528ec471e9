//! Finds and opens the file that holds the messages.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::io::reader::SourceReader;
use crate::jobs::protobuf::pages::{Pages, Span};
use crate::model::RootFile;
use crate::{Error, Input, Options, Result};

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
    pub fn open(input: impl Into<Input>, options: &Options) -> Result<Self> {
        let input = input.into();
        // A file that is named is taken as it is, and not for the checkpoint that it belongs to.
        let exact = input.file().map(|file| Input::source(file).named(input.name()));
        let root = RootFile::find(exact.as_ref().unwrap_or(&input), options)?;
        let path = if root.path.as_os_str().is_empty() { input.name() } else { &root.path };
        let pages = root
            .source
            .verify()
            .and_then(|()| Pages::new(Box::new(SourceReader::new(root.source))));
        Ok(Self {
            path: path.into(),
            pages: pages.map_err(|e| Error::io("read the file", e).in_file(path))?,
        })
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

impl fmt::Debug for MessageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MessageFile").field("path", &self.path).finish_non_exhaustive()
    }
}
