//! A look at a file of unknown format, which reads little of it.
//!
//! Protobuf has no magic numbers, so its formats are told by which fields the root message has.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::path::Path;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::io::{Source, Window};
use crate::proto::ranged::{Content, RangedFields};

/// How sure a format is that a file is its own. The surest wins, and of equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    /// It would read as this format, but only by accident.
    Mistaken,
    No,
    /// It could be, if the user says so.
    IfTold,
    /// It is, unless anything speaks for another.
    Weak,
    Likely,
    /// The bytes allow it, and the file's name says so.
    Named,
    Certain,
    /// It has the format's magic number or checksum.
    Signed,
}

impl Claim {
    /// This claim if `holds`, and else none.
    pub(crate) fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::No }
    }
}

/// The payload of a field, unread.
pub(crate) type Unread = Range<u64>;

pub(crate) struct Probe<'a> {
    pub source: &'a dyn Source,
    /// The name of the file, relative to the model's folder.
    pub name: &'a Path,
    pub limits: &'a Limits,
    window: RefCell<Window<'a>>,
    root: OnceCell<Result<RootFields>>,
    /// A failure to read, which must not pass for the absence of a field.
    failure: Cell<Option<Error>>,
}

/// The root message's fields, without their contents.
#[derive(Default)]
pub(crate) struct RootFields {
    /// The last value of each low field that occurs as a varint.
    varints: [Option<u64>; Self::LOW],
    /// The first length-delimited occurrence of each.
    payloads: [Option<Unread>; Self::LOW],
    /// A bit for each that occurs at all.
    present: u32,
}

impl RootFields {
    /// Higher numbers tell no format from another.
    pub(crate) const LOW: usize = 32;

    pub(crate) fn has(&self, number: u32) -> bool {
        self.present >> number & 1 == 1
    }

    pub(crate) fn varint(&self, number: u32) -> Option<u64> {
        self.varints[number as usize]
    }

    pub(crate) fn payload(&self, number: u32) -> Option<&Unread> {
        self.payloads[number as usize].as_ref()
    }
}

impl<'a> Probe<'a> {
    pub(crate) fn new(source: &'a dyn Source, name: &'a Path, limits: &'a Limits) -> Self {
        let window = RefCell::new(Window::new(source, source.size()));
        Self { source, name, limits, window, root: OnceCell::new(), failure: Cell::new(None) }
    }

    /// The first `len` bytes of a range, or all if it is shorter.
    pub(crate) fn head(&self, range: &Range<u64>, len: usize) -> Vec<u8> {
        let len = (range.end - range.start).min(len as u64) as usize;
        let head = self.window.borrow_mut().at(range.start, len).map(|bytes| bytes[..len].into());
        self.unless_failed(head).unwrap_or_default()
    }

    /// The first `len` bytes of the file, or all if it is shorter.
    pub(crate) fn start(&self, len: usize) -> Vec<u8> {
        self.head(&(0..self.source.size()), len)
    }

    /// The default [framing](super::Container::framing), for which the root file has no name.
    pub(crate) fn whole_if_root(&self) -> Vec<Range<u64>> {
        Vec::from_iter(self.name.as_os_str().is_empty().then(|| 0..self.source.size()))
    }

    /// Whether a message starts with a field of this one-byte tag.
    pub(crate) fn starts_with(&self, message: &Unread, tag: u8) -> bool {
        self.head(message, 1) == [tag]
    }

    /// The first length-delimited field of `message` with this number.
    pub(crate) fn inner(&self, message: &Unread, number: u32) -> Option<Unread> {
        let mut fields = RangedFields::new(message.clone(), &Limits::new());
        loop {
            let field = self.unless_failed(fields.next(&mut *self.window.borrow_mut()))??;
            if let Some(payload) = field.payload().filter(|_| field.number == number) {
                return Some(payload);
            }
        }
    }

    /// The root message's fields, if the file is a protobuf message as far as they go.
    pub(crate) fn root(&self) -> Option<&RootFields> {
        self.scanned().ok()
    }

    pub(crate) fn scanned(&self) -> Result<&RootFields> {
        let scanned = self.root.get_or_init(|| self.scan()).as_ref().map_err(Error::clone);
        self.unless_failed(scanned.clone());
        scanned
    }

    /// Fails if anything could not be read.
    pub(crate) fn check_reads(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn scan(&self) -> Result<RootFields> {
        /// The telling fields come early, and a graph can have millions more. By range, each
        /// large one costs a read.
        const ENOUGH: usize = 4096;
        const ENOUGH_LARGE: usize = 16;
        let mut fields = RangedFields::new(0..self.source.size(), self.limits);
        let (mut root, mut window, mut large) =
            (RootFields::default(), self.window.borrow_mut(), 0);
        for _ in 0..ENOUGH {
            let Some(field) = fields.next(&mut *window)?.filter(|_| large < ENOUGH_LARGE) else {
                break;
            };
            large += usize::from(field.whole.end - field.whole.start > 4 << 10);
            let number @ ..RootFields::LOW = field.number as usize else { continue };
            root.present |= 1 << number;
            match field.content {
                Content::Varint(value) => root.varints[number] = Some(value),
                Content::Bytes { .. } if root.payloads[number].is_none() => {
                    root.payloads[number] = field.payload();
                }
                _ => {}
            }
        }
        Ok(root)
    }

    fn unless_failed<T>(&self, result: Result<T>) -> Option<T> {
        let is_failure =
            |error: &Error| matches!(error.kind(), ErrorKind::Io | ErrorKind::OutOfMemory);
        result.map_err(|error| is_failure(&error).then(|| self.failure.set(Some(error)))).ok()
    }
}
