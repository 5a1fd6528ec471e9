//! What a TFRecord file holds: each feature's type, presence and lengths, in one pass.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::jobs::records::Step;
use crate::jobs::{Filter, RecordPass, RecordTotals};
use crate::tf::{Example, Record, RecordKind};
use crate::{DType, Error, Limit, Limits, Progress, Result, Tensor};

/// What a stream of records holds. See [`Contents`](crate::jobs::Contents).
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Survey {
    /// The records as a whole.
    pub records: RecordTotals,
    /// By name. A name that occurs with several dtypes is here once for each.
    pub features: Vec<Feature>,
    /// How many records could not be read in full.
    pub unreadable_records: u64,
    /// The error of the first of those.
    #[serde(skip)]
    pub first_error: Option<Error>,
}

/// A feature of Examples, a tag of events, or an input or output of serving logs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Feature {
    /// Its name, without the record's number or the step.
    pub name: String,
    /// The type of its values; [`DType::Unknown`] for a SequenceExample's list with no steps.
    pub dtype: DType,
    /// How many records have it.
    pub records: u64,
    /// How many values it has each time.
    pub lengths: Lengths,
    /// If it is a SequenceExample's list, how many steps that has. The lengths are then a step's.
    pub steps: Option<Lengths>,
    #[serde(skip)]
    last_record: Option<u64>,
}

/// Some lengths, summed up.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Lengths {
    /// How many there are.
    pub count: u64,
    /// The least.
    pub min: u64,
    /// The greatest.
    pub max: u64,
    /// Their sum.
    pub total: u64,
}

impl Survey {
    /// Reads all of `stream`. The filter's patterns match the names of [`Feature`]s.
    ///
    /// # Errors
    ///
    /// If it cannot be read or decompressed, or has more names than [`Limit::Memory`] has room for.
    pub fn new(stream: RecordPass, filter: &Filter, progress: &dyn Progress) -> Result<Self> {
        let (path, limits) = (stream.file().unwrap_or_default(), stream.limits);
        let (mut table, mut unreadable_records, mut first_error) =
            (FeatureTable::default(), 0, None);
        let records = stream.run(progress, "reading", |step| {
            let (number, read) = match step {
                Step::Sound(record, kind) => (record.number(), table.add(&record, kind, &limits)),
                Step::Unread(number, error) => (number, Err(error)),
            };
            if let Err(error) = read {
                unreadable_records += 1;
                first_error.get_or_insert(error.in_record(number).in_file(&path));
            }
            let fits = limits.check(Limit::Memory, table.memory, "the names of its features");
            fits.map_err(|error| error.in_file(&path))
        })?;
        let all = table.by_name.into_values().flatten();
        let features = all.filter(|feature| filter.passes_name(&feature.name)).collect();
        Ok(Self { records, features, unreadable_records, first_error })
    }
}

#[derive(Default)]
struct FeatureTable {
    by_name: BTreeMap<String, Vec<Feature>>,
    memory: u64,
}

impl FeatureTable {
    fn add(&mut self, record: &Record<'_>, kind: RecordKind, limits: &Limits) -> crate::Result<()> {
        let number = record.number();
        if kind == RecordKind::Example {
            return Example::decode_with(record.bytes(), limits)
                .map(|it| self.add_example(number, &it));
        }
        let mut read = Ok(());
        record.for_each_tensor(kind, limits, |name, tensor| {
            let name = String::from_utf8_lossy(name);
            match tensor {
                Ok(tensor) => self.add_tensor(number, without_numbers(&name, kind), &tensor),
                Err(error) => read = Err(error),
            }
        })?;
        read
    }

    fn add_example(&mut self, record: u64, example: &Example<'_>) {
        example.features().for_each(|(name, tensor)| self.add_tensor(record, name, tensor));
        for (name, steps) in example.feature_lists() {
            if steps.is_empty() {
                self.feature(record, name, DType::Unknown, Some(0));
            }
            for step in steps {
                let feature = self.feature(record, name, step.dtype(), Some(steps.len() as u64));
                feature.lengths.add(step.len());
            }
        }
    }

    fn add_tensor(&mut self, record: u64, name: &str, tensor: &Tensor<'_>) {
        self.feature(record, name, tensor.dtype(), None).lengths.add(tensor.len());
    }

    /// Finds or adds a feature, and counts that `record` has it.
    fn feature(
        &mut self,
        record: u64,
        name: &str,
        dtype: DType,
        steps: Option<u64>,
    ) -> &mut Feature {
        if !self.by_name.contains_key(name) {
            self.by_name.insert(name.into(), Vec::new());
        }
        let namesakes = self.by_name.get_mut(name).expect("it has just been added");
        // A list with no steps may have any dtype.
        let is_it = |it: &Feature| {
            it.steps.is_some() == steps.is_some()
                && (it.dtype == dtype || [it.dtype, dtype].contains(&DType::Unknown))
        };
        let position = namesakes.iter().position(is_it).unwrap_or_else(|| {
            self.memory += 2 * (size_of::<Feature>() + name.len()) as u64;
            let (name, lengths, steps) =
                (name.into(), Lengths::default(), steps.map(|_| Lengths::default()));
            namesakes.reserve_exact(1);
            namesakes.push(Feature { name, dtype, records: 0, lengths, steps, last_record: None });
            namesakes.len() - 1
        });
        let feature = &mut namesakes[position];
        if feature.dtype == DType::Unknown {
            feature.dtype = dtype;
        }
        if feature.last_record.replace(record) != Some(record) {
            feature.records += 1;
            feature.steps.iter_mut().zip(steps).for_each(|(all, steps)| all.add(steps));
        }
        feature
    }
}

fn without_numbers(name: &str, kind: RecordKind) -> &str {
    if kind == RecordKind::Event {
        return name.rsplit_once('/').map_or(name, |(tag, _)| tag);
    }
    let rest = name.split_once('/').map_or("", |(_, rest)| rest);
    // A log's Examples are numbered too.
    rest.split_once('/')
        .filter(|(number, _)| number.parse::<u64>().is_ok())
        .map_or(rest, |(_, it)| it)
}

impl Lengths {
    fn add(&mut self, len: u64) {
        self.min = if self.count == 0 { len } else { self.min.min(len) };
        (self.count, self.max) = (self.count + 1, self.max.max(len));
        self.total = self.total.saturating_add(len);
    }
}
