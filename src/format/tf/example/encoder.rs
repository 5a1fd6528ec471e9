//! Turns a batch back into records, from which the same parser reads it again.

use std::ops::Range;

use bytemuck::cast_slice;

use super::ExampleParser;
use super::columns::{Batch, BatchColumn, BatchValues, with_items};
use super::spec::{Encoding, Feature};
use crate::base::error::{Result, error};
use crate::format::tf::TensorWriter;
use crate::format::tf::schema::example::{self, BYTES_LIST, FLOAT_LIST, INT64_LIST, ITEMS};
use crate::format::tf::schema::map_entry::{KEY, VALUE};
use crate::proto::writer::{Counter, MAX_MESSAGE, Output};
use crate::tensor::{DType, element_count};

impl ExampleParser {
    /// Calls `write` with each record of a batch as a serialized Example, or as a SequenceExample if
    /// a feature is a list. Padding is left out.
    ///
    /// # Errors
    ///
    /// If a column does not suit its feature, before any call; or if a record would pass 2 GiB.
    pub fn encode(&self, batch: &Batch, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if batch.columns.len() != self.features.len() {
            return Err(error!(Mismatch, "the batch needs one column for each feature"));
        }
        let columns = self.features.iter().zip(&batch.columns).map(|(feature, column)| {
            let rows = Rows { feature, column };
            rows.check(batch.len).map(|()| rows).map_err(|e| e.in_tensor(&feature.spec.name))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let (mut maps, mut value, mut record) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
        for number in 0..batch.len {
            for rows in &columns {
                let spec = &rows.feature.spec;
                value.clear();
                rows.record(number, &mut value).map_err(|error| error.in_tensor(&spec.name))?;
                let (map, name) =
                    (&mut maps[usize::from(spec.list.is_some())], spec.name.as_bytes());
                map.head(ITEMS, field_len(name.len()) + field_len(value.len()));
                map.bytes_field(KEY, name);
                map.bytes_field(VALUE, &value);
            }
            record.clear();
            for (field, map) in
                [example::FEATURES, example::FEATURE_LISTS].into_iter().zip(&mut maps)
            {
                if !map.is_empty() {
                    record.bytes_field(field, map);
                }
                map.clear();
            }
            if record.len() > MAX_MESSAGE {
                return Err(error!(Unsupported, "a record would pass protobuf's 2 GiB"));
            }
            write(&record)?;
        }
        Ok(())
    }
}

/// The bytes of a field with a short tag and so long a payload.
fn field_len(payload: usize) -> usize {
    Counter::measure(|counter| counter.head(ITEMS, payload)) + payload
}

/// A column, as the rows that make up each record.
struct Rows<'a> {
    feature: &'a Feature,
    column: &'a BatchColumn,
}

impl Rows<'_> {
    fn check(&self, records: usize) -> Result<()> {
        let BatchColumn { values, shape, row_splits, lengths } = self.column;
        let Feature { spec, row_shape, .. } = self.feature;
        let has_its_type = values.dtype() == spec.dtype
            && matches!(values, BatchValues::Numbers(..))
                == (spec.encoding != Encoding::Plain && spec.dtype != DType::String);
        let (outer, levels) = if lengths.is_some() { (2, 1) } else { (1, row_splits.len()) };
        if !has_its_type || shape.get(outer..) != Some(row_shape) || levels != self.feature.levels()
        {
            let (dtype, wanted) = (values.dtype(), spec.describe());
            let found = format!("{dtype} {shape:?} with {levels} ragged axes");
            return Err(error!(Mismatch, "the values are {found}, and no batch of {wanted}"));
        }
        let rows = row_splits.iter().try_fold(records as i64, |rows, splits| {
            let is_sound = splits.len() as i64 - 1 == rows && splits[0] == 0 && splits.is_sorted();
            is_sound.then(|| splits[splits.len() - 1])
        });
        let fits = |lengths: &Vec<i64>| {
            let is_inside = |&length: &i64| (length as u64) <= shape[1];
            row_splits.is_empty() && lengths.len() == records && lengths.iter().all(is_inside)
        };
        let items = element_count(shape).checked_mul(values.width() as u64);
        let is_whole = items == Some(with_items!(values, |items| items.len()) as u64);
        match is_whole && rows.map(|it| it as u64) == Some(shape[0]) && lengths.iter().all(fits) {
            true => Ok(()),
            false => {
                Err(error!(Mismatch, "the values, splits and lengths are not {records} records"))
            }
        }
    }

    /// The rows of the next level that those at `level` consist of.
    fn within(&self, level: usize, rows: Range<usize>) -> Range<usize> {
        let Some(lengths) = &self.column.lengths else {
            let splits = &self.column.row_splits[level];
            return splits[rows.start] as usize..splits[rows.end] as usize;
        };
        let start = rows.start * self.column.shape[1] as usize;
        start..start + lengths[rows.start] as usize
    }

    /// Writes a record's `Feature` or `FeatureList`.
    fn record(&self, number: usize, out: &mut Vec<u8>) -> Result<()> {
        let most = self.feature.spec.padding.as_ref().and_then(|padding| padding.length);
        if let Some(most) = most.filter(|&it| self.within(0, number..number + 1).len() as u64 > it)
        {
            return Err(error!(Mismatch, "a record is longer than the padded {most}"));
        }
        if self.feature.spec.list.is_none() {
            return self.step(0, number, out);
        }
        let mut step = Vec::new();
        self.within(0, number..number + 1).try_for_each(|row| {
            step.clear();
            self.step(1, row, &mut step).map(|()| out.bytes_field(ITEMS, &step))
        })
    }

    /// Writes the `Feature` that is one row at `level`.
    fn step(&self, level: usize, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let Feature { spec, ragged_axes, row_shape, row_len, .. } = self.feature;
        let (mut rows, mut shape) = (row..row + 1, Vec::new());
        for (level, wanted) in (level..).zip(&spec.shape[..*ragged_axes]) {
            let mut sizes = rows.clone().map(|row| self.within(level, row..row + 1).len() as u64);
            let size = wanted.or_else(|| sizes.next()).unwrap_or(0);
            if sizes.any(|other| other != size) {
                return Err(error!(Mismatch, "the rows of a record make no {}", spec.describe()));
            }
            shape.push(size);
            rows = self.within(level, rows);
        }
        let width = row_len * self.column.values.width();
        let items = rows.start * width..rows.end * width;
        let tensor_shape = || [&shape[..], row_shape].concat();
        match (&self.column.values, spec.encoding) {
            (BatchValues::Int64(all), _) => {
                let values = &all[items];
                let run = |out: &mut Counter| values.iter().for_each(|&it| out.varint(it as u64));
                one_field(out, INT64_LIST, Counter::measure(run));
                values.iter().for_each(|&value| out.varint(value as u64));
            }
            (BatchValues::Float(all), _) => {
                one_field(out, FLOAT_LIST, 4 * items.len());
                out.little_endian(cast_slice(&all[items]), 4);
            }
            (BatchValues::Strings(all), Encoding::Plain) => {
                out.head(BYTES_LIST, all[items.clone()].iter().map(|it| field_len(it.len())).sum());
                all[items].iter().for_each(|string| out.bytes_field(ITEMS, string));
            }
            (BatchValues::Strings(all), _) => {
                tensor(out, TensorWriter::from_strings(&all[items], &tensor_shape())?)
            }
            (BatchValues::Numbers(_, all), Encoding::Raw) => {
                one_field(out, BYTES_LIST, items.len());
                out.put(&all[items]);
            }
            (BatchValues::Numbers(dtype, all), _) => {
                tensor(out, TensorWriter::from_bytes(*dtype, &all[items], &tensor_shape())?)
            }
        }
        Ok(())
    }
}

/// Begins a list that is one field of `len` bytes. No numbers make no field, as protobuf has it.
fn one_field(out: &mut Vec<u8>, list: u32, len: usize) {
    if len == 0 && list != BYTES_LIST {
        return out.head(list, 0);
    }
    out.head(list, field_len(len));
    out.head(ITEMS, len);
}

fn tensor(out: &mut Vec<u8>, writer: TensorWriter<'_>) {
    one_field(out, BYTES_LIST, writer.encoded_len());
    writer.encode(out);
}
