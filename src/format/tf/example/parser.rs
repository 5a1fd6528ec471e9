//! Batches. TensorFlow parses these with a scanner of its own, whose rules are not quite
//! protobuf's. This one follows it, except where that would drop values.

use super::column::{after_unknown, take, unexpected};
use super::names::FeatureNames;
use super::{Column, FeatureSpec, FeatureValues, walk};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::format::tf::record::Records;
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
    /// Each feature, and its number of values if that is fixed.
    features: Vec<(FeatureSpec, Option<usize>)>,
    names: FeatureNames,
}

/// A batch that is being parsed.
struct OpenBatch<'a> {
    parser: &'a ExampleParser,
    columns: Vec<Column<'a>>,
    /// For each column, the `Feature` of the current record.
    found: Vec<Option<&'a [u8]>>,
    records: u64,
}

impl ExampleParser {
    /// A parser whose columns are these features, in their order.
    ///
    /// # Errors
    ///
    /// If a name repeats, a dtype is none of a feature, or a default does not suit its feature.
    pub fn new(features: impl IntoIterator<Item = FeatureSpec>) -> Result<Self> {
        let specs = Vec::from_iter(features);
        let mut names = FeatureNames::with_capacity(specs.len());
        let check = |(position, spec): (usize, FeatureSpec)| {
            let len = match names.insert(spec.name.as_bytes(), position) {
                true => spec.checked_len(),
                false => Err(error!(Mismatch, "the feature is asked for twice")),
            };
            let len = len.map_err(|error| error.in_tensor(&spec.name))?;
            Ok((spec, len))
        };
        let features = specs.into_iter().enumerate().map(check).collect::<Result<_>>()?;
        Ok(Self { features, names })
    }

    /// Parses all of `records`, and checks their checksums on the way unless they say not to.
    ///
    /// # Errors
    ///
    /// If a record is damaged or is no Example; or if a feature has another type or number of
    /// values, or is missing and has no default. The error names the record and the feature.
    pub fn parse<'a>(&'a self, records: Records<'a>) -> Result<Vec<Column<'a>>> {
        let mut batch = OpenBatch::new(self, records.extent());
        for record in records {
            let record = record?;
            batch.add(record.bytes()).map_err(|error| record.locate(error))?;
        }
        for (column, (spec, _)) in batch.columns.iter_mut().zip(&self.features) {
            column.shape = match &spec.shape {
                Some(shape) => [&[batch.records], &shape[..]].concat(),
                None => vec![column.values.len() as u64],
            };
        }
        Ok(batch.columns)
    }
}

impl<'a> OpenBatch<'a> {
    fn new(parser: &'a ExampleParser, (records, bytes): (usize, usize)) -> Self {
        let column = |(spec, len): &'a (FeatureSpec, Option<usize>)| {
            let expected = len.unwrap_or(1).saturating_mul(records);
            let values = FeatureValues::with_capacity(spec.dtype, expected, bytes);
            let row_splits = len.is_none().then(|| {
                let mut splits = Vec::with_capacity(records + 1);
                splits.push(0);
                splits
            });
            Column { name: &spec.name, values, shape: Vec::new(), row_splits }
        };
        let columns: Vec<_> = parser.features.iter().map(column).collect();
        Self { parser, found: vec![None; columns.len()], columns, records: 0 }
    }

    #[inline(never)]
    fn add(&mut self, record: &'a [u8]) -> Result<()> {
        self.find_features(record)?;
        let features = self.parser.features.iter().zip(&mut self.columns).zip(&mut self.found);
        for (((spec, len), column), found) in features {
            let feature = found.take().unwrap_or_default();
            add_feature(feature, spec, *len, column)
                .map_err(|error| error.in_tensor(&spec.name))?;
        }
        self.records += 1;
        Ok(())
    }

    #[inline]
    fn find_features(&mut self, record: &'a [u8]) -> Result<()> {
        const ENTRY: u8 = short_tag(example::ITEMS, BYTES);
        const KEY: u8 = short_tag(map_entry::KEY, BYTES);
        const VALUE: u8 = short_tag(map_entry::VALUE, BYTES);
        let (mut fields, mut is_sequence) = (Fields::new(record, &Limits::new()), false);
        while let Some(field) = fields.next()? {
            is_sequence |= field.0 == example::FEATURE_LISTS;
            let (example::FEATURES, Value::Bytes(mut entries)) = field else { continue };
            while !entries.is_empty() {
                let entry = &mut take(&mut entries, ENTRY)?;
                let (name, feature) = match entry.first() {
                    Some(&VALUE) => {
                        take(entry, VALUE).and_then(|it| Ok((take(entry, KEY)?, it)))?
                    }
                    _ => (take(entry, KEY)?, take(entry, VALUE)?),
                };
                if !entry.is_empty() {
                    return Err(unexpected(entry));
                }
                // A feature with no list replaces an earlier one only if it is ragged.
                if let Some(position) = self.parser.names.get(name)
                    && (!feature.is_empty() || self.parser.features[position].1.is_none())
                {
                    self.found[position] = Some(feature);
                }
            }
        }
        if is_sequence { self.refuse_lists(record) } else { Ok(()) }
    }

    /// Fails if a wanted name is only that of a SequenceExample's list, which would otherwise
    /// read as missing or empty. The lists are not parsed, so damage in them is passed over.
    #[inline(never)]
    fn refuse_lists(&self, record: &[u8]) -> Result<()> {
        let mut fields = Fields::new(record, &Limits::new());
        while let Ok(Some(mut lists)) = fields.next_message(example::FEATURE_LISTS) {
            while let Ok(Some(entry)) = lists.next_message(example::ITEMS) {
                if let Ok(Some(name)) = entry.last_bytes(map_entry::KEY)
                    && let Some(position) = self.parser.names.get(name)
                    && self.found[position].is_none()
                {
                    let why =
                        "it is a SequenceExample's feature list, and batches hold only the context";
                    return Err(error!(Mismatch, "{why}").in_tensor(self.columns[position].name));
                }
            }
        }
        Ok(())
    }
}

/// `feature` is empty if it is missing.
#[inline(always)]
fn add_feature<'a>(
    mut feature: &'a [u8],
    spec: &'a FeatureSpec,
    len: Option<usize>,
    column: &mut Column<'a>,
) -> Result<()> {
    let (start, before) = (feature, column.values.len());
    match (feature.first(), len, &spec.default) {
        (Some(&tag), ..) => {
            if u32::from(tag & 7) != BYTES || walk::dtype_of((tag >> 3).into()) != Some(spec.dtype)
            {
                return Err(mistyped(feature, spec));
            }
            column.values.add(take(&mut feature, tag)?, len)?;
            if !feature.is_empty() {
                add_later_lists(feature, tag, len, column)?;
            }
        }
        (None, Some(len), Some(default)) => column.values.add_default(default, len)?,
        (None, Some(_), None) => {
            return Err(error!(NotFound, "the feature is missing, and has no default"));
        }
        (None, None, _) => {}
    }
    match (&mut column.row_splits, column.values.len() - before) {
        (Some(splits), _) => splits.push(column.values.len() as i64),
        (None, count) if Some(count) == len => {}
        (None, count) => {
            let shape = spec.shape.as_deref().unwrap_or_default();
            let error = error!(
                Mismatch,
                "the feature has {count} values, which is not the shape {shape:?}"
            );
            return Err(error.at(start));
        }
    }
    Ok(())
}

/// Protobuf merges a feature's lists of one type, though no usual writer has several.
#[cold]
fn add_later_lists<'a>(
    mut rest: &'a [u8],
    tag: u8,
    len: Option<usize>,
    column: &mut Column<'a>,
) -> Result<()> {
    while let Some(&next) = rest.first() {
        match next == tag {
            true => column.values.add(take(&mut rest, tag)?, len)?,
            false => rest = after_unknown(rest)?,
        }
    }
    Ok(())
}

#[cold]
fn mistyped(feature: &[u8], spec: &FeatureSpec) -> Error {
    match walk::dtype_of((feature[0] >> 3).into()).filter(|_| u32::from(feature[0] & 7) == BYTES) {
        Some(found) => {
            error!(Mismatch, "the feature holds {found}, not {}", spec.dtype).at(feature)
        }
        None => unexpected(feature),
    }
}
