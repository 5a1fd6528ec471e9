//! Writes files whole or not at all, and never over the input.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::base::error::error;
use crate::base::progress;
use crate::jobs::writeback::Writeback;
use crate::{Error, ErrorKind, Progress, Result, is_url, without_secrets};

/// Why a file was not filled. [`Outputs::stage`] adds its path to a failed write.
#[derive(Debug)]
pub enum Failure {
    Write(io::Error),
    Other(Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self::Other(error)
    }
}

/// The files that one job writes. None is in its place until all are complete.
pub struct Outputs<'p> {
    inputs: HashSet<FileKey>,
    progress: &'p dyn Progress,
}

/// A complete file under a temporary name, which is removed unless it is committed.
pub struct Staged {
    temporary: TempPath,
    path: PathBuf,
}

impl<'p> Outputs<'p> {
    /// None of `inputs` may be replaced. Each byte that is written advances `progress`.
    pub fn new<'a>(inputs: impl Iterator<Item = &'a Path>, progress: &'p dyn Progress) -> Self {
        // A member's path leads through its archive.
        let inputs = inputs.filter_map(|input| input.ancestors().find_map(|it| file_key(it).ok()));
        Self { inputs: inputs.collect(), progress }
    }

    /// Stages and commits a single file.
    pub fn write<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T, Failure>,
    ) -> Result<T> {
        let (staged, value) = self.stage(path, fill)?;
        self.commit([staged]).map(|()| value)
    }

    /// Refuses a path that must not be replaced.
    pub fn check(&self, path: &Path) -> Result<()> {
        check_local(path)?;
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return Err(bad_output(path, "the output must be a regular file"));
        }
        if file_key(path).is_ok_and(|target| self.inputs.contains(&target)) {
            return Err(bad_output(path, "the output would replace a file of the input"));
        }
        Ok(())
    }

    /// Lets `fill` write a temporary file beside `path`, and syncs it.
    pub fn stage<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T, Failure>,
    ) -> Result<(Staged, T)> {
        self.check(path)?;
        self.write_temporary(path, fill).map_err(|failure| match failure {
            _ if self.progress.is_cancelled() => progress::cancelled(),
            Failure::Write(source) => cannot_write(path, source),
            // The library's writers do not know where they write to.
            Failure::Other(error) if error.kind() == ErrorKind::Io => error.in_file(path),
            Failure::Other(error) => error,
        })
    }

    /// Renames the files in order, so the one that names the others should come last.
    pub fn commit(&self, files: impl IntoIterator<Item = Staged>) -> Result<()> {
        // Syncing can take longer than writing, and this is the last chance to turn back.
        if self.progress.is_cancelled() {
            return Err(progress::cancelled());
        }
        files.into_iter().try_for_each(|Staged { temporary, path }| {
            temporary.persist(&path).map_err(|failure| cannot_write(&path, failure.error))
        })
    }

    fn write_temporary<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T, Failure>,
    ) -> Result<(Staged, T), Failure> {
        let replaced = fs::metadata(path).ok();
        let mut options = File::options();
        options.write(true).create_new(true);
        // Whoever opens the file now could read it for good. A new one gets the usual permissions.
        #[cfg(unix)]
        if replaced.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let temporary = tempfile::Builder::new()
            .prefix("tensorwire-")
            .suffix(".partial")
            .make_in(path.parent().unwrap_or(path), |path| options.open(path))?;
        let file = temporary.as_file();
        let mut out = BufWriter::with_capacity(
            1 << 16,
            Output { file, progress: self.progress, writeback: Writeback::default() },
        );
        let value = fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.writeback.finish()?;
        replaced.map_or(Ok(()), |replaced| take_permissions(file, &replaced))?;
        file.sync_all()?;
        Ok((Staged { temporary: temporary.into_temp_path(), path: path.into() }, value))
    }
}

/// The error for a path that is not fit to be the output.
pub fn bad_output(path: &Path, reason: &str) -> Error {
    error!(Mismatch, "{reason}").in_file(path)
}

fn cannot_write(path: &Path, cause: io::Error) -> Error {
    Error::io("write the output", cause).in_file(path)
}

pub fn check_local(path: &Path) -> Result<()> {
    match is_url(path) {
        true => Err(bad_output(&without_secrets(path), "the output must be a local file")),
        false => Ok(()),
    }
}

fn take_permissions(file: &File, replaced: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        // What one group was allowed must not pass to another.
        if file.metadata()?.gid() != replaced.gid()
            && fchown(file, None, Some(replaced.gid())).is_err()
        {
            return file.set_permissions(fs::Permissions::from_mode(replaced.mode() & !0o070));
        }
    }
    file.set_permissions(replaced.permissions())
}

/// A value that all paths to one file share.
#[cfg(unix)]
type FileKey = (u64, u64);
#[cfg(not(unix))]
type FileKey = PathBuf;

fn file_key(path: &Path) -> io::Result<FileKey> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).map(|file| (file.dev(), file.ino()))
    }
    #[cfg(not(unix))]
    fs::canonicalize(path)
}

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
    use std::iter;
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
        let result = Outputs::new(iter::empty(), &cancelled).write(&path, |out| {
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
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let mode = |metadata: io::Result<Metadata>| metadata.unwrap().permissions().mode() & 0o777;
        for old in [0o600, 0o640, 0o664, 0o400] {
            fs::write(folder.path().join("old"), "old").unwrap();
            fs::rename(folder.path().join("old"), &path).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(old)).unwrap();
            let look = |out: &mut BufWriter<Output<'_>>| Ok(mode(out.get_ref().file.metadata()));
            assert_eq!(Outputs::new(iter::empty(), &()).write(&path, look).unwrap() & 0o077, 0);
            assert_eq!(mode(fs::metadata(&path)), old);
        }
    }
}
