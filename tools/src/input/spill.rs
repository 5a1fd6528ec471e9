//! Keeps what is decompressed: in memory if it is little, and else in a file that has no name.

use std::io::{self, Read, Write};
use std::sync::Arc;

use rawzip::{FileReader, ReaderAt};
use tempfile::{SpooledData, SpooledTempFile};
use tensorwire::{Limit, Limits, Source};

use super::sources::Shared;

/// The most that is kept in memory, of one input.
pub const IN_MEMORY: usize = 8 << 20;

pub enum Failure {
    TooLarge,
    Read(io::Error),
    Write(io::Error),
}

/// The most that `stored` bytes may decompress to. Weights shrink by a tenth or so, however large
/// a model is, so its size counts twice.
pub fn allowance(stored: u64, limits: &Limits) -> u64 {
    stored.saturating_mul(2).saturating_add(limits.get(Limit::Expansion))
}

/// All that `reader` has, unless that is over `allowed`. Up to `in_memory` bytes need no file.
pub fn spill(mut reader: impl Read, allowed: u64, in_memory: usize) -> Result<Shared, Failure> {
    let (mut kept, mut buffer, mut size) = (SpooledTempFile::new(in_memory), vec![0; 128 << 10], 0);
    loop {
        let len = match reader.read(&mut buffer) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read.map_err(Failure::Read)?,
        };
        size += len as u64;
        if size > allowed {
            return Err(Failure::TooLarge);
        }
        kept.write_all(&buffer[..len]).map_err(Failure::Write)?;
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
        let Ok(kept) = spill(&bytes[..], 300_000, in_memory) else { panic!("it fits") };
        assert_eq!(kept.in_memory().is_some(), in_memory == IN_MEMORY);
        assert!(super::sources::head(&kept, u64::MAX).unwrap() == bytes);
        assert!(matches!(spill(&bytes[..], 299_999, in_memory), Err(Failure::TooLarge)));
    }
}
