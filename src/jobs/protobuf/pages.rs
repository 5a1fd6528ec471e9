//! A file's bytes at any position, through a small cache.

use std::io::{self, Read, Seek, SeekFrom};

use super::error::{Error, Result};

const PAGE: u64 = 16 << 10;
const SLOTS: u64 = 64;
/// Each page also holds this much of the next, so that no tag with its number is split.
const OVERLAP: u64 = 16;

/// Some bytes of the file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    pub fn len(self) -> u64 {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    /// What this has in common with `other`, which may be empty.
    pub fn clipped(self, other: Self) -> Self {
        let start = self.start.max(other.start);
        Self { start, end: self.end.min(other.end).max(start) }
    }
}

pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub(crate) struct Pages {
    file: Box<dyn Seekable>,
    len: u64,
    /// Page `n` goes in slot `n % SLOTS`, with its position.
    slots: Vec<Option<(u64, Vec<u8>)>>,
}

impl Pages {
    pub fn new(mut file: Box<dyn Seekable>) -> io::Result<Self> {
        Ok(Self { len: file.seek(SeekFrom::End(0))?, file, slots: vec![None; SLOTS as usize] })
    }

    pub fn whole(&self) -> Span {
        Span { start: 0, end: self.len }
    }

    /// The first bytes of `span`: all of them, or else at least [`OVERLAP`].
    #[inline]
    pub fn front(&mut self, span: Span) -> Result<&[u8]> {
        let start = span.start / PAGE * PAGE;
        let slot = &mut self.slots[(start / PAGE % SLOTS) as usize];
        if slot.as_ref().is_none_or(|&(cached, _)| cached != start) {
            let len = (self.len - start).min(PAGE + OVERLAP);
            *slot = Some((start, read(&mut self.file, start, len as usize).map_err(Error::Read)?));
        }
        let (_, page) = slot.as_ref().expect("the slot was just filled");
        Ok(&page[(span.start - start) as usize..(span.end - start).min(page.len() as u64) as usize])
    }

    /// Calls `visit` with each piece of `span` in turn.
    pub fn for_each_piece(
        &mut self,
        mut span: Span,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        while !span.is_empty() {
            let piece = self.front(span)?;
            span.start += piece.len() as u64;
            visit(piece)?;
        }
        Ok(())
    }

    /// Takes a piece of text off the front of `rest`. It is empty if no character starts there.
    pub fn take_text(&mut self, rest: &mut Span) -> Result<&str> {
        let text = self.front(*rest)?.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        rest.start += text.len() as u64;
        Ok(text)
    }

    /// The position of the first byte of `span` that is not part of a UTF-8 character.
    pub fn first_non_text(&mut self, mut span: Span) -> Result<Option<u64>> {
        while !self.take_text(&mut span)?.is_empty() {}
        Ok((!span.is_empty()).then_some(span.start))
    }
}

#[cold]
fn read(file: &mut dyn Seekable, start: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut page = vec![0; len];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut page).map(|()| page)
}
