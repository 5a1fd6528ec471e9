//! The files of one model, in memory.

use std::path::Path;
use std::{fs, io};

use tensorwire::{Model, Options, Result};

/// Named files. The first is the root: the `.onnx`, `.pb` or `.index`.
#[derive(Clone, Debug)]
pub struct Files(pub Vec<(String, Vec<u8>)>);

/// In the packed form, this precedes each file's name, a newline and its contents.
const MARK: &[u8] = b"<<FILE>>";

/// In a fuzzer's input, this separates two models.
pub const PAIR_MARK: &[u8] = b"<<VERSUS>>";

impl Files {
    /// One file, whose name says nothing.
    pub fn single(bytes: impl Into<Vec<u8>>) -> Self {
        Self(vec![("model".into(), bytes.into())])
    }

    /// Reads the files of a model that was opened from disk.
    pub fn of(model: &Model) -> io::Result<Self> {
        let folder = model.path().and_then(Path::parent).unwrap_or(Path::new(""));
        let read = |path: &Path| {
            let name = path.strip_prefix(folder).map_err(io::Error::other)?;
            Ok((name.to_string_lossy().replace('\\', "/"), fs::read(path)?))
        };
        model.files().map(read).collect::<io::Result<_>>().map(Self)
    }

    /// Writes the files into `folder`.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|(name, bytes)| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, bytes)
        })
    }

    /// Opens the model through a resolver, which checks that no name leads out of the folder.
    pub fn open(self, options: &Options) -> Result<Model> {
        let root = self.0[0].0.clone();
        options.resolve(&root, move |name| {
            assert!(!name.starts_with('/') && name.split('/').all(|part| part != ".."), "{name}");
            let found = self.0.iter().find(|(known, _)| known == name);
            found.map(|(_, bytes)| bytes.clone()).ok_or(io::ErrorKind::NotFound.into())
        })
    }

    /// All files as one fuzzer input.
    pub fn pack(&self) -> Vec<u8> {
        let parts = self.0.iter().flat_map(|(name, bytes)| [MARK, name.as_bytes(), b"\n", bytes]);
        parts.collect::<Vec<_>>().concat()
    }

    /// The reverse of [`Self::pack`]. Any other input is a single file.
    pub fn unpack(input: &[u8]) -> Self {
        let Some(packed) = input.strip_prefix(MARK) else { return Self::single(input) };
        let ends = memchr::memmem::find_iter(packed, MARK).chain([packed.len()]);
        let mut start = 0;
        let file = |end| {
            let part = &packed[start..end];
            start = end + MARK.len();
            let (name, rest) = part.split_at(memchr::memchr(b'\n', part).unwrap_or(part.len()));
            let name = String::from_utf8_lossy(name).replace("..", "_");
            (name.trim_start_matches('/').into(), rest.get(1..).unwrap_or_default().into())
        };
        Self(ends.map(file).collect())
    }
}
