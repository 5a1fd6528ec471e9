use super::{Checksum, Codec, Index, Packed, Plan, Row, Scope, Span};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::io::{Extent, StoredSum};
use crate::tensor::{DType, Dims, NewPages};

/// What a tensor is listed as.
#[derive(Clone, Copy)]
pub(crate) struct Listing<'l> {
    /// Pieces of text to join.
    pub name: &'l [&'l [u8]],
    pub scope: Scope,
    pub dtype: DType,
    pub shape: &'l [u64],
    /// As [`Row::message`].
    pub message: u64,
}

impl<'l> Listing<'l> {
    /// A top-level tensor. A shape that is not valid lists as empty.
    #[inline]
    pub(crate) fn new(name: &'l [&'l [u8]], dtype: DType, dims: &'l Dims) -> Self {
        let shape = if dims.checked_count().is_some() { dims.as_slice() } else { &[] };
        Self { dtype, shape, ..Self::unknown(name) }
    }

    /// A top-level tensor of which only the name is known.
    #[inline]
    pub(crate) fn unknown(name: &'l [&'l [u8]]) -> Self {
        let (scope, message) = (Scope::default(), Row::NO_MESSAGE);
        Self { name, scope, dtype: DType::Unknown, shape: &[], message }
    }

    /// Marks a tensor that is not from a checkpoint, so TensorFlow's naming rules do not apply.
    pub(crate) fn outside_checkpoint(self) -> Self {
        self.declared_at(0, self.scope)
    }

    /// This tensor, as declared by the message at this offset of the root file.
    #[inline]
    pub(crate) fn declared_at(self, message: u64, scope: Scope) -> Self {
        Self { message, scope, ..self }
    }
}

pub(crate) struct Builder {
    pub budget: Budget,
    index: Index,
}

impl Builder {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { budget: Budget::new(limits), index: Index::default() }
    }

    pub(crate) fn finish(self) -> Index {
        self.index
    }

    /// Makes room for about so many `times` as many tensors as there are now. Page faults are most
    /// of the time that a large index takes, and a table that is not moved has fewer.
    pub(crate) fn expect_growth(&mut self, times: f64) -> Result<()> {
        fn grow<T>(table: &mut Vec<T>, times: f64, budget: &mut Budget) -> Result<()> {
            // Growing once more would move the whole table, so the guess is on the high side.
            budget.reserve_guess(table, (table.len() as f64 * times * 1.1) as usize)?;
            let room = table.spare_capacity_mut();
            NewPages::of(room).prepare(&room[..room.len() / 8 * 7]);
            Ok(())
        }
        grow(&mut self.index.rows, times, &mut self.budget)?;
        grow(&mut self.index.dims, times, &mut self.budget)?;
        self.index.text.with_bytes(|bytes| grow(bytes, times, &mut self.budget))
    }

    /// A scope inside `outer`, whose name is joined from pieces.
    pub(crate) fn scope(&mut self, name: &[&[u8]], outer: Scope) -> Result<Scope> {
        let name = self.index.text.push(name, &mut self.budget)?;
        self.budget.push(&mut self.index.scopes, (name, outer))?;
        Ok(Scope(self.index.scopes.len() as u32))
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, listing: Listing<'_>, plan: Plan) -> Result<()> {
        let Listing { name, scope, dtype, shape, message } = listing;
        let name = self.index.text.push(name, &mut self.budget)?;
        let shape = self.dims(shape)?;
        let row = Row { name, shape, scope, dtype, message, plan };
        self.budget.push(&mut self.index.rows, row)
    }

    /// Adds a tensor that lists, but gives `error` when it is read.
    #[cold]
    pub(crate) fn add_broken(&mut self, listing: Listing<'_>, error: Error) -> Result<()> {
        let plan = self.broken(error)?;
        self.add(listing, plan)
    }

    /// Adds a part of a sliced or sparse tensor. Only a slice has a `start`.
    pub(crate) fn add_part(
        &mut self,
        dtype: DType,
        shape: &[u64],
        start: &[u64],
        plan: Plan,
    ) -> Result<()> {
        let shape = self.dims(shape)?;
        self.dims(start)?;
        let (name, scope, message) = (Span::default(), Scope::default(), Row::NO_MESSAGE);
        self.budget.push(&mut self.index.parts, Row { name, shape, scope, dtype, message, plan })
    }

    /// Where the next part will be. See [`Self::parts_since`].
    pub(crate) fn next_part(&self) -> usize {
        self.index.parts.len()
    }

    pub(crate) fn parts_since(&self, first: usize) -> Span {
        Span::new(first..self.next_part())
    }

    /// The plan of a tensor that gives `error` when it is read.
    #[cold]
    pub(crate) fn broken(&mut self, error: Error) -> Result<Plan> {
        self.budget.spend(Error::SIZE + error.to_string().len())?;
        self.budget.push(&mut self.index.faults, error)?;
        Ok(Plan::Broken(self.index.faults.len() as u32 - 1))
    }

    /// The plan of a tensor that `codec` decodes from `extents`, of which there is one at least.
    #[inline]
    pub(crate) fn coded(
        &mut self,
        codec: &'static Codec,
        extents: impl IntoIterator<Item = Extent>,
        checksum: Checksum,
    ) -> Result<Plan> {
        let start = self.index.extents.len();
        for extent in extents {
            self.budget.push(&mut self.index.extents, extent)?;
        }
        Ok(Plan::Coded { codec, extents: Span::new(start..self.index.extents.len()), checksum })
    }

    pub(crate) fn packed(&mut self, packed: Packed) -> Result<Plan> {
        self.budget.push(&mut self.index.packed, packed)?;
        Ok(Plan::Packed(self.index.packed.len() as u32 - 1))
    }

    /// The checksum of a run that lies inside `record`, whose sum is `sum`.
    pub(crate) fn enclosing(&mut self, record: Extent, sum: StoredSum) -> Result<Checksum> {
        self.budget.push(&mut self.index.enclosing_sums, (record, sum))?;
        Ok(Checksum::Enclosing(self.index.enclosing_sums.len() as u32 - 1))
    }

    #[inline(always)]
    fn dims(&mut self, sizes: &[u64]) -> Result<Span> {
        let start = self.index.dims.len();
        // Shapes are too short for a call to `memcpy` to pay.
        sizes.iter().try_for_each(|&size| self.budget.push(&mut self.index.dims, size))?;
        Ok(Span::new(start..start + sizes.len()))
    }
}
