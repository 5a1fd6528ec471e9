//! Writes a file whole or not at all, and never over the input.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use crate::progress::Progress;
use crate::{Error, Result};

/// Why a file was not filled. [`write_file`] adds its path to a failed write.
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

impl From<tensorwire::Error> for Failure {
    fn from(error: tensorwire::Error) -> Self {
        Self::Other(error.into())
    }
}

/// Lets `fill` write a temporary file beside `path`, and renames it if all went well.
///
/// None of `inputs` may be replaced. Each byte that is written advances `progress`.
pub fn write_file<'a, T>(
    path: &Path,
    mut inputs: impl Iterator<Item = &'a Path>,
    progress: &dyn Progress,
    fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T, Failure>,
) -> Result<T> {
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return Err(Error::bad_output(path, "the output must be a regular file"));
    }
    if let Ok(target) = identity(path)
        && inputs.any(|input| identity(input).is_ok_and(|input| input == target))
    {
        return Err(Error::bad_output(path, "the output would replace a file of the input"));
    }
    write_and_rename(path, progress, fill).map_err(|failure| match failure {
        _ if progress.is_cancelled() => Error::Cancelled,
        Failure::Write(source) => Error::Write { path: path.into(), source },
        Failure::Other(error) => error,
    })
}

fn write_and_rename<T>(
    path: &Path,
    progress: &dyn Progress,
    fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T, Failure>,
) -> Result<T, Failure> {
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
    let mut out = BufWriter::with_capacity(1 << 16, Output { file, progress });
    let value = fill(&mut out)?;
    out.flush()?;
    drop(out);
    replaced.map_or(Ok(()), |replaced| take_permissions(file, &replaced))?;
    file.sync_all()?;
    // Syncing can take longer than writing, and this is the last chance to turn back.
    check_cancelled(progress)?;
    temporary.persist(path).map_err(|failure| failure.error)?;
    Ok(value)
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

fn check_cancelled(progress: &dyn Progress) -> io::Result<()> {
    if progress.is_cancelled() { Err(io::Error::other("cancelled")) } else { Ok(()) }
}

/// A value that all paths to one file share.
fn identity(path: &Path) -> io::Result<impl PartialEq + use<>> {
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
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_cancelled(self.progress)?;
        // In pieces, so that cancelling does not wait for a whole tensor.
        let written = self.file.write(&bytes[..bytes.len().min(8 << 20)])?;
        self.progress.advance(written as u64);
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
        let result = write_file(&path, iter::empty(), &cancelled, |out| {
            out.write_all(b"new").and_then(|()| out.flush())?;
            cancelled.store(true, Relaxed);
            Ok(())
        });
        assert!(matches!(result, Err(Error::Cancelled)));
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
            assert_eq!(write_file(&path, iter::empty(), &(), look).unwrap() & 0o077, 0);
            assert_eq!(mode(fs::metadata(&path)), old);
        }
    }
}
