//! Keeps what is decompressed: in memory if it is little, and else in a file that has no name.

use std::io::{self, Read, Write};
use std::sync::Arc;

use rawzip::{FileReader, ReaderAt};
use tempfile::{SpooledData, SpooledTempFile};

use super::Source;
use super::reader::damage_or_failure;
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits, exceeded};

/// The most that is kept in memory, of one input.
pub(crate) const IN_MEMORY: usize = 8 << 20;

/// The most that `stored` bytes may decompress to. Weights shrink by a tenth or so, however large
/// a model is, so its size counts twice.
pub(crate) fn allowance(stored: u64, limits: &Limits) -> u64 {
    stored.saturating_mul(2).saturating_add(limits.get(Limit::Expansion))
}

/// All that `reader` has, unless that is over `allowed`. Up to `in_memory` bytes need no file.
pub(crate) fn spill(
    mut reader: impl Read,
    allowed: u64,
    in_memory: usize,
    limits: &Limits,
) -> Result<Arc<dyn Source>> {
    let (mut kept, mut buffer, mut size) = (SpooledTempFile::new(in_memory), vec![0; 128 << 10], 0);
    loop {
        let len = match reader.read(&mut buffer) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read.map_err(|cause| damage_or_failure("cannot decompress it", cause))?,
        };
        size += len as u64;
        if size > allowed {
            return Err(exceeded(
                Limit::Expansion,
                limits.get(Limit::Expansion),
                "decompressing it",
            ));
        }
        let action = "decompress it into a temporary file (TMPDIR says where)";
        kept.write_all(&buffer[..len]).map_err(|cause| Error::io(action, cause))?;
    }
    Ok(match kept.into_inner() {
        SpooledData::InMemory(bytes) => Arc::new(bytes.into_inner()),
        SpooledData::OnDisk(file) => Arc::new(Spilled { file: file.into(), size }),
    })
}

struct Spilled {
    file: FileReader,
    size: u64,
}

impl Source for Spilled {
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
    for in_memory in [0, 200_000, IN_MEMORY] {
        let kept = spill(&bytes[..], 300_000, in_memory, &Limits::new()).unwrap();
        assert_eq!(kept.in_memory().is_some(), in_memory == IN_MEMORY);
        assert!(super::head(&kept, u64::MAX).unwrap() == bytes);
        assert!(spill(&bytes[..], 299_999, in_memory, &Limits::new()).is_err());
    }
}
