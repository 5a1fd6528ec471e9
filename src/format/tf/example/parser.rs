//! Batches. TensorFlow parses these with a scanner of its own, whose rules are not quite
//! protobuf's. This one follows it, except where that would drop values.

use super::columns::{Batch, BatchColumn, BatchValues, Column, FeatureValues};
use super::list::{take, unexpected};
use super::names::FeatureNames;
use super::open_column::{Expansion, OpenColumn};
use super::spec::{Encoding, Feature};
use super::{FeatureSpec, padding};
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::tf::record::{Record, Records};
use crate::format::tf::schema::{example, map_entry};
use crate::proto::{BYTES, Fields, Value, short_tag};

/// Parses batches of `tf.train.Example`s into one buffer for each feature, as
/// `tf.io.parse_example` does. Threads can share it.
///
/// Of a repeated name the last counts, and features that are not asked for are stepped over.
/// Unlike TensorFlow's parser, it joins values that are stored in several runs or lists.
///
/// ```
/// use tensorwire::DType;
/// use tensorwire::tf::{ExampleParser, FeatureSpec, FeatureValues, RecordReader};
///
/// let parser = ExampleParser::new([
///     FeatureSpec::ragged("ids", DType::I64),
///     FeatureSpec::fixed("weight", DType::F32, &[]).with_default(FeatureValues::Float(vec![1.0])),
/// ])?;
/// let mut reader = RecordReader::new(std::fs::File::open("testdata/records/examples.tfrecord")?);
/// while let Some(batch) = reader.next_batch(512)? {
///     let columns = parser.parse(batch)?;
///     let FeatureValues::Int64(ids) = &columns[0].values else { unreachable!() };
///     println!("{} ids, split at {:?}", ids.len(), columns[0].row_splits);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ExampleParser {
    pub(super) features: Vec<Feature>,
    names: FeatureNames,
    has_lists: bool,
}

/// A batch that is being parsed. A string is an `S`: borrowed from its record, or owned.
pub(crate) struct OpenBatch<'p, S> {
    parser: &'p ExampleParser,
    columns: Vec<OpenColumn<S>>,
    /// For each column, where the current record has its message.
    found: Vec<Option<(usize, usize)>>,
    len: usize,
    expansion: Expansion,
}

impl ExampleParser {
    /// A parser whose columns are these features, in their order.
    ///
    /// # Errors
    ///
    /// If a name repeats, or a dtype, a shape, a default or a padding does not suit its feature.
    pub fn new(features: impl IntoIterator<Item = FeatureSpec>) -> Result<Self> {
        let specs = Vec::from_iter(features);
        let mut names = FeatureNames::with_capacity(specs.len());
        let has_lists = specs.iter().any(|spec| spec.list.is_some());
        let check = |(position, spec): (usize, FeatureSpec)| match names
            .insert(spec.name.as_bytes(), position)
        {
            true => spec.check(),
            false => Err(error!(Mismatch, "it is asked for twice").in_tensor(&spec.name)),
        };
        let features = specs.into_iter().enumerate().map(check).collect::<Result<_>>()?;
        Ok(Self { features, names, has_lists })
    }

    /// Parses all of `records` into columns that borrow their strings, and checks the checksums on
    /// the way unless the records say not to.
    ///
    /// # Errors
    ///
    /// As [`parse_batch`](Self::parse_batch), which is also the call for any feature that is
    /// serialized, raw, padded or a feature list.
    pub fn parse<'a>(&'a self, records: Records<'a>) -> Result<Vec<Column<'a>>> {
        let is_plain = |spec: &&FeatureSpec| {
            spec.encoding == Encoding::Plain && spec.list.is_none() && spec.padding.is_none()
        };
        if let Some(spec) = self.specs().find(|spec| !is_plain(spec)) {
            return Err(error!(Mismatch, "this feature needs `parse_batch`").in_tensor(&spec.name));
        }
        let OpenBatch { columns, len, .. } = self.parse_all(records)?;
        let column = |(feature, mut open): (&'a Feature, OpenColumn<&'a [u8]>)| {
            let (name, shape) = (&feature.spec.name, shape_of(feature, &open, len));
            let values = match open.values {
                BatchValues::Int64(all) => FeatureValues::Int64(all),
                BatchValues::Float(all) => FeatureValues::Float(all),
                BatchValues::Strings(all) => FeatureValues::Bytes(all),
                BatchValues::Numbers(..) => unreachable!("each feature is plain"),
            };
            Column { name, values, shape, row_splits: open.row_splits.pop() }
        };
        Ok(self.features.iter().zip(columns).map(column).collect())
    }

    /// As [`parse`](Self::parse), for features of any kind, into columns that own their values.
    ///
    /// # Errors
    ///
    /// If a record is damaged or is no Example; or if a feature has another type or number of
    /// values, or is missing and has no default. The error names the record and the feature.
    pub fn parse_batch(&self, records: Records<'_>) -> Result<Batch> {
        self.parse_all(records)?.finish()
    }

    pub(crate) fn specs(&self) -> impl Iterator<Item = &FeatureSpec> {
        self.features.iter().map(|feature| &feature.spec)
    }

    fn parse_all<'a, S: From<&'a [u8]>>(
        &'a self,
        records: Records<'a>,
    ) -> Result<OpenBatch<'a, S>> {
        let (count, bytes) = records.extent();
        let mut batch = OpenBatch::new(self, count, bytes, Limits::new(), |_| None);
        records.into_iter().try_for_each(|record| batch.add(record?)).map(|()| batch)
    }
}

impl<'p, S> OpenBatch<'p, S> {
    /// For about so many records, of so many bytes in all. `spare` may have used memory for a column.
    pub(crate) fn new(
        parser: &'p ExampleParser,
        records: usize,
        bytes: usize,
        limits: Limits,
        spare: impl Fn(usize) -> Option<BatchValues<S>>,
    ) -> Self {
        let features = parser.features.iter().enumerate();
        let columns = features.map(|(at, it)| OpenColumn::new(it, records, bytes, spare(at)));
        let (found, expansion) = (vec![None; columns.len()], Expansion { limits, bytes: 0 });
        Self { parser, columns: columns.collect(), found, len: 0, expansion }
    }

    /// Adds a record. After an error the batch is as it was.
    #[inline(never)]
    pub(crate) fn add<'a>(&mut self, record: Record<'a>) -> Result<()>
    where
        'p: 'a,
        S: From<&'a [u8]>,
    {
        let (bytes, features) = (record.bytes(), &self.parser.features);
        let added = self.find_features(bytes).and_then(|()| {
            let mut all = features.iter().zip(&mut self.columns).zip(&mut self.found);
            all.try_for_each(|((feature, column), found)| {
                let message = found.take().map(|(start, end)| &bytes[start..end]);
                let added = column.add(feature, message, &mut self.expansion);
                added.map_err(|error| error.in_tensor(&feature.spec.name))
            })
        });
        if let Err(error) = added {
            self.found.fill(None);
            features.iter().zip(&mut self.columns).for_each(|(it, own)| own.truncate(it, self.len));
            return Err(record.locate(error));
        }
        self.len += 1;
        Ok(())
    }

    #[inline]
    fn find_features(&mut self, record: &[u8]) -> Result<()> {
        let (mut fields, mut needs_a_look) = (Fields::new(record, &Limits::new()), false);
        while let Some(field) = fields.next()? {
            match field {
                (example::FEATURES, Value::Bytes(map)) => {
                    needs_a_look |= self.find_in::<false>(record, map)?
                }
                (example::FEATURE_LISTS, Value::Bytes(map)) if self.parser.has_lists => {
                    needs_a_look |= self.find_in::<true>(record, map)?
                }
                (number, _) => needs_a_look |= number == example::FEATURE_LISTS,
            }
        }
        if needs_a_look { self.refuse_misplaced(record) } else { Ok(()) }
    }

    /// Notes the wanted entries of the map of features, or of that of lists. It returns whether one
    /// had a name that is wanted from the other map.
    #[inline(always)]
    fn find_in<const IS_LISTS: bool>(&mut self, record: &[u8], mut map: &[u8]) -> Result<bool> {
        let (parser, mut has_others) = (self.parser, false);
        while !map.is_empty() {
            let (name, message) = take_entry(&mut map)?;
            let Some(position) = parser.names.get(name) else { continue };
            if parser.has_lists && parser.features[position].spec.list.is_some() != IS_LISTS {
                has_others = true;
            // A feature with no list replaces an earlier one only if it is ragged.
            } else if !message.is_empty() || parser.features[position].levels() > 0 {
                let start = message.as_ptr().addr() - record.as_ptr().addr();
                self.found[position] = Some((start, start + message.len()));
            }
        }
        Ok(has_others)
    }

    /// Fails if a wanted name is only in the other map, since it would read as missing or empty.
    /// Lists that are not wanted are not parsed, so damage in them is passed over.
    #[inline(never)]
    fn refuse_misplaced(&self, record: &[u8]) -> Result<()> {
        for (number, is_list, why) in [
            (
                example::FEATURE_LISTS,
                true,
                "it is a SequenceExample's feature list: ask for it as one",
            ),
            (example::FEATURES, false, "it is a plain feature, and no feature list"),
        ] {
            let mut fields = Fields::new(record, &Limits::new());
            while let Ok(Some(mut map)) = fields.next_message(number) {
                while let Ok(Some(entry)) = map.next_message(example::ITEMS) {
                    if let Ok(Some(name)) = entry.last_bytes(map_entry::KEY)
                        && let Some(position) = self.parser.names.get(name)
                        && let spec = &self.parser.features[position].spec
                        && (self.found[position].is_none() && spec.list.is_some() != is_list)
                    {
                        return Err(error!(Mismatch, "{why}").in_tensor(&spec.name));
                    }
                }
            }
        }
        Ok(())
    }
}

impl OpenBatch<'_, Box<[u8]>> {
    pub(crate) fn finish(mut self) -> Result<Batch> {
        let columns = self.parser.features.iter().zip(self.columns).map(|(feature, open)| {
            let shape = shape_of(feature, &open, self.len);
            let OpenColumn { values, row_splits } = open;
            let mut column = BatchColumn { values, shape, row_splits, lengths: None };
            if let Some(how) = &feature.spec.padding {
                padding::pad(&mut column, how, feature.row_len, &mut self.expansion)
                    .map_err(|error| error.in_tensor(&feature.spec.name))?;
            }
            Ok(column)
        });
        Ok(Batch { len: self.len, columns: columns.collect::<Result<_>>()? })
    }
}

/// Takes a name and its message off the front of a map.
#[inline(always)]
fn take_entry<'a>(map: &mut &'a [u8]) -> Result<(&'a [u8], &'a [u8])> {
    const ENTRY: u8 = short_tag(example::ITEMS, BYTES);
    const KEY: u8 = short_tag(map_entry::KEY, BYTES);
    const VALUE: u8 = short_tag(map_entry::VALUE, BYTES);
    // In a short entry each length is one byte.
    if let [ENTRY, len @ ..0x80, ref rest @ ..] = **map
        && let Some(([KEY, name_len, entry @ ..], later)) = rest.split_at_checked(len.into())
        && let Some((name, [VALUE, len, message @ ..])) = entry.split_at_checked((*name_len).into())
        && usize::from(*len) == message.len()
    {
        *map = later;
        return Ok((name, message));
    }
    let entry = &mut take(map, ENTRY)?;
    let found = match entry.first() {
        Some(&VALUE) => take(entry, VALUE).and_then(|it| Ok((take(entry, KEY)?, it)))?,
        _ => (take(entry, KEY)?, take(entry, VALUE)?),
    };
    if entry.is_empty() { Ok(found) } else { Err(unexpected(entry)) }
}

fn shape_of<S>(feature: &Feature, column: &OpenColumn<S>, records: usize) -> Vec<u64> {
    let rows = column.row_splits.last().map_or(records as i64, |splits| splits[splits.len() - 1]);
    [&[rows as u64], &feature.row_shape[..]].concat()
}
