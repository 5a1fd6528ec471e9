//! Lines of protobuf's text format.

use std::fmt::{self, Display};
use std::io::Write;

use crate::escape::Literal;
use crate::jobs::protobuf::error::{Error, Result};
use crate::jobs::protobuf::pages::{Pages, Span};
use crate::{Limit, Limits};

/// Indentation stops growing here, so that the text stays in proportion to the input.
const INDENT: &str = "                                                                ";

/// The state of printing. `known` and `unknown` have the walks over fields.
pub(super) struct Printer<'a> {
    pub pages: &'a mut Pages,
    out: &'a mut dyn Write,
    level: usize,
    elide_above: u64,
    memory_limit: u64,
    /// What the messages that are open hold of the memory limit.
    pub memory_used: u64,
}

impl<'a> Printer<'a> {
    pub fn new(
        pages: &'a mut Pages,
        out: &'a mut dyn Write,
        elide_above: u64,
        limits: &Limits,
    ) -> Self {
        let memory_limit = limits.get(Limit::Memory);
        Self { pages, out, level: 0, elide_above, memory_limit, memory_used: 0 }
    }

    pub fn level(&self) -> usize {
        self.level
    }

    /// Counts `bytes` of memory, which what is at `offset` needs, against the limit.
    pub fn charge(&mut self, bytes: u64, offset: u64) -> Result<()> {
        self.memory_used += bytes;
        let limit = self.memory_limit;
        if self.memory_used <= limit {
            return Ok(());
        }
        let cause =
            format_args!("ordering the fields would pass the memory limit of {limit} bytes");
        Err(Error::limit(Limit::Memory, offset, cause))
    }

    fn start_line(&mut self, text: fmt::Arguments<'_>) -> Result<()> {
        let indent = &INDENT[..INDENT.len().min(2 * self.level)];
        self.out
            .write_all(indent.as_bytes())
            .and_then(|()| self.out.write_fmt(text))
            .map_err(Error::Write)
    }

    pub fn comment(&mut self, text: fmt::Arguments<'_>) -> Result<()> {
        self.start_line(format_args!("# {text}\n"))
    }

    pub fn scalar(&mut self, name: impl Display, value: impl Display) -> Result<()> {
        self.start_line(format_args!("{name}: {value}\n"))
    }

    pub fn open(&mut self, name: impl Display) -> Result<()> {
        self.start_line(format_args!("{name} {{\n"))?;
        self.level += 1;
        Ok(())
    }

    pub fn close(&mut self) -> Result<()> {
        // A file that changes after its check can close more groups than it opened.
        self.level = self.level.saturating_sub(1);
        self.start_line(format_args!("}}\n"))
    }

    /// Writes a comment in place of a field of `len` bytes if that is too many, and says whether.
    pub fn elide(&mut self, name: impl Display, len: u64) -> Result<bool> {
        let is_large = len > self.elide_above;
        if is_large {
            self.comment(format_args!("{name}: {len} bytes elided"))?;
        }
        Ok(is_large)
    }

    /// Quotes `span`: as text for as long as `is_text` holds and it is UTF-8, and then as bytes.
    pub fn string(&mut self, name: impl Display, mut span: Span, is_text: bool) -> Result<()> {
        self.start_line(format_args!("{name}: \""))?;
        while is_text
            && let text = self.pages.take_text(&mut span)?
            && !text.is_empty()
        {
            write!(self.out, "{}", Literal::text(text)).map_err(Error::Write)?;
        }
        self.pages.for_each_piece(span, |piece| {
            write!(self.out, "{}", Literal::bytes(piece)).map_err(Error::Write)
        })?;
        self.out.write_all(b"\"\n").map_err(Error::Write)
    }
}
