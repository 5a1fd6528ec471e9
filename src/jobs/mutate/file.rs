//! A file as a list of protobuf messages, which can be written again with one of them replaced.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use crate::base::budget::Budget;
use crate::base::error::Excerpt;
use crate::format::tf::checkpoint::{entry::BundleEntry, table, writer};
use crate::format::tf::schema::{bundle_entry, dtype, example};
use crate::io::{Crc, FileId, Window, read_range};
use crate::jobs::protobuf::{root_schema, schema::Schema, tables};
use crate::proto::writer::{IoOutput, Output};
use crate::proto::{FIXED32, Fields, short_tag};
use crate::tf::{RecordKind, RecordWriter, Records};
use crate::{Format, Model, Result};

pub(super) struct MessageFile<'m> {
    model: &'m Model,
    pub id: FileId,
    messages: Messages<'m>,
}

enum Messages<'m> {
    One(Cow<'m, [u8]>, &'static Schema),
    /// The file, and where the bytes of each record are.
    Records(Cow<'m, [u8]>, Vec<(Range<usize>, Option<&'static Schema>)>),
    /// The keys and values of a checkpoint's table.
    Table(Vec<[Vec<u8>; 2]>),
}

impl<'m> MessageFile<'m> {
    /// Nothing if the file holds no messages, as a shard of values does not.
    pub fn read(model: &'m Model, id: FileId) -> Result<Option<Self>> {
        let (files, format) = (model.catalog.files(), model.format());
        let (source, mut budget) = (files.source(id)?, Budget::new(model.limits()));
        let is_table = match format {
            Format::TfCheckpoint | Format::TfCheckpointV1 => id == FileId::ROOT,
            Format::TfSavedModel => files.name(id).extension().is_some_and(|it| it == "index"),
            _ => false,
        };
        let messages = match root_schema(format) {
            _ if is_table => Messages::Table(table::read_all(source, &mut budget)?),
            _ if id != FileId::ROOT => return Ok(None),
            Some(schema) => Messages::One(read_range(source, 0..source.size())?, schema),
            None if format == Format::TfRecord => {
                let (file, mut records) = (read_range(source, 0..source.size())?, Vec::new());
                for record in Records::new(&file) {
                    let (bytes, kind) = record.map(|it| (it.bytes(), it.kind()))?;
                    let start = bytes.as_ptr().addr() - file.as_ptr().addr();
                    let schema = record_schema(bytes, kind);
                    budget.push(&mut records, (start..start + bytes.len(), schema))?;
                }
                Messages::Records(file, records)
            }
            None => return Ok(None),
        };
        Ok(Some(Self { model, id, messages }))
    }

    pub fn len(&self) -> usize {
        match &self.messages {
            Messages::One(..) => 1,
            Messages::Records(_, records) => records.len(),
            Messages::Table(entries) => entries.len(),
        }
    }

    /// The message at `position`, and its schema if that is known.
    pub fn get(&self, position: usize) -> (&[u8], Option<&'static Schema>) {
        match &self.messages {
            Messages::One(bytes, schema) => (bytes, Some(schema)),
            Messages::Records(file, all) => (&file[all[position].0.clone()], all[position].1),
            Messages::Table(entries) => {
                let schema = match (self.model.format(), position) {
                    (Format::TfCheckpointV1, _) => &tables::TF_SAVED_TENSOR_SLICES,
                    (_, 0) => &tables::TF_BUNDLE_HEADER_PROTO,
                    _ => &tables::TF_BUNDLE_ENTRY_PROTO,
                };
                (&entries[position][1], Some(schema))
            }
        }
    }

    /// What to call the message at `position`, unless it is the whole file.
    pub fn label(&self, position: usize) -> Option<String> {
        match &self.messages {
            Messages::One(..) => None,
            Messages::Records(..) => Some(format!("record[{position}]")),
            Messages::Table(entries) => {
                let key = String::from_utf8_lossy(&entries[position][0]);
                Some(format!("index[\"{}\"]", Excerpt(&key)))
            }
        }
    }

    /// Writes the file with the `chunks` in place of the message at `position`.
    pub fn write(
        &self,
        position: usize,
        chunks: &[Cow<'_, [u8]>],
        mut out: &mut dyn Write,
    ) -> io::Result<()> {
        match &self.messages {
            Messages::One(..) => chunks.iter().try_for_each(|chunk| out.write_all(chunk)),
            Messages::Records(..) => {
                let (new, mut records) = (chunks.concat(), RecordWriter::new(&mut out));
                let bytes = |at| if at == position { &new[..] } else { self.get(at).0 };
                Ok((0..self.len()).try_for_each(|at| records.write(bytes(at)))?)
            }
            Messages::Table(entries) => {
                let mut new = chunks.concat();
                if self.model.format() != Format::TfCheckpointV1 && position > 0 {
                    self.mend_checksum(&mut new)?;
                }
                let all = entries.iter().enumerate();
                let all = all
                    .map(|(at, [key, old])| (&**key, &**if at == position { &new } else { old }));
                IoOutput::write(out, |out| writer::table::write(all, out))
            }
        }
    }

    /// Gives a `BundleEntryProto` of numbers the checksum of the bytes that it now points to.
    fn mend_checksum(&self, message: &mut Vec<u8>) -> Result<()> {
        let (mut entry, limits) = (BundleEntry::default(), self.model.limits());
        // A shape that is not valid shows only at the end, once all fields have been read.
        _ = entry.scan(Fields::new(message, limits), limits);
        let (place, files) = (entry.place, self.model.catalog.files());
        let suffix = format!(".data-{:05}-of-", place.shard);
        let is_shard = |&id: &FileId| files.name(id).to_string_lossy().contains(&suffix);
        let Some(shard) = files.stored().find(is_shard) else { return Ok(()) };
        let (shard, end) = (files.source(shard)?, place.offset.saturating_add(place.size));
        if dtype(entry.dtype).size().is_some() && entry.slices == 0 && end <= shard.size() {
            let mut crc = Crc::default();
            Window::new(shard, end).for_each_chunk(place.offset, end, |bytes| crc.update(bytes))?;
            if crc.masked() != place.checksum {
                // Of two values, protobuf takes the last.
                message.put(&[short_tag(bundle_entry::CRC32C, FIXED32)]);
                message.put(&crc.masked().to_le_bytes());
            }
        }
        Ok(())
    }
}

fn record_schema(record: &[u8], kind: Option<RecordKind>) -> Option<&'static Schema> {
    let has_lists =
        || matches!(Fields::checked(record).next_bytes(example::FEATURE_LISTS), Ok(Some(_)));
    match kind? {
        RecordKind::Tensor => Some(&tables::TF_TENSOR_PROTO),
        RecordKind::Example if has_lists() => Some(&tables::TF_SEQUENCE_EXAMPLE),
        RecordKind::Example => Some(&tables::TF_EXAMPLE),
        _ => None,
    }
}
