//! The list of a model's tensors: a name, a dtype, a shape and a [`Plan`] for each.
//!
//! Each format's reader fills a [`Builder`]. Everything lives in a few flat tables and refers to
//! files by offset, so the index borrows nothing and allocates nothing per tensor. It names no
//! format and reads no file.

mod builder;
mod plan;
mod text;

use std::ops::Range;

pub(crate) use self::builder::{Builder, Listing};
pub(crate) use self::plan::{Checksum, Codec, Coded, Packed, Plan, Run};
use self::text::Text;
use crate::base::error::Error;
use crate::io::{Extent, StoredSum};
use crate::tensor::{DType, Region};

#[derive(Default)]
pub(crate) struct Index {
    rows: Vec<Row>,
    /// The nameless tensors that sliced and sparse ones are put together from.
    parts: Vec<Row>,
    text: Text,
    /// The name of each scope but the top level, and the scope around it.
    scopes: Vec<(Span, Scope)>,
    dims: Vec<u64>,
    extents: Vec<Extent>,
    enclosing_sums: Vec<(Extent, StoredSum)>,
    packed: Vec<Packed>,
    faults: Vec<Error>,
}

/// One tensor.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    name: Span,
    shape: Span,
    scope: Scope,
    pub dtype: DType,
    /// An offset in the root file of the message that declares it, or [`Row::NO_MESSAGE`].
    pub message: u64,
    pub plan: Plan,
}

impl Row {
    /// The place of a tensor that no message of a graph declares, such as a variable.
    pub(crate) const NO_MESSAGE: u64 = u64::MAX;
}

/// A subgraph, function or meta graph. The default is the top level.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope(u32);

/// A range of one of the index's tables.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// A row or a part, with a number that no other of either kind has.
#[derive(Clone, Copy)]
pub(crate) struct NumberedRow<'i> {
    pub number: usize,
    pub row: &'i Row,
}

impl Index {
    #[inline]
    pub(crate) fn rows(&self) -> &[Row] {
        &self.rows
    }

    #[inline]
    pub(crate) fn numbered(&self, position: usize) -> NumberedRow<'_> {
        NumberedRow { number: position, row: &self.rows[position] }
    }

    /// One more than the highest number of a row or a part.
    pub(crate) fn numbers(&self) -> usize {
        self.rows.len() + self.parts.len()
    }

    pub(crate) fn parts(&self, parts: Span) -> impl Iterator<Item = NumberedRow<'_>> + Clone {
        parts.range().map(|i| NumberedRow { number: self.rows.len() + i, row: &self.parts[i] })
    }

    /// The row or part with this number.
    pub(crate) fn by_number(&self, number: usize) -> Option<NumberedRow<'_>> {
        let row = self.rows.get(number).or_else(|| self.parts.get(number - self.rows.len()));
        row.map(|row| NumberedRow { number, row })
    }

    /// The parts of a sliced or sparse tensor, or else the tensor itself.
    pub(crate) fn leaves<'i>(
        &'i self,
        tensor: NumberedRow<'i>,
    ) -> impl Iterator<Item = NumberedRow<'i>> + Clone {
        let (whole, parts) = match tensor.row.plan {
            Plan::Sliced { parts, .. } | Plan::Sparse { parts } => (None, parts),
            _ => (Some(tensor), Span::default()),
        };
        whole.into_iter().chain(self.parts(parts))
    }

    /// The values and the indices of a sparse tensor.
    pub(crate) fn sparse_parts(&self, parts: Span) -> [NumberedRow<'_>; 2] {
        let mut parts = self.parts(parts);
        [(); 2].map(|()| parts.next().expect("a sparse tensor has two parts"))
    }

    #[inline]
    pub(crate) fn name(&self, row: &Row) -> &str {
        self.text.get(row.name)
    }

    pub(crate) fn name_bytes(&self, row: &Row) -> &[u8] {
        self.text.stored(row.name)
    }

    pub(crate) fn scope(&self, row: &Row) -> &str {
        self.scope_at(row.scope).map_or("", |(name, _)| self.text.get(name))
    }

    /// The stored name of the row's scope, and of each around it.
    pub(crate) fn scope_path(&self, row: &Row) -> impl Iterator<Item = &[u8]> + Clone + use<'_> {
        let outward = |&(_, outer): &(Span, Scope)| self.scope_at(outer);
        std::iter::successors(self.scope_at(row.scope), outward)
            .map(|(name, _)| self.text.stored(name))
    }

    fn scope_at(&self, Scope(number): Scope) -> Option<(Span, Scope)> {
        number.checked_sub(1).map(|i| self.scopes[i as usize])
    }

    #[inline]
    pub(crate) fn shape(&self, row: &Row) -> &[u64] {
        &self.dims[row.shape.range()]
    }

    /// Where a slice lies in its variable. Its start follows its shape in the table.
    pub(crate) fn region(&self, slice: &Row) -> Region {
        let shape = self.shape(slice);
        Region::new(&self.dims[slice.shape.end as usize..][..shape.len()], shape)
    }

    #[inline]
    pub(crate) fn extents(&self, extents: Span) -> &[Extent] {
        &self.extents[extents.range()]
    }

    /// Every extent that a tensor or a part of one is read from.
    pub(crate) fn stored_extents(&self) -> impl Iterator<Item = Extent> {
        let runs = self.rows.iter().chain(&self.parts).filter_map(|row| match row.plan {
            Plan::Run(run) => Some(run.extent()),
            Plan::Packed(position) => Some(self.packed(position).extent),
            Plan::Coded { .. } | Plan::Sliced { .. } | Plan::Sparse { .. } | Plan::Broken(_) => {
                None
            }
        });
        runs.chain(self.extents.iter().copied())
    }

    /// The one extent from the first of these to the last.
    #[inline]
    pub(crate) fn covering(&self, extents: Span) -> Extent {
        let extents = self.extents(extents);
        let (first, last) = (extents[0], extents[extents.len() - 1]);
        Extent { len: last.end() - first.offset, ..first }
    }

    /// The bytes that a run's sum covers, and the sum, if there is one that was not checked at open.
    #[inline]
    pub(crate) fn sum_of(&self, run: &Run) -> Option<(Extent, StoredSum)> {
        match run.checksum {
            Checksum::None | Checksum::AtOpen => None,
            Checksum::Own(sum) => Some((run.extent(), StoredSum::Masked(sum))),
            Checksum::Enclosing(position) => Some(self.enclosing_sums[position as usize]),
        }
    }

    pub(crate) fn packed(&self, position: u32) -> &Packed {
        &self.packed[position as usize]
    }

    #[cold]
    pub(crate) fn fault(&self, position: u32) -> Error {
        self.faults[position as usize].clone()
    }
}
