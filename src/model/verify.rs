//! Passes over all values of an entry, and the bound on what such passes may cost.

use super::load::{Access, Loader};
use super::{Entry, Model};
use crate::error::Result;
use crate::index::Form;
use crate::limits::Limit;
use crate::tensor::{BORROWED_CHUNK, NonFinite, Statistics, Storage, Summary};
use crate::tf::checkpoint::stored;
use crate::tf::crc::Crc;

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
        let work = entries.into_iter().map(|entry| entry.work(pass)).fold(0, u64::saturating_add);
        let beyond = work.saturating_sub(self.files.size_so_far());
        let what = "reading what the files declare but do not store (fills, shared ranges)";
        self.limits.check(Limit::Work, beyond, what).map_err(|e| self.locate(e))
    }
}

impl Entry<'_> {
    /// Checks every checksum and range and decodes every stored value, in one pass and constant
    /// memory. Returns how many values are NaN or infinite.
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
        let (mut summary, dtype) = (S::default(), self.dtype());
        let mut loader = Loader::new(*self, Access::Measure);
        let is_plain = loader.load()?.storage() == Storage::Contiguous && dtype.bits() >= Some(8);
        let Some(piece) =
            loader.first_unloaded().filter(|p| is_plain && p.len == loader.unloaded_bytes())
        else {
            Loader::new(*self, Access::Verify).load()?.summarize(&mut summary)?;
            return Ok(summary);
        };
        // The usual case. Each chunk is summed and summarised while it is in the cache.
        let mut crc = matches!(self.record().form, Form::Bundle { .. }).then(Crc::default);
        let files = &self.model.files;
        let streamed = files.stream(&piece, BORROWED_CHUNK, |chunk| {
            crc.iter_mut().for_each(|crc| crc.update(chunk));
            summary.add(dtype, chunk, 1);
        });
        streamed
            .and_then(|()| crc.map_or(Ok(()), |crc| stored::check_sum(crc, piece.checksum)))
            .map_err(|e| {
                e.at_offset(piece.offset).in_file(files.path(piece.file)).in_tensor(self.name())
            })?;
        Ok(summary)
    }

    fn work(&self, pass: Pass) -> u64 {
        let mut loader = Loader::new(*self, Access::Measure);
        let Ok(tensor) = loader.load() else { return 0 };
        let expansion = if pass == Pass::Expanded { tensor.expansion() } else { 0 };
        let costs = [tensor.stored_bytes(), loader.unloaded_bytes(), tensor.overhead(), expansion];
        costs.into_iter().fold(0, u64::saturating_add)
    }
}
