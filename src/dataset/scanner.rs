//! Finds the records of one file from front to back. It checks their headers, and not their bytes.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use super::RecordFiles;
use super::files::OpenFile;
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::format::tf::record::framing::{self, CHECKSUM_LEN, HEADER_LEN};
use crate::io::compression::Decompressor;
use crate::io::reader::SourceReader;
use crate::io::{Source, no_memory, read_exact};

/// What is read at a time.
const BLOCK: usize = 256 << 10;
/// A record of this size is left in a local file, for the thread that parses it to read.
const LARGE: u64 = 32 << 10;
/// What is read after such a record, since the next is likely to be large too.
const PEEK: usize = 256;

/// A record that has been found.
#[derive(Clone)]
pub(super) struct Found {
    pub file: usize,
    pub number: u64,
    /// Where its header starts.
    pub offset: u64,
    pub bytes: Bytes,
}

/// A record with its framing.
#[derive(Clone)]
pub(super) enum Bytes {
    Held(Arc<Vec<u8>>, Range<usize>),
    /// Its length. It is still to be read.
    InFile(Arc<dyn Source>, u64),
    /// Its header is damaged, or the file ends inside it.
    Damaged(Error),
}

impl Found {
    pub(super) fn damage(&self) -> Option<&Error> {
        if let Bytes::Damaged(error) = &self.bytes { Some(error) } else { None }
    }

    pub(super) fn len(&self) -> u64 {
        match &self.bytes {
            Bytes::Held(_, range) => range.len() as u64,
            Bytes::InFile(_, len) => *len,
            Bytes::Damaged(_) => 0,
        }
    }
}

pub(super) struct Scanner {
    files: RecordFiles,
    file: usize,
    source: Arc<dyn Source>,
    decompressor: Option<Decompressor<SourceReader<Arc<dyn Source>>>>,
    /// `block[start..end]` is what the file has from `offset` on.
    block: Arc<Vec<u8>>,
    start: usize,
    end: usize,
    /// Blocks that records may still be in. Using them again saves page faults.
    old_blocks: VecDeque<Arc<Vec<u8>>>,
    read_len: usize,
    /// Of the next record.
    pub offset: u64,
    pub number: u64,
    /// Whether damage has reached to the end of the file.
    pub has_ended: bool,
}

impl Scanner {
    pub(super) fn new(files: &RecordFiles, file: usize, open: OpenFile) -> Self {
        let (source, limits) = (open.source, files.limits.with(Limit::Work, u64::MAX));
        let decompressor = open
            .compression
            .map(|how| Decompressor::new(Some(how), SourceReader::through(source.clone()), limits));
        let (block, old_blocks) = Default::default();
        let (start, end, offset, number, has_ended) = (0, 0, 0, 0, false);
        let (files, read_len) = (files.clone(), BLOCK);
        Self {
            files,
            file,
            source,
            decompressor,
            block,
            start,
            end,
            old_blocks,
            read_len,
            offset,
            number,
            has_ended,
        }
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.decompressor.is_some()
    }

    /// Starts at the record `number`, which is at `offset`, to go on to about `end`. It parses
    /// nothing before that, but has to decompress it.
    pub(super) fn begin_at(&mut self, number: u64, offset: u64, end: u64) -> Result<()> {
        (self.number, self.offset) = (number, offset);
        let Some(decompressor) = &mut self.decompressor else {
            self.source.will_read(std::slice::from_ref(&(offset..end.min(self.source.size()))));
            return Ok(());
        };
        let mut left = offset;
        while left > 0 {
            self.files.check_wanted()?;
            let step = left.min(BLOCK as u64);
            match io::copy(&mut decompressor.take(step), &mut io::sink()) {
                Ok(skipped) => left = if skipped == step { left - step } else { 0 },
                Err(cause) => return Err(self.locate(Error::io("read the file", cause))),
            }
        }
        Ok(())
    }

    /// The next record. Damage counts as one, and reaches to the next sound header.
    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<Found>> {
        let (file, number, offset) = (self.file, self.number, self.offset);
        let bytes = match self.take() {
            Ok(None) => return Ok(None),
            Ok(Some(bytes)) => bytes,
            Err(error) if error.is_damage() => Bytes::Damaged(self.pass_damage(error)?),
            Err(error) => return Err(self.locate(error)),
        };
        self.number += 1;
        Ok(Some(Found { file, number, offset, bytes }))
    }

    #[inline]
    fn take(&mut self) -> Result<Option<Bytes>> {
        if self.has_ended || self.fill(HEADER_LEN)? == 0 {
            return Ok(None);
        }
        let len = framing::length(&self.block[self.start..self.end])?;
        let framed = len.saturating_add((HEADER_LEN + CHECKSUM_LEN) as u64);
        if !self.is_compressed() {
            framing::check_room(len, self.source.size() - self.offset - HEADER_LEN as u64)?;
        }
        self.files.limits.check(Limit::Memory, len, "the record")?;
        if len >= LARGE && !self.is_compressed() && self.source.concurrency().is_none() {
            self.start += framed.min((self.end - self.start) as u64) as usize;
            (self.offset, self.read_len) = (self.offset + framed, PEEK);
            return Ok(Some(Bytes::InFile(self.source.clone(), framed)));
        }
        let framed = usize::try_from(framed).map_err(|_| no_memory(framed))?;
        framing::check_room(len, (self.fill(framed)? - HEADER_LEN) as u64)?;
        (self.start, self.offset) = (self.start + framed, self.offset + framed as u64);
        Ok(Some(Bytes::Held(self.block.clone(), self.start - framed..self.start)))
    }

    /// Moves on to the next sound header, or to the end.
    #[cold]
    fn pass_damage(&mut self, error: Error) -> Result<Error> {
        let (error, start) = (self.locate(error), self.offset);
        // A sound header that is damage all the same belongs to a record that was cut short.
        self.has_ended = framing::has_header(&self.block[self.start..self.end]);
        while !self.has_ended {
            match self.fill(HEADER_LEN + 1) {
                Ok(len) if len > HEADER_LEN => {
                    (self.start, self.offset) = (self.start + 1, self.offset + 1)
                }
                Err(error) if !error.is_damage() => return Err(self.locate(error)),
                _ => self.has_ended = true,
            }
            // No record has a terabyte, and that spares most checksums.
            let header = &self.block[self.start..self.end];
            if !self.has_ended && header[5..8] == [0; 3] && framing::has_header(header) {
                let lost = format!("the next record starts {} bytes later", self.offset - start);
                return Ok(error.with_advice(Some(lost)));
            }
        }
        Ok(error)
    }

    fn locate(&self, error: Error) -> Error {
        error.at_offset(self.offset).in_record(self.number).in_file(self.files.name(self.file))
    }

    /// Holds `len` bytes unless the file ends first, and returns how many there are.
    #[inline]
    fn fill(&mut self, len: usize) -> Result<usize> {
        while self.end - self.start < len && self.read_more(len)? {}
        Ok(self.end - self.start)
    }

    /// Moves what is held into a free block, and adds to it. A block grows as bytes arrive, and
    /// never by what a compressed record declares.
    #[inline(never)]
    fn read_more(&mut self, wanted: usize) -> Result<bool> {
        self.files.check_wanted()?;
        let held = self.end - self.start;
        let more = match self.decompressor {
            Some(_) => held.max(BLOCK),
            None => {
                let left = self.source.size().saturating_sub(self.offset + held as u64);
                left.min(self.read_len.max(wanted - held) as u64) as usize
            }
        };
        if more == 0 {
            return Ok(false);
        }
        self.read_len = (self.read_len * 8).min(BLOCK);
        let is_free = self.old_blocks.front().is_some_and(|it| Arc::strong_count(it) == 1);
        let free = is_free.then(|| self.old_blocks.pop_front()).flatten().unwrap_or_default();
        let old = std::mem::replace(&mut self.block, free);
        let block = Arc::make_mut(&mut self.block);
        if let Some(lacking) = (held + more).checked_sub(block.len()) {
            block.try_reserve_exact(lacking).map_err(|_| no_memory(more as u64))?;
            block.resize(held + more, 0);
        }
        block[..held].copy_from_slice(&old[self.start..self.end]);
        self.old_blocks.push_back(old);
        (self.start, self.end) = (0, held);
        let Some(decompressor) = &mut self.decompressor else {
            read_exact(&self.source, &mut block[held..held + more], self.offset + held as u64)?;
            self.end += more;
            return Ok(true);
        };
        // A failure comes again with the next read, after the records before it.
        while self.end < held + more {
            match decompressor.read(&mut block[self.end..held + more]) {
                Ok(0) => break,
                Ok(len) => self.end += len,
                Err(_) if self.end > held => break,
                Err(cause) => return Err(Error::io("read the file", cause)),
            }
        }
        // The records of a small file would each keep a whole block alive.
        if self.end < held + more {
            block.truncate(self.end);
            block.shrink_to_fit();
        }
        Ok(self.end > held)
    }
}
