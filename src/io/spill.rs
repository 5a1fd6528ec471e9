//! Keeps what is decompressed: in memory if it is little, and else in a file that has no name.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use rawzip::{FileReader, ReaderAt};
use tempfile::{SpooledData, SpooledTempFile};

use super::Source;
use super::reader::damage_or_failure;
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits};

/// The most that is kept in memory, of one input.
const IN_MEMORY: u64 = 8 << 20;

/// All that `reader` decompresses from a file of `stored` bytes. `spilled` counts what has come out
/// of that file so far, in attempts that failed too.
pub(crate) fn spill(
    reader: impl Read,
    stored: u64,
    spilled: &mut u64,
    limits: &Limits,
) -> Result<Arc<dyn Source>> {
    // Weights shrink by a tenth or so, however large a model is, so its size counts twice.
    let free = stored.saturating_mul(2);
    let mut kept = SpooledTempFile::new(IN_MEMORY.saturating_sub(*spilled) as usize);
    let (mut reader, before) = (BufReader::with_capacity(128 << 10, reader), *spilled);
    loop {
        let bytes = reader.fill_buf().map_err(|e| damage_or_failure("cannot decompress it", e))?;
        let len @ 1.. = bytes.len() else { break };
        *spilled += len as u64;
        limits.check(Limit::Expansion, spilled.saturating_sub(free), "decompressing it")?;
        let action = "decompress it into a temporary file (TMPDIR says where)";
        kept.write_all(bytes).map_err(|cause| Error::io(action, cause))?;
        reader.consume(len);
    }
    Ok(match kept.into_inner() {
        SpooledData::InMemory(bytes) => Arc::new(bytes.into_inner()),
        SpooledData::OnDisk(file) => {
            Arc::new(TemporaryFile { file: file.into(), size: *spilled - before })
        }
    })
}

struct TemporaryFile {
    file: FileReader,
    size: u64,
}

impl Source for TemporaryFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.file.read_at(buffer, offset)
    }
}

#[test]
fn the_limit_is_exact_in_memory_and_on_disk() {
    let bytes = Vec::from_iter((0..300_000).map(|i| (i % 251) as u8));
    for before in [0, IN_MEMORY - 200_000, IN_MEMORY] {
        let limits = |len| Limits::new().with(Limit::Expansion, before + len);
        let kept = spill(&bytes[..], 50_000, &mut { before }, &limits(200_000)).unwrap();
        assert_eq!(kept.in_memory().is_some(), before == 0);
        assert!(super::head(&kept, u64::MAX).unwrap() == bytes);
        assert!(spill(&bytes[..], 50_000, &mut { before }, &limits(199_999)).is_err());
    }
}
