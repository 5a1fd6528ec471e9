//! Checks a TFRecord file of any kind and size, one record at a time.

use super::{Status, Summary};
use crate::jobs::filter::nothing_selected;
use crate::jobs::records::Step;
use crate::jobs::{Filter, RecordPass, values};
use crate::tf::{Record, RecordKind};
use crate::{DType, Error, ErrorKind, NonFinite, Progress, Tensor};

/// A record, or a tensor in one, that did not simply pass. Its fields are as in a
/// [`Problem`](super::Problem).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs)]
pub struct RecordProblem {
    /// How many records come before it.
    pub record: u64,
    /// The tensor's name, or else the record's number.
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub status: Status,
    /// In the file, once it is decompressed.
    pub offset: Option<u64>,
    pub non_finite: Option<NonFinite>,
    pub first_nan: Option<Vec<u64>>,
    pub error: Option<crate::Error>,
}

/// Checks the checksums of all records, and the tensors in them that pass `filter`. Hands each
/// problem to `report`, in order.
///
/// # Errors
///
/// If `report` fails, the file cannot be read or decompressed, or the filter leaves no tensor.
pub fn check_records<E: From<Error>>(
    stream: RecordPass,
    filter: &Filter,
    progress: &dyn Progress,
    mut report: impl FnMut(RecordProblem) -> Result<(), E>,
) -> Result<Summary, E> {
    let (limits, mut summary, mut left_out) = (stream.limits(), Summary::default(), 0);
    let mut problems = Vec::new();
    let totals = stream.run(progress, "verifying", |step| {
        let unread = match step {
            Step::Unread(number, error) => Some((number, error)),
            Step::Sound(record, kind) => {
                let walked = record.for_each_tensor(kind, &limits, |name, tensor| {
                    let name = String::from_utf8_lossy(name);
                    if !filter.passes_name(&name) {
                        return left_out += 1;
                    }
                    summary.tensors += 1;
                    if let Ok(tensor) = &tensor {
                        summary.with_checksum += 1;
                        summary.stored_bytes += tensor.stored_bytes();
                    }
                    if problems.len() < MOST_HELD {
                        problems.extend(examine(&record, kind, &name, tensor));
                    } else if let Some(problem) = examine(&record, kind, &name, tensor) {
                        summary.count(problem.status, problem.error.as_ref());
                    }
                });
                walked.err().map(|error| (record.number(), error))
            }
        };
        if let Some((number, error)) = unread {
            summary.tensors += 1;
            summary.with_checksum += u64::from(error.kind() == ErrorKind::Checksum);
            problems.push(RecordProblem::unreadable(number, &number.to_string(), error));
        }
        let mut reported = Ok(());
        if !problems.is_empty() {
            problems.iter().for_each(|it| summary.count(it.status, it.error.as_ref()));
            progress.pause(&mut || reported = problems.drain(..).try_for_each(&mut report));
        }
        reported
    })?;
    if summary.tensors == 0 && left_out > 0 {
        return Err(nothing_selected(left_out).into());
    }
    Ok(Summary { records: Some(totals), ..summary })
}

/// Further problems of one record are only counted.
const MOST_HELD: usize = 4096;

fn examine(
    record: &Record<'_>,
    kind: RecordKind,
    name: &str,
    tensor: crate::Result<Tensor<'_>>,
) -> Option<RecordProblem> {
    let unreadable = |error| RecordProblem::unreadable(record.number(), name, error);
    let tensor = match tensor {
        // Counting a feature's values has checked them.
        Ok(tensor) if kind == RecordKind::Example && !tensor.dtype().is_float() => return None,
        Ok(tensor) => tensor,
        Err(error) => return Some(unreadable(error)),
    };
    let (dtype, shape) = (tensor.dtype(), tensor.shape());
    match tensor.verify() {
        Ok(counts) if counts.nan() == 0 && counts.infinite() == 0 => None,
        Ok(counts) => Some(RecordProblem {
            record: record.number(),
            name: name.into(),
            dtype,
            shape: shape.into(),
            status: Status::NonFinite,
            offset: Some(record.offset()),
            non_finite: Some(counts),
            first_nan: (counts.nan() > 0).then(|| values::first_nan_of(&tensor).ok()?).flatten(),
            error: None,
        }),
        Err(error) => Some(RecordProblem { dtype, shape: shape.into(), ..unreadable(error) }),
    }
}

impl RecordProblem {
    fn unreadable(record: u64, name: &str, error: crate::Error) -> Self {
        Self {
            record,
            name: name.into(),
            dtype: DType::Unknown,
            shape: Vec::new(),
            status: if error.is_damage() { Status::Damaged } else { Status::Unchecked },
            offset: error.offset(),
            non_finite: None,
            first_nan: None,
            error: Some(error),
        }
    }
}
