//! A message as protobuf would parse it, of which only the places of its fields are in memory.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ProtobufFile;
use super::schema::{Field, Number, Presence, Schema};
use crate::proto::ranged::{Bytes, FieldRange, RangedFields};
use crate::{Limit, Result, proto};

/// What is reckoned for whatever a caller makes of each item of a list.
const ITEM_BYTES: u64 = 256;

/// A message in a file. One that occurs several times has several parts, which merge.
pub(crate) struct StoredMessage<'f> {
    pub file: &'f ProtobufFile<'f>,
    pub schema: &'static Schema,
    /// Sorted by number.
    pub known: Vec<KnownField>,
    /// It covers each field that is unknown, or that a later one replaces.
    pub unused: Range<u64>,
    /// The first part. Nearly every message has no other, and then needs no list.
    first: RangedFields,
    later: Vec<Range<u64>>,
    /// What this message and those around it hold, in lists of parts and in the keys of maps.
    memory: u64,
}

/// The occurrences of one known field, but for those that another member of a oneof displaced.
pub(crate) struct KnownField {
    pub field: &'static Field,
    /// From the first to the last. Other fields may lie between.
    pub extent: Range<u64>,
    pub last: FieldRange,
    /// The bytes that the values take.
    pub size: u64,
}

/// A map's key, which is a number or a string.
type Key = (i128, Vec<u8>);

impl<'f> StoredMessage<'f> {
    pub(crate) fn root(
        file: &'f ProtobufFile<'f>,
        schema: &'static Schema,
        range: Range<u64>,
    ) -> Result<Self> {
        Self::survey(file, schema, RangedFields::new(range, &file.limits), Vec::new(), 0)
    }

    fn nested(
        &self,
        field: &Field,
        first: &FieldRange,
        later: Vec<Range<u64>>,
        memory: u64,
    ) -> Result<Self> {
        let first = self.first.nested(first.payload().unwrap_or_default())?;
        Self::survey(self.file, field.schema(), first, later, memory)
    }

    /// Notes where each field occurs.
    fn survey(
        file: &'f ProtobufFile<'f>,
        schema: &'static Schema,
        first: RangedFields,
        later: Vec<Range<u64>>,
        memory: u64,
    ) -> Result<Self> {
        // The window then holds all of a small message, for each pass over it.
        file.window.borrow_mut().front(&first.rest())?;
        let message = Self { file, schema, known: Vec::new(), unused: 0..0, first, later, memory };
        let (mut known, mut unused) = (Vec::<KnownField>::new(), None);
        for occurrence in message.occurrences(0..u64::MAX) {
            let (field, last) = occurrence.map_err(|error| error.in_field(schema.name))?;
            let Some(field) = field else {
                unused.get_or_insert(last.whole.clone()).end = last.whole.end;
                continue;
            };
            let is_single = !matches!(field.presence, Presence::Repeated | Presence::Map);
            let is_rival = |it: &KnownField| match field.presence {
                Presence::OneOf(_) => it.field.presence == field.presence,
                _ => is_single && it.field.number == field.number,
            };
            if let Some(at) = known.iter().position(is_rival) {
                unused = Some(0..last.whole.end);
                if known[at].field.number != field.number {
                    known.remove(at);
                }
            }
            let size = last.whole.end - last.payload().map_or(last.whole.start, |it| it.start);
            match known.binary_search_by_key(&field.number, |it| it.field.number) {
                Ok(at) => {
                    let earlier = &mut known[at];
                    (earlier.extent.end, earlier.last) = (last.whole.end, last);
                    earlier.size += size;
                }
                Err(at) => {
                    known.insert(at, KnownField { field, extent: last.whole.clone(), last, size })
                }
            }
        }
        Ok(Self { known, unused: unused.unwrap_or_default(), ..message })
    }

    /// Each field in `extent`, which starts and ends between fields; and what it is, if it is known.
    pub(crate) fn occurrences(
        &self,
        extent: Range<u64>,
    ) -> impl Iterator<Item = Result<(Option<&'static Field>, FieldRange)>> {
        let clip = move |part: &Range<u64>| part.start.max(extent.start)..part.end.min(extent.end);
        let (mut later, mut fields) =
            (self.later.iter(), self.first.over(clip(&self.first.rest())));
        std::iter::from_fn(move || {
            while fields.rest().is_empty() {
                fields = fields.over(clip(later.next()?));
            }
            self.file.next(&mut fields, self.schema).transpose()
        })
    }

    pub(crate) fn values(&self, known: &KnownField) -> impl Iterator<Item = Result<FieldRange>> {
        self.occurrences(known.extent.clone()).filter_map(|occurrence| match occurrence {
            Ok((field, found)) => (field?.number == known.field.number).then_some(Ok(found)),
            Err(error) => Some(Err(error)),
        })
    }

    pub(crate) fn of(&self, field: &Field) -> Option<&KnownField> {
        self.known.iter().find(|known| known.field.number == field.number)
    }

    /// One occurrence of a repeated message.
    pub(crate) fn item(&self, field: &Field, found: &FieldRange) -> Result<Self> {
        self.nested(field, found, Vec::new(), self.memory)
    }

    /// A singular message.
    pub(crate) fn merged(&self, known: &KnownField) -> Result<Self> {
        if known.extent == known.last.whole {
            return self.item(known.field, &known.last);
        }
        let (mut values, mut later, mut memory) = (self.values(known), Vec::new(), self.memory);
        let first = values.next().transpose()?;
        for found in values {
            if let Some(part) = found?.payload().filter(|part| !part.is_empty()) {
                // The list doubles as it grows.
                memory += 2 * size_of_val(&part) as u64;
                self.check_memory(memory, part.start)?;
                later.push(part);
            }
        }
        self.nested(known.field, first.as_ref().unwrap_or(&known.last), later, memory)
    }

    /// The entries of a map, by key. `replaced` gets each that a later one replaces.
    pub(crate) fn entries<'m>(
        &'m self,
        known: &KnownField,
        replaced: &mut dyn FnMut(Range<u64>),
    ) -> Result<impl Iterator<Item = Result<Self>> + use<'m, 'f>> {
        let (field, mut entries, mut memory) = (known.field, BTreeMap::new(), self.memory);
        for found in self.values(known) {
            let found = found?;
            let (key, start) = (self.key(field, &found)?, found.whole.start);
            // A B-tree's nodes are about half full, and the text has an allocation of its own.
            let size = (3 * size_of::<(Key, FieldRange)>() + key.1.len()) as u64;
            match entries.insert(key, found) {
                Some(earlier) => replaced(earlier.whole),
                None => memory += size,
            }
            self.check_memory(memory, start)?;
        }
        let entry = move |it: FieldRange| self.nested(field, &it, Vec::new(), memory);
        Ok(entries.into_values().map(entry))
    }

    fn key(&self, field: &Field, entry: &FieldRange) -> Result<Key> {
        let (mut fields, mut key) =
            (self.first.nested(entry.payload().unwrap_or_default())?, Key::default());
        while let Some((known, found)) = self.file.next(&mut fields, field.schema())? {
            if let Some(field @ Field { number: 1, .. }) = known {
                let text = found.payload().map(|text| self.file.bytes(text)).transpose()?;
                key = (field.integer(&found), text.unwrap_or_default());
            }
        }
        Ok(key)
    }

    fn check_memory(&self, bytes: u64, offset: u64) -> Result<()> {
        let checked = self.file.limits.check(Limit::Memory, bytes, "ordering the fields");
        checked.map_err(|error| error.at_offset(offset))
    }
}

/// Fields by name. One that is absent has its default.
impl<'f> StoredMessage<'f> {
    pub(crate) fn get(&self, name: &str) -> Option<&KnownField> {
        debug_assert!(self.schema.fields.iter().any(|field| field.name == name), "{name}");
        self.known.iter().find(|known| known.field.name == name)
    }

    pub(crate) fn message(&self, name: &str) -> Result<Option<Self>> {
        self.get(name).map(|known| self.merged(known)).transpose()
    }

    pub(crate) fn int(&self, name: &str) -> i128 {
        self.get(name).map_or(0, |known| known.field.integer(&known.last))
    }

    pub(crate) fn text(&self, name: &str) -> Result<String> {
        self.get(name).map_or(Ok(String::new()), |known| self.text_of(&known.last))
    }

    pub(crate) fn text_of(&self, found: &FieldRange) -> Result<String> {
        let range = found.payload().unwrap_or_default();
        let bytes = self.file.bytes(range.clone())?;
        Ok(proto::text(&bytes).map_err(|error| error.within_from(&bytes, range.start))?.into())
    }

    /// Calls `visit` with each occurrence of a field, unless keeping them all would pass the limit.
    pub(crate) fn for_each(
        &self,
        name: &str,
        mut visit: impl FnMut(&'static Field, FieldRange) -> Result<()>,
    ) -> Result<()> {
        let Some(known) = self.get(name) else { return Ok(()) };
        self.values(known).zip(1..).try_for_each(|(found, count)| {
            self.check_memory(count * ITEM_BYTES, known.extent.start)?;
            visit(known.field, found?)
        })
    }

    /// A repeated field of 32-bit integers, packed or not.
    pub(crate) fn ints(&self, name: &str) -> Result<Vec<i32>> {
        let mut ints = Vec::new();
        self.for_each(name, |_, found| {
            ints.extend(Number::Int32.bits_of(found.content).map(|bits| bits as i32));
            let mut run = found.payload().unwrap_or_default();
            while !run.is_empty() {
                self.check_memory(ints.len() as u64 * ITEM_BYTES, run.start)?;
                ints.push(self.file.take_number(&mut run, Number::Int32)? as i32);
            }
            Ok(())
        })?;
        Ok(ints)
    }

    pub(crate) fn for_each_message(
        &self,
        name: &str,
        mut visit: impl FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        self.for_each(name, |field, found| visit(self.item(field, &found)?))
    }

    /// Calls `visit` with the keys and values of a map from strings to messages.
    pub(crate) fn for_each_entry(
        &self,
        name: &str,
        mut visit: impl FnMut(String, Option<Self>) -> Result<()>,
    ) -> Result<()> {
        let Some(known) = self.get(name) else { return Ok(()) };
        self.entries(known, &mut drop)?.try_for_each(|entry| {
            entry.and_then(|entry| visit(entry.text("key")?, entry.message("value")?))
        })
    }
}
