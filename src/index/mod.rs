//! The list of a model's tensors: names, shapes, and where their bytes are.
//!
//! Each format's reader fills a [`Builder`]. Everything lives in a few flat tables and refers to
//! files by offset, so the index borrows nothing and allocates nothing per tensor.

mod budget;
mod builder;
#[cfg(target_os = "linux")]
mod huge;
mod table;

use alloc::vec::Vec;
use core::ops::Range;
use std::{collections::HashMap, path::PathBuf};

pub(crate) use self::budget::Budget;
pub(crate) use self::builder::{Builder, Listing};
use self::table::{Table, Text};
use crate::error::Error;
use crate::tensor::DType;

#[derive(Default)]
pub(crate) struct Index {
    records: Table<Record>,
    text: Text,
    dims: Table<u64>,
    pieces: Table<Piece>,
    faults: Vec<Error>,
    /// The other files that the model names, relative to its folder.
    pub files: HashMap<PathBuf, FileId>,
    /// Decompressed blocks that pieces point into.
    pub blocks: Vec<Block>,
}

/// One tensor.
#[derive(Clone, Copy)]
pub(crate) struct Record {
    name: Span,
    scope: Span,
    shape: Span,
    /// For [`Form::Broken`], an index into the faults.
    pieces: Span,
    pub dtype: DType,
    pub form: Form,
}

/// What the pieces of a record hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// The parts of a TensorFlow `TensorProto`.
    TfTensor,
    /// A TensorFlow `TensorProto` with a checksum.
    TfRecord,
    /// The parts of an ONNX `TensorProto`.
    OnnxTensor,
    /// The elements themselves, laid out as in `raw_data`. Their size has been checked.
    OnnxBytes,
    /// The parts of a `SparseTensorProto`.
    OnnxSparse,
    /// An attribute such as `value_floats`.
    OnnxConstant,
    /// The bytes of a checkpoint entry, or of each of its slices.
    Bundle { sliced: bool, big_endian: bool },
    /// A `TensorProto` for each slice of a V1 checkpoint's variable.
    SavedSlices,
    /// Nothing: the record is known to be unreadable.
    Broken,
}

/// A range of one of the index's tables.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    fn new(range: Range<usize>) -> Self {
        // The budget keeps every table shorter than 2^32.
        Self { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A range of a file, not yet checked against the file's length.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub file: FileId,
    /// A masked CRC-32C, in the forms that have one.
    pub checksum: u32,
    pub offset: u64,
    pub len: u64,
}

impl Piece {
    /// The piece for `bytes`, which lie in `whole`, the contents of `file`.
    #[inline]
    pub(crate) fn of(bytes: &[u8], whole: &[u8], file: FileId) -> Self {
        let offset = bytes.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
        Self { file, checksum: 0, offset: offset as u64, len: bytes.len() as u64 }
    }
}

/// The file that was opened, another file, or a decompressed block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileId(u32);

impl FileId {
    pub(crate) const ROOT: Self = Self(0);
    const FIRST_BLOCK: u32 = 1 << 31;

    /// The position in [`Index::blocks`], if this is a block.
    pub(crate) fn block(self) -> Option<usize> {
        self.0.checked_sub(Self::FIRST_BLOCK).map(|i| i as usize)
    }

    /// The position among the other files, in the order of their ids, if this is one.
    pub(crate) fn other(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1).filter(|_| self.block().is_none())
    }
}

/// A decompressed block, and where it came from.
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    pub file: FileId,
    pub offset: u64,
}

impl Index {
    #[inline]
    pub(crate) fn records(&self) -> &[Record] {
        &self.records
    }

    #[inline]
    pub(crate) fn name(&self, record: &Record) -> &str {
        self.text.get(record.name.range())
    }

    pub(crate) fn scope(&self, record: &Record) -> &str {
        self.text.get(record.scope.range())
    }

    #[inline]
    pub(crate) fn shape(&self, record: &Record) -> &[u64] {
        &self.dims[record.shape.range()]
    }

    /// The start and the shape of slice `i`. These follow the record's own shape in the table.
    pub(crate) fn extent(&self, record: &Record, i: usize) -> (&[u64], &[u64]) {
        let rank = record.shape.range().len();
        self.dims[record.shape.end as usize + 2 * rank * i..][..2 * rank].split_at(rank)
    }

    pub(crate) fn pieces(&self, record: &Record) -> Result<&[Piece], Error> {
        match record.form {
            Form::Broken => Err(self.faults[record.pieces.start as usize].clone()),
            _ => Ok(&self.pieces[record.pieces.range()]),
        }
    }
}
