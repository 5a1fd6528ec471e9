//! The files in a SavedModel's `assets/`, such as vocabularies.

use crate::format::tf::needs;
use crate::{Error, Format, Limit, Model, Result, Source};

/// Opens each asset that the graph names, checks any checksum of it, and hands it to `visit`.
pub(super) fn for_each(
    model: &Model,
    mut visit: impl FnMut(&str, &dyn Source) -> Result<()>,
) -> Result<()> {
    let is_saved_model = model.format() == Format::TfSavedModel;
    let mut total = 0_u64;
    for name in is_saved_model.then(|| needs::assets(&model.catalog)).transpose()?.iter().flatten()
    {
        let name = format!("assets/{}", String::from_utf8_lossy(name));
        let file = model.open_file(&name)?;
        // Links can give one large file many names.
        total = total.saturating_add(file.size());
        model.limits().check(Limit::Work, total, "reading the assets")?;
        let checked = file.verify().map_err(|cause| Error::io("read the file", cause));
        checked.and_then(|()| visit(&name, &*file)).map_err(|e| e.in_file(name.as_ref()))?;
    }
    Ok(())
}
