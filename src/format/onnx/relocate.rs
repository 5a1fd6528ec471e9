//! Lays a model's external data out anew in one file, and rewrites the tensors that point to it.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use super::external;
use super::schema::{self, field, string_entry};
use super::tensor::Header;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limit;
use crate::catalog::Catalog;
use crate::io::{Extent, FileId, Files, Window, read_range};
use crate::proto::ranged::{Content, RangedFields};
use crate::proto::writer::{ALIGNMENT, IoOutput, Output};
use crate::proto::{Fields, Parts, Schema};

/// What ONNX asks offsets to be a multiple of, so that each tensor can be mapped by itself.
const PAGE: u64 = 4096;

/// Where external data goes.
#[derive(Default)]
pub(crate) struct Relocation {
    /// Each range of the old files, once, with its offset in the new one. These ascend.
    pub moves: Vec<(Extent, u64)>,
    /// Each tensor's message in the model's file, in order, and the one that replaces it.
    pub messages: Vec<(Range<u64>, Vec<u8>)>,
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
    let (root, limits) = (catalog.root(), catalog.limits());
    let mut planner = Planner {
        catalog,
        files: catalog.files(),
        input: Window::new(root, root.size()),
        location: &external::contained(location)?,
        budget: Budget::new(limits),
        offsets: BTreeMap::new(),
        end: 0,
        plan: Relocation::default(),
    };
    planner.walk(&schema::MODEL, RangedFields::new(0..root.size(), limits))?;
    // Protobuf lets a message be given in parts, and the walk takes each for a whole.
    let mut listed =
        catalog.backing.index.stored_extents().filter(|extent| extent.file != FileId::ROOT);
    if !listed.all(|extent| planner.offsets.contains_key(&extent)) {
        return Err(error!(Unsupported, "an external tensor is split over several messages"));
    }
    Ok(planner.plan)
}

struct Planner<'m> {
    catalog: &'m Catalog,
    files: &'m Files,
    input: Window<'m>,
    location: &'m str,
    budget: Budget,
    /// Tensors that share their bytes go on sharing them.
    offsets: BTreeMap<Extent, u64>,
    end: u64,
    plan: Relocation,
}

impl Planner<'_> {
    fn walk(&mut self, schema: &Schema, mut fields: RangedFields) -> Result<()> {
        let (message, mut is_external) = (fields.rest(), false);
        while let Some(found) = fields.next(&mut self.input)? {
            match (found.payload(), schema.message(found.number), found.content) {
                (Some(payload), Some(inner), _) => self.walk(inner, fields.nested(payload)?)?,
                (_, _, Content::Varint(location)) if found.number == field::DATA_LOCATION => {
                    is_external |= schema.is_leaf() && location as u32 == 1;
                }
                _ => {}
            }
        }
        if is_external {
            let bytes = read_range(self.catalog.root(), message.clone())?;
            let moved = self.move_tensor(Fields::new(&bytes, self.catalog.limits()));
            if let Some(new) = moved.map_err(|error| error.within_from(&bytes, message.start))? {
                self.budget.push(&mut self.plan.messages, (message, new))?;
            }
        }
        Ok(())
    }

    /// The tensor's new message, unless a later field has made it inline again.
    fn move_tensor(&mut self, tensor: Fields<'_>) -> Result<Option<Vec<u8>>> {
        let (mut header, parts) = (Header::default(), Parts::from(tensor));
        header.scan(&parts, self.catalog.limits())?;
        if !header.is_external {
            return Ok(None);
        }
        let (data, location) = (header.external(&parts)?, external::location(&parts)?);
        let unlisted = || error!(Unsupported, "external data of no listed tensor cannot be moved");
        let file = self.files.id(Path::new(&location)).ok_or_else(unlisted)?;
        let extent = Extent { file, offset: data.offset, len: data.len };
        self.files.check(extent)?;
        let offset = match self.offsets.get(&extent) {
            Some(&offset) => offset,
            None => self.place(extent)?,
        };
        let message = pointing_to(tensor, self.location, offset, extent.len)?;
        let mut kept = Vec::new();
        self.budget.extend(&mut kept, &message).map(|()| Some(kept))
    }

    fn place(&mut self, extent: Extent) -> Result<u64> {
        let boundary = if extent.len < PAGE { ALIGNMENT as u64 } else { PAGE };
        // An empty tensor must not lie past the end of the file.
        let offset = if extent.len == 0 { self.end } else { self.end.next_multiple_of(boundary) };
        self.end = offset + extent.len;
        let again = self.end.saturating_sub(self.files.size_so_far());
        self.catalog.limits().check(Limit::Work, again, "copying ranges that overlap")?;
        self.offsets.insert(extent, offset);
        self.budget.push(&mut self.plan.moves, (extent, offset)).map(|()| offset)
    }
}

/// `tensor` with a new place, and without the checksum of its old file.
fn pointing_to(tensor: Fields<'_>, location: &str, offset: u64, len: u64) -> Result<Vec<u8>> {
    let mut message = tensor.without(|number, entry| {
        let is_place =
            |key: &[u8]| matches!(key, b"location" | b"offset" | b"length" | b"checksum");
        Ok(number == field::EXTERNAL_DATA
            && entry.last_bytes(string_entry::KEY)?.is_some_and(is_place))
    })?;
    let (offset, len) = (offset.to_string(), len.to_string());
    for (key, value) in [("location", location), ("offset", &offset), ("length", &len)] {
        let mut entry = Vec::new();
        entry.bytes_field(string_entry::KEY, key.as_bytes());
        entry.bytes_field(string_entry::VALUE, value.as_bytes());
        message.bytes_field(field::EXTERNAL_DATA, &entry);
    }
    Ok(message)
}
