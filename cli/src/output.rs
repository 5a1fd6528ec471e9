//! Writes a file whole or not at all, and never over the input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use tensorwire::Model;

use crate::error::{Error, Result};

/// Lets `fill` write a temporary file beside `path`, and renames it if all went well.
///
/// `model`, opened from `source`, is the input, none of whose files may be replaced.
pub fn write_file<T>(
    path: &Path,
    source: &Path,
    model: &Model,
    fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T>,
) -> Result<T> {
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return Err(Error::file(path, "the output must be a regular file"));
    }
    if let Ok(target) = identity(path) {
        let mut inputs = model.files().chain([source]);
        if inputs.any(|input| identity(input).is_ok_and(|input| input == target)) {
            return Err(Error::file(path, "the output would replace a file of the input"));
        }
    }

    // Dying at once would leave the temporary file behind, so a signal fails the next write.
    let signal = Arc::new(AtomicUsize::new(0));
    for number in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    let result = write_and_rename(path, &signal, fill);
    if let number @ 1.. = signal.load(Ordering::Relaxed) {
        signal_hook::low_level::emulate_default_handler(number as i32)?;
    }
    result.map_err(|error| match error {
        Error::Write(_) => Error::file(path, error),
        _ => error,
    })
}

fn write_and_rename<T>(
    path: &Path,
    signal: &AtomicUsize,
    fill: impl FnOnce(&mut BufWriter<Output<'_>>) -> Result<T>,
) -> Result<T> {
    // `File::create_new` gives the permissions of any new file, not those of a private one.
    let temporary = tempfile::Builder::new()
        .prefix("tensorwire-")
        .suffix(".partial")
        .make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    let mut out = BufWriter::with_capacity(1 << 16, Output { file: temporary.as_file(), signal });
    let value = fill(&mut out)?;
    out.flush()?;
    drop(out);
    if let Ok(replaced) = fs::metadata(path) {
        temporary.as_file().set_permissions(replaced.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(path).map_err(|failure| failure.error)?;
    Ok(value)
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
    signal: &'a AtomicUsize,
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.signal.load(Ordering::Relaxed) != 0 {
            return Err(io::Error::other("interrupted"));
        }
        // In pieces, so that a signal does not wait for a whole tensor.
        self.file.write(&bytes[..bytes.len().min(8 << 20)])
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
