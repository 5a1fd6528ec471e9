//! Gives a model's tensors new places for their values, for `relocate` and `stub`.

use std::ops::Range;
use std::path::Path;

use super::external;
use super::schema::{self, field, string_entry};
use super::tensor::Header;
use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::catalog::Catalog;
use crate::io::{Extent, FileId, Window, read_range};
use crate::proto::ranged::RangedFields;
use crate::proto::writer::Output;
use crate::proto::{Fields, Parts, Schema};

/// Each tensor's message in the model's file that changes, in order, and the one that replaces it.
pub(crate) type Replacements = Vec<(Range<u64>, Vec<u8>)>;

/// A file's name relative to the model, and an offset in it.
pub(super) type Place<'a> = (&'a str, u64);

/// Asks `place` where the values of each tensor go, given where they are. Only those in the model's
/// own file may stay: those are asked about if they are one field of plain elements.
pub(super) fn repoint<'a>(
    catalog: &Catalog,
    place: impl FnMut(Extent) -> Result<Option<Place<'a>>>,
) -> Result<Replacements> {
    let (root, limits) = (catalog.root(), catalog.limits());
    let (input, budget) = (Window::new(root, root.size()), Budget::new(limits));
    let mut walk = Walk { catalog, input, budget, place, replacements: Vec::new() };
    walk.message(&schema::MODEL, RangedFields::new(0..root.size(), limits))?;
    Ok(walk.replacements)
}

struct Walk<'m, F> {
    catalog: &'m Catalog,
    input: Window<'m>,
    budget: Budget,
    place: F,
    replacements: Replacements,
}

impl<'a, F: FnMut(Extent) -> Result<Option<Place<'a>>>> Walk<'_, F> {
    fn message(&mut self, schema: &Schema, mut fields: RangedFields) -> Result<()> {
        let (whole, mut elements, mut names_a_place) = (fields.rest(), None, false);
        while let Some(found) = fields.next(&mut self.input)? {
            match (found.payload(), schema.message(found.number)) {
                (Some(payload), Some(inner)) => self.message(inner, fields.nested(payload)?)?,
                (Some(payload), None) if schema.elements.contains(&found.number) => {
                    elements = Some(payload);
                }
                _ => names_a_place |= schema.is_leaf() && found.number == field::EXTERNAL_DATA,
            }
        }
        let new = match elements {
            _ if names_a_place => {
                let bytes = read_range(self.catalog.root(), whole.clone())?;
                let new = self.external(Fields::new(&bytes, self.catalog.limits()));
                Some(new.map_err(|error| error.within_from(&bytes, whole.start))?)
            }
            Some(payload) => self.inline(fields.over(whole.clone()), payload)?,
            None => None,
        };
        let Some(new) = new else { return Ok(()) };
        self.budget.spend(new.len())?;
        self.budget.push(&mut self.replacements, (whole, new))
    }

    fn inline(&mut self, mut fields: RangedFields, values: Range<u64>) -> Result<Option<Vec<u8>>> {
        let len = values.end - values.start;
        let extent = Extent { file: FileId::ROOT, offset: values.start, len };
        let Some(place) = (self.place)(extent)? else { return Ok(None) };
        let mut message = Vec::new();
        while let Some(found) = fields.next(&mut self.input)? {
            if !schema::TENSOR.holds_values(found.number) && found.number != field::DATA_LOCATION {
                let Range { start, end } = found.whole;
                self.input.for_each_chunk(start, end, |bytes| message.put(bytes))?;
            }
        }
        message.varint_field(field::DATA_LOCATION, 1);
        Ok(Some(with_place(message, place, len)))
    }

    /// The old place goes in any case, and so does the old file's checksum. Protobuf lets a message
    /// be given in parts, so a place that one part does not use could count for another.
    fn external(&mut self, tensor: Fields<'_>) -> Result<Vec<u8>> {
        let message = tensor.without(|number, entry| {
            let is_place =
                |key: &[u8]| matches!(key, b"location" | b"offset" | b"length" | b"checksum");
            Ok(number == field::EXTERNAL_DATA
                && entry.last_bytes(string_entry::KEY)?.is_some_and(is_place))
        })?;
        let (mut header, parts) = (Header::default(), Parts::from(tensor));
        header.scan(&parts, self.catalog.limits())?;
        if !header.is_external {
            return Ok(message);
        }
        let (data, location) = (header.external(&parts)?, external::location(&parts)?);
        let unlisted = || error!(Unsupported, "external data of no listed tensor cannot be moved");
        let file = self.catalog.files().id(Path::new(&location)).ok_or_else(unlisted)?;
        let extent = Extent { file, offset: data.offset, len: data.len };
        self.catalog.files().check(extent)?;
        Ok(with_place(message, (self.place)(extent)?.ok_or_else(unlisted)?, extent.len))
    }
}

fn with_place(mut message: Vec<u8>, (location, offset): Place<'_>, len: u64) -> Vec<u8> {
    let (offset, len) = (offset.to_string(), len.to_string());
    for (key, value) in [("location", location), ("offset", &offset), ("length", &len)] {
        message.message(field::EXTERNAL_DATA, |entry| {
            entry.bytes_field(string_entry::KEY, key.as_bytes());
            entry.bytes_field(string_entry::VALUE, value.as_bytes());
        });
    }
    message
}

/// Refuses a model with external data that [`repoint`] has not met, since it takes each part of a
/// message for a whole.
pub(super) fn check_all_met(catalog: &Catalog, was_met: impl Fn(&Extent) -> bool) -> Result<()> {
    let mut extents = catalog.backing.index.stored_extents();
    match extents.all(|extent| extent.file == FileId::ROOT || was_met(&extent)) {
        true => Ok(()),
        false => Err(error!(Unsupported, "an external tensor is split over several messages")),
    }
}
