//! Passes over all values of an entry, and the bound on what such passes may cost.

use super::{Model, Weight};
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::catalog::index::{Numbered, Plan};
use crate::catalog::{Assembler, Buffers, Checks, Entry, Purpose};
use crate::tensor::{NonFinite, Region, Statistics, Summary};

/// What a pass over a model does with fills and sparse tensors. See [`Model::check_work`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Reads only what is stored, as [`Entry::verify`] and [`Entry::statistics`] do.
    Stored,
    /// Reads every element, as a digest or a conversion does.
    Expanded,
}

impl Model {
    /// Refuses a pass over these entries if it would pass [`Limit::Work`]. Reads no values.
    ///
    /// A small file can declare huge fills, or a million entries that share one range. Call this
    /// before streaming a stranger's tensors. Damaged entries count as nothing.
    ///
    /// ```
    /// use tensorwire::{Model, Pass};
    ///
    /// let model = Model::read("testdata/mlp")?;
    /// model.check_work(model.entries(), Pass::Stored)?;
    /// for entry in model.entries() {
    ///     assert_eq!(entry.verify()?.nan(), 0);
    /// }
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the work is past the limit.
    pub fn check_work<'m>(
        &'m self,
        entries: impl IntoIterator<Item = Entry<'m>>,
        pass: Pass,
    ) -> Result<()> {
        let (mut stored, mut overhead, mut expansion) = (0u64, 0u64, 0u64);
        for found in entries.into_iter().flat_map(|entry| entry.footprint(entry.numbered())) {
            stored = stored.saturating_add(found.stored.len);
            overhead = overhead.saturating_add(found.overhead);
            expansion = expansion.saturating_add(found.inflation);
            if pass == Pass::Expanded {
                expansion = expansion.saturating_add(found.expansion);
            }
        }
        // Bytes that are read once may be as slow to read as they like: that is still linear.
        let size = self.catalog.files().size_so_far();
        let (shared, unread) = (stored.saturating_sub(size), size.saturating_sub(stored));
        let overhead =
            (u128::from(overhead) * u128::from(shared) / u128::from(stored.max(1))) as u64;
        let beyond =
            shared.saturating_add(overhead).saturating_add(expansion).saturating_sub(unread);
        let what = "reading what the files declare but do not store (fills, shared ranges)";
        self.limits().check(Limit::Work, beyond, what).map_err(|e| self.locate(e))
    }
}

impl Entry<'_> {
    /// Checks every checksum and range and decodes every stored value, in one pass and constant
    /// memory, but for what a [`Stream`](crate::Stream) holds. Returns how many values are NaN or
    /// infinite.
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
        let mut summary = S::default();
        let mut add = |part| self.summarize_part(part, &mut summary);
        match self.numbered().record.plan {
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

    fn summarize_part(&self, part: Numbered<'_>, summary: &mut impl Summary) -> Result<()> {
        let buffers = Buffers::gather(self.backing(), part, None, Purpose::Copy)?;
        let assembler =
            Assembler { checks: Checks::AllSums, ..self.assembler(&buffers, Purpose::Copy) };
        if let Plan::Run(_) = part.record.plan {
            let whole = Region::whole(self.backing().index.shape(part.record));
            return assembler.numbers(part, &whole)?.summarize(summary);
        }
        assembler.tensor(part)?.summarize(summary)
    }
}

impl Weight<'_> {
    /// As [`Entry::verify`].
    ///
    /// # Errors
    ///
    /// If any of its entries is damaged.
    pub fn verify(&self) -> Result<NonFinite> {
        self.summarize()
    }

    /// As [`Entry::statistics`], of the dequantized values.
    ///
    /// # Errors
    ///
    /// If any of its entries is damaged.
    pub fn statistics(&self) -> Result<Statistics> {
        self.summarize()
    }

    fn summarize<S: Summary>(&self) -> Result<S> {
        // The order of the elements makes no difference.
        if self.quantization().is_none() {
            return self.entry().summarize();
        }
        let mut summary = S::default();
        self.reader(Region::whole(self.shape()))?.summarize(&mut summary).map(|()| summary)
    }
}
