//! The bound on what a pass over a model may cost.

use super::{Model, Selection};
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::catalog::Catalog;

/// What a pass over a model does with fills and sparse tensors. See [`Model::check_work`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Reads only what is stored, as [`Selection::verify`] and [`Selection::statistics`] do.
    Stored,
    /// Reads every element, as a digest or a conversion does.
    Expanded,
}

impl Model {
    /// Refuses a pass over these entries or weights if it would pass [`Limit::Work`]. Reads no values.
    ///
    /// A small file can declare huge fills, or a million entries that share one range. Call this
    /// before you read a stranger's tensors, or allocate from their shapes.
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
    /// If the work is past the limit. In an expanded pass, a damaged tensor counts as all that its
    /// shape declares, and the error is then its own.
    pub fn check_work<'m>(
        &'m self,
        tensors: impl IntoIterator<Item: Into<Selection<'m>>>,
        pass: Pass,
    ) -> Result<()> {
        check_work(&self.catalog, tensors.into_iter().map(Into::into), pass)
    }
}

pub(super) fn check_work<'m>(
    catalog: &Catalog,
    tensors: impl Iterator<Item = Selection<'m>>,
    pass: Pass,
) -> Result<()> {
    let (mut stored, mut overhead, mut expansion, mut damage) = (0u64, 0u64, 0u64, None);
    for tensor in tensors {
        let (entry, size) = (tensor.entry, tensor.dtype().size().unwrap_or(1) as u64);
        // Any pass over a transposed or quantized weight takes every element.
        let is_expanded = pass == Pass::Expanded || !tensor.is_as_stored();
        match entry.footprint(entry.numbered()) {
            Ok(found) => {
                stored = stored.saturating_add(found.stored.len);
                overhead = overhead.saturating_add(found.overhead);
                expansion = expansion.saturating_add(found.inflation);
                expansion = expansion.saturating_add(if is_expanded { found.expansion } else { 0 });
            }
            Err(error) if pass == Pass::Expanded => {
                expansion = expansion.saturating_add(tensor.len().saturating_mul(size));
                damage.get_or_insert_with(|| entry.locate(error));
            }
            Err(_) => {}
        }
    }
    // Bytes that are read once may be as slow to read as they like: that is still linear.
    let size = catalog.files().size_so_far();
    let (shared, unread) = (stored.saturating_sub(size), size.saturating_sub(stored));
    let overhead = (u128::from(overhead) * u128::from(shared) / u128::from(stored.max(1))) as u64;
    let beyond = shared.saturating_add(overhead).saturating_add(expansion).saturating_sub(unread);
    let what = "reading what the files declare but do not store (fills, shared ranges)";
    catalog
        .limits()
        .check(Limit::Work, beyond, what)
        .map_err(|e| damage.unwrap_or_else(|| catalog.locate(e)))
}
