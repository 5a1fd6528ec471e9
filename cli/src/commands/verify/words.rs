//! Problems and verdicts, as text.

use std::io::{self, Write};

use console::style;
use tensorwire::jobs::UnreadableFiles;
use tensorwire::jobs::verify::{Problem, Report, Status};
use tensorwire::tf::RecordKind;

use super::{Args, answer};
use crate::commands::check::Check as _;
use crate::ui::caveats::whole_file;
use crate::ui::text::{self, Count, Name, Plural, Safe, Size, print_counts};

pub fn print_problem(out: &mut impl Write, problem: &Problem, finite: bool) -> io::Result<()> {
    let label = match problem.status {
        Status::Damaged => style("damaged").red(),
        Status::Unchecked => style("unchecked").yellow(),
        Status::NonFinite if finite => style("not finite").red(),
        Status::Partial if problem.tensor.is_some() => style("partial").cyan(),
        Status::NonFinite | Status::Partial => style("warning").yellow(),
    };
    write!(out, "{}: ", label.bold())?;
    problem.error.iter().try_for_each(|cause| write!(out, "{}", Safe(&cause.text)))?;
    let Some(tensor) = &problem.tensor else { return writeln!(out) };
    match &*tensor.scope {
        // An error names its tensor.
        _ if problem.error.is_some() => {}
        "" => write!(out, "{}", Name(&tensor.name))?,
        scope => write!(out, "{} (in {})", Name(&tensor.name), Name(scope))?,
    }
    tensor.human_name.iter().try_for_each(|name| write!(out, " ({})", Name(name)))?;
    if let Some((nan, infinite)) = problem.nan.zip(problem.infinite) {
        write!(out, ": {} NaN, {} infinite", Count(nan), Count(infinite))?;
    }
    if let Some(index @ [_, ..]) = problem.first_nan.as_deref() {
        write!(out, "; the first NaN is at {index:?}")?;
    }
    if let Some(stored) = problem.coverage {
        let mark = if problem.status == Status::Partial { ':' } else { ';' };
        write!(out, "{mark} {}", text::coverage(stored, &tensor.shape))?;
    }
    writeln!(out)
}

/// Prints the problems of whole files, each once, and the verdict.
pub fn conclude(out: &mut impl Write, files: &UnreadableFiles, report: &Report) -> io::Result<()> {
    for (error, tensors) in files.iter() {
        let mut problem = Problem::from(error.clone());
        problem.error.iter_mut().for_each(|it| it.text = text::message(whole_file(error, tensors)));
        print_problem(out, &problem, false)?;
    }
    let Report { summary, file_problems, missing, .. } = report;
    file_problems.iter().chain(missing).try_for_each(|it| print_problem(out, it, false))?;

    write!(out, "{}: ", answer(report).word(Args::WORDS))?;
    let (tensors, size) = (Plural(summary.tensors, "tensor"), Size(summary.stored_bytes));
    match (summary.records, summary.with_checksum) {
        (Some(all), _) if all.kind != Some(RecordKind::Tensor) => {
            let (records, size) = (Plural(all.count, "record"), Size(all.bytes));
            write!(out, "{records}, {size}, all with a checksum")?;
            if all.kind.is_some_and(|kind| kind != RecordKind::Other) {
                write!(out, "; {tensors}")?;
            }
        }
        (_, 0) => write!(out, "{tensors}, {size}, none with a checksum")?,
        (_, n) if n == summary.tensors => write!(out, "{tensors}, {size}, all with a checksum")?,
        (_, some) => write!(out, "{tensors}, {size}, {} with a checksum", Count(some))?,
    }
    if summary.file_checksums > 0 {
        write!(out, ", {} with a SHA-1", Plural(summary.file_checksums, "file"))?;
    }
    let problems = [
        (summary.file_checksum_failures, "with another"),
        (summary.damaged, "damaged"),
        (summary.unchecked, "unchecked"),
        (summary.non_finite, "with NaN or infinity"),
        (summary.partial, "stored in part"),
    ];
    print_counts(out, problems)
}
