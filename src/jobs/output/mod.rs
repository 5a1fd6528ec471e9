//! Writes files whole or not at all, and never over the input.

mod replace;
mod writeback;

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use self::replace::Replacement;
use self::writeback::Writeback;
use crate::base::error::error;
use crate::base::progress;
use crate::io::anchor::Anchor;
use crate::io::backup;
use crate::{Error, ErrorKind, Format, Model, Options, Progress, Result, is_url, without_secrets};

/// The files of the model that a job writes. None is in its place until all are complete.
pub struct Outputs<'a> {
    /// The file that names any others.
    root: &'a Path,
    anchor: Anchor,
    inputs: HashSet<FileKey>,
    progress: &'a dyn Progress,
}

/// A complete file under a temporary name, which is removed unless it is committed.
pub struct StagedFile {
    temporary: TempPath,
    path: PathBuf,
}

impl<'a> Outputs<'a> {
    /// No file of `input` may be replaced. Each byte that is written advances `progress`.
    pub fn new(root: &'a Path, input: Option<&Model>, progress: &'a dyn Progress) -> Result<Self> {
        // A member's path leads through its archive.
        let inputs = input
            .into_iter()
            .flat_map(|model| model.input_files().map(|file| model.input.anchor.locate(file)));
        let inputs = inputs.filter_map(|input| input.ancestors().find_map(file_key)).collect();
        let outputs = Self { root, anchor: Anchor::of(root), inputs, progress };
        check_local(root).and_then(|()| outputs.check(root)).map(|()| outputs)
    }

    /// Where a file of the output is, whatever the working directory has become.
    pub fn locate(&self, path: &Path) -> PathBuf {
        self.anchor.locate(path)
    }

    /// Writes a model that is only its root file.
    pub fn write<T>(&self, fill: impl FnOnce(&mut FileWriter<'_>) -> io::Result<T>) -> Result<T> {
        let (staged, value) = self.stage(self.root, fill)?;
        staged.temporary.persist(staged.path).map_err(|e| cannot_write(self.root, e.error))?;
        Ok(value)
    }

    /// Lets `fill` write a temporary file beside `path`, and syncs it.
    pub fn stage<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut FileWriter<'_>) -> io::Result<T>,
    ) -> Result<(StagedFile, T)> {
        self.check(path)?;
        let written = self
            .write_temporary(&self.locate(path), fill)
            .map_err(|cause| cannot_write(path, cause));
        // Syncing can take longer than writing, and may be the last chance to turn back.
        if self.progress.is_cancelled() { Err(progress::cancelled()) } else { written }
    }

    /// Keeps other writers of the model out until the result is dropped.
    pub fn lock(&self) -> Result<Replacement> {
        Replacement::begin(self.locate(self.root)).map_err(|cause| self.cannot_replace(cause))
    }

    /// Puts `files` in place, all or none; the root is the last. Under the lock, `inspect` may
    /// refuse, or name old files to remove.
    pub fn commit(
        &self,
        files: Vec<StagedFile>,
        inspect: impl FnOnce() -> Result<Vec<PathBuf>>,
    ) -> Result<()> {
        let (replacement, mut obsolete) = (self.lock()?, inspect()?);
        obsolete.retain(|old| self.check(old).is_ok());
        let replaced = replacement.finish(&files, &obsolete, &mut |from, to| fs::rename(from, to));
        replaced.map_err(|cause| self.cannot_replace(cause))
    }

    /// Where the other files of the model that is to be replaced are, if it opens as `format`.
    pub fn old_parts(&self, format: Format) -> Vec<PathBuf> {
        let root = &*self.locate(self.root);
        let old = root.is_file().then(|| Options::new().format(format).open(root).ok());
        let Some(old) = old.flatten().filter(|old| old.path() == Some(root)) else {
            return Vec::new();
        };
        old.files().filter(|&file| file != root).map(PathBuf::from).collect()
    }

    /// Refuses a path that must not be replaced.
    fn check(&self, path: &Path) -> Result<()> {
        let place = self.locate(path);
        if place.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(bad_output(path, "the output must be a regular file"));
        }
        if file_key(&place).is_some_and(|target| self.inputs.contains(&target)) {
            return Err(bad_output(path, "the output would replace a file of the input"));
        }
        Ok(())
    }

    fn cannot_replace(&self, cause: io::Error) -> Error {
        cannot_write(self.root, cause).with_advice(backup::advice(self.root))
    }

    fn write_temporary<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut FileWriter<'_>) -> io::Result<T>,
    ) -> io::Result<(StagedFile, T)> {
        // A shard under a new name must be no easier to read than the old model was.
        let replaced = fs::metadata(path).or_else(|_| fs::metadata(self.locate(self.root))).ok();
        let mut options = File::options();
        options.write(true).create_new(true);
        // Private until it has the old permissions: a reader that opened it now would keep access.
        #[cfg(unix)]
        if replaced.is_some() {
            options.mode(0o600);
        }
        let temporary = tempfile::Builder::new()
            .prefix("tensorwire-")
            .suffix(backup::PARTIAL)
            .make_in(path.parent().unwrap_or(path), |path| options.open(path))?;
        let file = temporary.as_file();
        let out = Output { file, progress: self.progress, writeback: Writeback::default() };
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let value = fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.writeback.finish()?;
        replaced.map_or(Ok(()), |replaced| take_permissions(file, &replaced))?;
        file.sync_all()?;
        Ok((StagedFile { temporary: temporary.into_temp_path(), path: path.into() }, value))
    }
}

/// The error for a path that is not fit to be the output.
pub fn bad_output(path: &Path, reason: &str) -> Error {
    error!(Mismatch, "{reason}").in_file(path)
}

/// Names the output, unless `cause` wraps an error in reading the input.
pub fn cannot_write(path: &Path, cause: io::Error) -> Error {
    let error = Error::io("write the output", cause);
    if error.kind() == ErrorKind::Io { error.in_file(path) } else { error }
}

pub fn check_local(path: &Path) -> Result<()> {
    match is_url(path) {
        true => Err(bad_output(&without_secrets(path), "the output must be a local file")),
        false => Ok(()),
    }
}

fn take_permissions(file: &File, replaced: &Metadata) -> io::Result<()> {
    // What one group was allowed must not pass to another.
    #[cfg(unix)]
    if file.metadata()?.gid() != replaced.gid() && fchown(file, None, Some(replaced.gid())).is_err()
    {
        return file.set_permissions(fs::Permissions::from_mode(replaced.mode() & !0o070));
    }
    file.set_permissions(replaced.permissions())
}

/// A value that all paths to one file share.
#[cfg(unix)]
type FileKey = (u64, u64);
#[cfg(not(unix))]
type FileKey = PathBuf;

pub fn file_key(path: &Path) -> Option<FileKey> {
    path.metadata().ok().map(|file| key_of(path, &file))
}

fn key_of(_path: &Path, _file: &Metadata) -> FileKey {
    #[cfg(unix)]
    return (_file.dev(), _file.ino());
    #[cfg(not(unix))]
    return fs::canonicalize(_path).unwrap_or_default();
}

pub type FileWriter<'a> = BufWriter<Output<'a>>;

/// The temporary file.
pub struct Output<'a> {
    file: &'a File,
    progress: &'a dyn Progress,
    writeback: Writeback,
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.progress.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        // In pieces, so that cancelling does not wait for a whole tensor.
        let written = self.file.write(&bytes[..bytes.len().min(8 << 20)])?;
        self.progress.advance(written as u64);
        self.writeback.wrote(self.file, written);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Output<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    impl Progress for AtomicBool {
        fn is_cancelled(&self) -> bool {
            self.load(Relaxed)
        }
    }

    #[test]
    fn cancelling_after_the_last_write_keeps_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let (path, cancelled) = (folder.path().join("out"), AtomicBool::new(false));
        fs::write(&path, "old").unwrap();
        let result = Outputs::new(&path, None, &cancelled).unwrap().write(|out| {
            out.write_all(b"new").and_then(|()| out.flush())?;
            cancelled.store(true, Relaxed);
            Ok(())
        });
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(fs::read(path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_replacement_is_private_until_it_takes_the_old_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let mode = |metadata: io::Result<Metadata>| metadata.unwrap().permissions().mode() & 0o777;
        for old in [0o600, 0o640, 0o664, 0o400] {
            fs::write(folder.path().join("old"), "old").unwrap();
            fs::rename(folder.path().join("old"), &path).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(old)).unwrap();
            let look = |out: &mut BufWriter<Output<'_>>| Ok(mode(out.get_ref().file.metadata()));
            assert_eq!(Outputs::new(&path, None, &()).unwrap().write(look).unwrap() & 0o077, 0);
            assert_eq!(mode(fs::metadata(&path)), old);
        }
    }
}
