//! Checks a TFRecord file of any kind and size, one record at a time.

use super::{Identity, Problem, Report, Summary};
use crate::base::limits::exceeded;
use crate::jobs::filter::nothing_selected;
use crate::jobs::records::Step;
use crate::jobs::{Filter, RecordPass, values};
use crate::tf::RecordKind;
use crate::{DType, Error, ErrorKind, Format, Limit, Progress, Tensor};

/// Further problems of one record are only counted.
const MOST_HELD: usize = 4096;

/// Checks the checksums of all records, and the tensors in them that pass `filter`.
pub(super) fn check<E: From<Error>>(
    stream: RecordPass,
    filter: &Filter,
    finite: bool,
    progress: &dyn Progress,
    mut emit: impl FnMut(Problem) -> Result<(), E>,
) -> Result<Report, E> {
    let (limits, file, mut left_out) = (stream.limits, stream.file(), 0);
    let (mut summary, mut problems) = (Summary::default(), Vec::new());
    let place = |error: Error| error.in_file(file.as_deref().unwrap_or("".as_ref()));
    let totals = stream.run(progress, "verifying", |step| {
        let mut add = |summary: &mut Summary, number, problem| {
            summary.count(&problem);
            if problems.len() < MOST_HELD {
                problems.push(Problem { record: Some(number), file: file.clone(), ..problem });
            }
        };
        let unread = match step {
            Step::Unread(number, error) => Some((number, error)),
            Step::Sound(record, kind) => {
                let walked = record.for_each_tensor(kind, &limits, |name, tensor| {
                    let name = String::from_utf8_lossy(name);
                    if !filter.passes_name(&name) {
                        return left_out += 1;
                    }
                    summary.tensors += 1;
                    summary.with_checksum += u64::from(tensor.is_ok());
                    summary.stored_bytes += tensor.as_ref().map_or(0, Tensor::stored_bytes);
                    if let Some(mut problem) = examine(kind, &name, tensor, place) {
                        problem.offset.get_or_insert(record.offset());
                        add(&mut summary, record.number(), problem);
                    }
                });
                walked.err().map(|error| (record.number(), error))
            }
        };
        if let Some((number, error)) = unread {
            summary.tensors += 1;
            summary.with_checksum += u64::from(error.kind() == ErrorKind::Checksum);
            add(&mut summary, number, unreadable(&number.to_string(), place(error)));
        }
        let mut emitted = Ok(());
        if !problems.is_empty() {
            progress.pause(&mut || emitted = problems.drain(..).try_for_each(&mut emit));
        }
        emitted
    })?;
    if summary.tensors == 0 && left_out > 0 {
        return Err(nothing_selected(left_out).into());
    }
    // No record was small enough to show whether they hold tensors.
    if finite && totals.kind.is_none() && totals.bytes > 0 {
        return Err(place(exceeded(Limit::Memory, limits.get(Limit::Memory), "each record")).into());
    }
    summary.records = Some(totals);
    Ok(Report { format: Some(Format::TfRecord), summary, ..Report::default() }.conclude(finite))
}

fn examine(
    kind: RecordKind,
    name: &str,
    tensor: crate::Result<Tensor<'_>>,
    place: impl Fn(Error) -> Error,
) -> Option<Problem> {
    let tensor = match tensor {
        // Counting a feature's values has checked them.
        Ok(tensor) if kind == RecordKind::Example && !tensor.dtype().is_float() => return None,
        Ok(tensor) => tensor,
        Err(error) => return Some(unreadable(name, place(error))),
    };
    let problem =
        Problem::of_values(tensor.verify().map_err(place), || values::first_nan_of(&tensor))?;
    Some(Problem { tensor: Some(Identity::new(name, tensor.dtype(), tensor.shape())), ..problem })
}

fn unreadable(name: &str, error: Error) -> Problem {
    Problem { tensor: Some(Identity::new(name, DType::Unknown, &[])), ..error.into() }
}
