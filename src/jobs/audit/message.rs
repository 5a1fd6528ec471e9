//! Picks single fields out of a protobuf file, by protobuf's rules and in little memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::io::reader::SourceReader;
use crate::jobs::protobuf::error::{Error, Result};
use crate::jobs::protobuf::pages::{Pages, Span};
use crate::jobs::protobuf::scan::{Depth, Value};
use crate::{Limit, Limits, Source};

/// What is reckoned for each item that is gathered, with whatever is then made of it.
const ITEM_BYTES: u64 = 256;

/// A file that is one message.
pub(super) struct ProtobufFile {
    pub path: Option<PathBuf>,
    pub pages: RefCell<Pages>,
    pub depth: Depth,
    memory: u64,
}

impl ProtobufFile {
    pub(super) fn new(source: Arc<dyn Source>, path: Option<&Path>, limits: &Limits) -> Self {
        let pages = Pages::new(Box::new(SourceReader::new(source)));
        let pages = pages.expect("a source knows its size").into();
        let (depth, memory) = (Depth::new(limits), limits.get(Limit::Memory));
        Self { path: path.map(Into::into), pages, depth, memory }
    }

    pub(super) fn root(&self) -> MergedMessage<'_> {
        self.message(self.pages.borrow().whole())
    }

    pub(super) fn message(&self, span: Span) -> MergedMessage<'_> {
        MergedMessage { file: self, spans: vec![span] }
    }

    pub(super) fn bytes(&self, span: Span) -> Result<Vec<u8>> {
        self.check_memory(span.len(), span)?;
        let mut bytes = Vec::new();
        self.pages.borrow_mut().for_each_piece(span, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(bytes)
    }

    pub(super) fn text(&self, span: Span) -> Result<String> {
        String::from_utf8(self.bytes(span)?)
            .map_err(|_| Error::malformed(span.start, "a string is not UTF-8"))
    }

    /// Refuses to gather more occurrences of a field, of which `at` is the last.
    pub(super) fn check_count(&self, count: usize, at: Span) -> Result<()> {
        self.check_memory(count as u64 * ITEM_BYTES, at)
    }

    fn check_memory(&self, bytes: u64, at: Span) -> Result<()> {
        if bytes > self.memory {
            let cause =
                format_args!("a field would pass the memory limit of {} bytes", self.memory);
            return Err(Error::limit(Limit::Memory, at.start, cause));
        }
        Ok(())
    }

    /// Names this file in an error.
    pub(super) fn blame(&self, source: Error) -> crate::Error {
        source.into_general().in_file(self.path.as_deref().unwrap_or("".as_ref()))
    }
}

/// One occurrence of a field.
#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub number: u32,
    pub value: Value,
    /// From its tag on.
    pub encoded: Span,
}

impl Occurrence {
    pub(super) fn payload(&self) -> Option<Span> {
        if let Value::Delimited(span) = self.value { Some(span) } else { None }
    }
}

/// A message, in the parts that protobuf would merge.
pub(super) struct MergedMessage<'f> {
    pub file: &'f ProtobufFile,
    pub spans: Vec<Span>,
}

impl<'f> MergedMessage<'f> {
    pub(super) fn for_each(&self, mut visit: impl FnMut(Occurrence) -> Result<()>) -> Result<()> {
        for mut rest in self.spans.iter().copied() {
            while !rest.is_empty() {
                let start = rest.start;
                let (number, value) =
                    self.file.pages.borrow_mut().take_field(&mut rest, self.file.depth)?;
                visit(Occurrence { number, value, encoded: Span { start, end: rest.start } })?;
            }
        }
        Ok(())
    }

    pub(super) fn joined(&self) -> Result<Vec<u8>> {
        let parts = self.spans.iter().map(|&span| self.file.bytes(span));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A singular field of a message.
    pub(super) fn message(&self, number: u32) -> Result<Self> {
        Ok(self.oneof(&[number])?.1)
    }

    /// A repeated field of messages.
    pub(super) fn messages(&self, number: u32) -> Result<impl Iterator<Item = Self> + use<'f>> {
        let file = self.file;
        Ok(self.message(number)?.spans.into_iter().map(move |span| file.message(span)))
    }

    /// The number and the value of a oneof whose members are messages; 0 if it has none.
    pub(super) fn oneof(&self, members: &[u32]) -> Result<(u32, Self)> {
        let (mut number, mut spans) = (0, Vec::new());
        self.for_each(|field| {
            let Some(part) = field.payload().filter(|_| members.contains(&field.number)) else {
                return Ok(());
            };
            if std::mem::replace(&mut number, field.number) != field.number {
                spans.clear();
            }
            spans.push(part);
            self.file.check_count(spans.len(), part)
        })?;
        Ok((number, Self { file: self.file, spans }))
    }

    /// A map from strings to messages.
    pub(super) fn map(&self, number: u32) -> Result<BTreeMap<String, Self>> {
        const KEY: u32 = 1;
        const VALUE: u32 = 2;
        self.messages(number)?.map(|entry| Ok((entry.text(KEY)?, entry.message(VALUE)?))).collect()
    }

    /// A singular field of bytes.
    pub(super) fn last(&self, number: u32) -> Result<Option<Span>> {
        let mut last = None;
        self.for_each(|field| {
            last = field.payload().filter(|_| field.number == number).or(last);
            Ok(())
        })?;
        Ok(last)
    }

    pub(super) fn text(&self, number: u32) -> Result<String> {
        self.file.text(self.last(number)?.unwrap_or_default())
    }

    pub(super) fn texts(&self, number: u32) -> Result<Vec<String>> {
        self.message(number)?.spans.into_iter().map(|span| self.file.text(span)).collect()
    }

    pub(super) fn int(&self, number: u32) -> Result<i32> {
        let mut last = 0;
        self.for_each(|field| {
            if let (true, Value::Varint(int)) = (field.number == number, field.value) {
                last = int as i32;
            }
            Ok(())
        })?;
        Ok(last)
    }

    /// A repeated field of 32-bit integers, packed or not.
    pub(super) fn ints(&self, number: u32) -> Result<Vec<i32>> {
        let mut ints = Vec::new();
        self.for_each(|field| {
            let mut push = |int: u64| {
                ints.push(int as i32);
                self.file.check_count(ints.len(), field.encoded)
            };
            match (field.number == number, field.value) {
                (true, Value::Varint(int)) => push(int)?,
                (true, Value::Delimited(mut run)) => {
                    while !run.is_empty() {
                        push(self.file.pages.borrow_mut().take_number(&mut run, None)?)?;
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(ints)
    }
}
