use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::write::GzEncoder;

use crate::base::error::{Error, Result};
use crate::format::tf::{Batch, ExampleParser, RecordWriter};
use crate::jobs::output::Outputs;

/// Takes the batches of a file that [`write_examples`] is writing.
pub struct ExampleWriter<'a> {
    records: RecordWriter<&'a mut dyn Write>,
    count: u64,
}

impl ExampleWriter<'_> {
    /// Adds each record of a batch, so that `parser` reads it again.
    ///
    /// # Errors
    ///
    /// As [`ExampleParser::encode`], or if the file cannot be written.
    pub fn write(&mut self, parser: &ExampleParser, batch: &Batch) -> Result<()> {
        parser.encode(batch, |record| self.records.write(record).map(|()| self.count += 1))
    }
}

debug_as!(ExampleWriter<'_>, |it| count: it.count);

/// Writes a TFRecord file whole or not at all, and returns its number of records.
///
/// # Errors
///
/// That of `fill`, or if the file cannot be written. Any file at `path` then stays as it was.
pub fn write_examples<E: From<Error>>(
    path: &Path,
    gzip: bool,
    fill: impl FnOnce(&mut ExampleWriter<'_>) -> Result<(), E>,
) -> Result<u64, E> {
    let mut failure = None;
    let run = |out: &mut dyn Write| {
        let mut writer = ExampleWriter { records: RecordWriter::new(out), count: 0 };
        failure = fill(&mut writer).err();
        if failure.is_none() { Ok(writer.count) } else { Err(io::Error::other("it has failed")) }
    };
    let written = Outputs::new(path, None, &())?.write(|file| {
        if !gzip {
            return run(file);
        }
        let mut out = BufWriter::with_capacity(1 << 16, GzEncoder::new(file, Default::default()));
        let count = run(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(|_| count)
    });
    failure.map_or_else(|| Ok(written?), Err)
}
