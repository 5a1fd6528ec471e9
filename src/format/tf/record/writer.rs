use std::io::Write;

use crate::base::error::{Error, Result};
use crate::io::Crc;

/// Writes a TFRecord file. It does not buffer, so give it a [`BufWriter`](std::io::BufWriter).
///
/// ```
/// use tensorwire::tf::{RecordWriter, Records};
///
/// let mut writer = RecordWriter::new(Vec::new());
/// writer.write(b"any bytes")?;
/// let file = writer.finish()?;
/// assert_eq!(Records::new(&file).next().expect("a record")?.bytes(), b"any bytes");
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Debug)]
pub struct RecordWriter<W> {
    out: W,
}

impl<W: Write> RecordWriter<W> {
    /// Writes to `out`, after any records that it has.
    pub fn new(out: W) -> Self {
        Self { out }
    }

    /// Adds a record.
    ///
    /// # Errors
    ///
    /// If the output fails.
    pub fn write(&mut self, record: &[u8]) -> Result<()> {
        let len = (record.len() as u64).to_le_bytes();
        let written = [&len, record].into_iter().try_for_each(|bytes| {
            self.out.write_all(bytes)?;
            self.out.write_all(&Crc::of(bytes).masked().to_le_bytes())
        });
        written.map_err(|cause| Error::io("write the record", cause))
    }

    /// Flushes the output, and gives it back.
    ///
    /// # Errors
    ///
    /// If the output fails.
    pub fn finish(mut self) -> Result<W> {
        self.out.flush().map_err(|cause| Error::io("write the record", cause))?;
        Ok(self.out)
    }
}
