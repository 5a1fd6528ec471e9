//! Refuses a model that lacks weights, so that a result is never about its constants alone.

use tensorwire::{Missing, MissingKind, Model};

use crate::error::Cause;
use crate::{Error, Result};

/// What a model can lack and still give all that it claims to hold.
pub(crate) const HARMLESS: &[MissingKind] =
    &[MissingKind::LostAsset, MissingKind::SeparateVariables, MissingKind::LostNames];

/// What `model` lacks, if it is all of a `tolerated` kind.
pub(crate) fn only(model: &Model, tolerated: &[MissingKind]) -> Result<Vec<Missing>> {
    let missing = model.missing()?;
    match missing.iter().find(|missing| !tolerated.contains(&missing.kind())) {
        Some(weights) => Err(Error(Cause::MissingWeights(weights.clone()))),
        None => Ok(missing),
    }
}
