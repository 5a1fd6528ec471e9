//! Lays a model's external data out anew in one file, and rewrites the tensors that point to it.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::Write;

use super::external;
use super::repoint::{Replacements, check_all_met, repoint};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::catalog::Catalog;
use crate::io::{Extent, FileId, Files, Window};
use crate::proto::writer::{ALIGNMENT, IoOutput, Output};

/// What ONNX asks offsets to be a multiple of, so that each tensor can be mapped by itself.
const PAGE: u64 = 4096;

/// Where external data goes.
#[derive(Default)]
pub(crate) struct Relocation {
    /// Each range of the old files, once, with its offset in the new one. These ascend.
    pub moves: Vec<(Extent, u64)>,
    pub messages: Replacements,
}

impl Relocation {
    /// Copies the data into its new file.
    pub(crate) fn write_data(&self, files: &Files, out: impl Write) -> Result<()> {
        let (mut end, mut read) = (0, Ok(()));
        let copy = |out: &mut IoOutput<_>| {
            read = self.moves.iter().try_for_each(|&(from, offset)| {
                out.put(&[0; PAGE as usize][..(offset - end) as usize]);
                end = offset + from.len;
                Window::new(files.source(from.file)?, from.end())
                    .for_each_chunk(from.offset, from.end(), |chunk| out.put(chunk))
                    .map_err(|error| error.in_file(files.path(from.file)))
            });
        };
        IoOutput::write(out, copy).map_err(|error| Error::io("write the external data", error))?;
        read
    }
}

/// Plans to move all external data of `model` to `location`. It reads none of it.
pub(crate) fn plan(catalog: &Catalog, location: &str) -> Result<Relocation> {
    let (location, mut budget) = (external::contained(location)?, Budget::new(catalog.limits()));
    // Tensors that share their bytes go on sharing them.
    let (mut offsets, mut moves, mut end) = (BTreeMap::new(), Vec::new(), 0u64);
    let messages = repoint(catalog, |extent| {
        if extent.file == FileId::ROOT {
            return Ok(None);
        }
        if let Entry::Vacant(slot) = offsets.entry(extent) {
            let boundary = if extent.len < PAGE { ALIGNMENT as u64 } else { PAGE };
            // An empty tensor must not lie past the end of the file.
            let offset = if extent.len == 0 { end } else { end.next_multiple_of(boundary) };
            end = offset + extent.len;
            let again = end.saturating_sub(catalog.files().size_so_far());
            catalog.limits().check(Limit::Work, again, "copying ranges that overlap")?;
            budget.push(&mut moves, (extent, *slot.insert(offset)))?;
        }
        Ok(Some((&*location, offsets[&extent])))
    })?;
    check_all_met(catalog, |extent| offsets.contains_key(extent))?;
    Ok(Relocation { moves, messages })
}
