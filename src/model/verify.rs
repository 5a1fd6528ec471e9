//! Passes over all values of a tensor, which check it and sum it up.

use super::{Selection, Stream};
use crate::base::error::Result;
use crate::catalog::index::{NumberedRow, Plan};
use crate::catalog::{Assembler, Buffers, Checks, Entry, Purpose};
use crate::tensor::{NonFinite, Region, Statistics, Summary};

impl Selection<'_> {
    /// Checks every checksum of a whole tensor, even with checksums turned off, and every range,
    /// and decodes every stored value. That takes one pass and constant memory, but for what a
    /// [`Stream`] holds. Returns how many values are NaN or infinite.
    ///
    /// # Errors
    ///
    /// If the tensor is damaged in any way.
    pub fn verify(&self) -> Result<NonFinite> {
        self.summarize()
    }

    /// As [`verify`](Self::verify), but returns [`Tensor::statistics`](crate::Tensor::statistics).
    ///
    /// # Errors
    ///
    /// If the tensor is damaged in any way.
    pub fn statistics(&self) -> Result<Statistics> {
        self.summarize()
    }

    fn summarize<S: Summary>(&self) -> Result<S> {
        let (entry, mut summary) = (self.entry, S::default());
        let has_other_values = self
            .weight()
            .is_some_and(|weight| weight.quantization().is_some() || weight.is_joined());
        // The order of the elements makes no difference, so a whole weight is not transposed.
        if !has_other_values && (self.is_whole() || self.dtype().size().is_none()) {
            return entry.summarize();
        }
        let stream = Stream::checking_on_the_way(self)?;
        stream.cursor()?.into_numbers()?.summarize(&mut summary).map(|()| summary)
    }
}

impl Entry<'_> {
    fn summarize<S: Summary>(&self) -> Result<S> {
        let mut summary = S::default();
        let mut add = |part| self.summarize_part(part, &mut summary);
        match self.numbered().row.plan {
            // Slices are taken one by one, in their own order, so gaps between them do no harm.
            Plan::Sliced { parts, .. } => self
                .footprint(self.numbered())
                .and_then(|_| self.backing().index.parts(parts).try_for_each(add)),
            Plan::Run(_)
            | Plan::Coded { .. }
            | Plan::Packed(_)
            | Plan::Sparse { .. }
            | Plan::Broken(_) => add(self.numbered()),
        }
        .map_err(|e| self.locate(e))?;
        Ok(summary)
    }

    fn summarize_part(&self, part: NumberedRow<'_>, summary: &mut impl Summary) -> Result<()> {
        let buffers = Buffers::gather(self.backing(), part, None, Purpose::Copy)?;
        let assembler =
            Assembler { checks: Checks::AllSums, ..self.assembler(&buffers, Purpose::Copy) };
        if let Plan::Run(_) = part.row.plan {
            let whole = Region::whole(self.backing().index.shape(part.row));
            return assembler.numbers(part, &whole)?.summarize(summary);
        }
        assembler.tensor(part)?.summarize(summary)
    }
}
