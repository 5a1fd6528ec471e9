//! A JSON index whose `weight_map` gives the file of each tensor.

use std::collections::HashSet;

use super::header::{self, HeaderEntry};
use super::json;
use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result, error};
use crate::catalog::Lister;
use crate::catalog::index::Listing;
use crate::format::foreign;
use crate::io::{FileId, read_range, relative};

/// Lists each shard's tensors, also those that the index forgets, as its loaders do.
pub(super) fn list(lister: &mut Lister<'_>) -> Result<()> {
    lister.index.budget.spend(lister.source.size().try_into().unwrap_or(usize::MAX))?;
    let text = read_range(lister.source, 0..lister.source.size())?;
    let mut map = weight_map(&text, &mut lister.index.budget).map_err(|e| e.within(&text))?;
    map.sort_unstable();
    map.dedup();
    for promised in map.chunk_by(|(a, _), (b, _)| a == b) {
        let file = lister.file(promised[0].0.as_str().into())?;
        let (tensors, absence) = match read_shard(lister, file) {
            Ok(tensors) => {
                (tensors, error!(Malformed, "the index names this shard, which lacks the tensor"))
            }
            Err(error) if matches!(error.kind(), ErrorKind::Limit(_)) => return Err(error),
            // The failure may pass, and the model would still lack what only this shard says.
            Err(error) if error.kind() == ErrorKind::Io && !error.is_not_found() => {
                return Err(error);
            }
            Err(error) => (Vec::new(), error),
        };
        let (index, path) = (&mut lister.index, lister.files.path(file));
        let present: HashSet<_> = tensors.iter().map(|tensor| &tensor.name).collect();
        for (_, name) in promised.iter().filter(|(_, name)| !present.contains(name)) {
            index
                .add_broken(Listing::unknown(&[name.as_bytes()]), absence.clone().in_file(path))?;
        }
        tensors.into_iter().try_for_each(|tensor| tensor.in_file(path).add_to(index))?;
    }
    Ok(())
}

/// Each shard's name, with that of a tensor in it.
fn weight_map(text: &[u8], budget: &mut Budget) -> Result<Vec<(String, String)>> {
    let mut map = None;
    json::for_each_member(json::without_mark(text), "the index", |key, value| {
        if key != "weight_map" {
            return Ok(());
        }
        json::for_each_member(value, "the weight_map", |tensor, text| {
            let shard = json::parse::<String>(text, "a shard's name")?;
            let shard = relative::contained(&shard, "the shard")
                .map_err(|e| e.at(text).in_tensor(&tensor))?;
            budget.push(map.get_or_insert_default(), (shard, tensor))
        })
    })?;
    map.ok_or_else(|| error!(Malformed, "the index names no tensor in a weight_map"))
}

fn read_shard(lister: &mut Lister<'_>, file: FileId) -> Result<Vec<HeaderEntry>> {
    let source = lister.files.source(file)?;
    header::read(source, file, lister.limits, &mut lister.index.budget)
        .or_else(|error| {
            if error.kind() == ErrorKind::Malformed {
                foreign::refuse(source)?;
            }
            Err(error)
        })
        .map_err(|error| error.in_file(lister.files.path(file)))
}
