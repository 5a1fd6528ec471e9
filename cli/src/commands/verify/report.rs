//! Problems and verdicts, as text.

use std::fmt::Display;
use std::io::{self, Write};

use console::{StyledObject, style};
use tensorwire::jobs::UnreadableFiles;
use tensorwire::jobs::verify::{Status, Summary, Verdict};
use tensorwire::tf::RecordKind;

use super::record::Record;
use crate::ui::text::{self, Count, Name, Plural, Safe, Size, print_counts};
use crate::ui::unreadable::WholeFile;

/// The text for one model.
pub struct Report {
    finite: bool,
    missing: UnreadableFiles,
    refused: UnreadableFiles,
}

impl Report {
    pub fn new(finite: bool) -> Self {
        Self { finite, missing: UnreadableFiles::default(), refused: UnreadableFiles::default() }
    }

    /// Prints a problem, unless it is that of a whole file, which [`Self::finish`] tells once.
    pub fn add(&mut self, out: &mut impl Write, problem: &Record<'_>) -> io::Result<()> {
        let is_damaged = problem.status == Status::Damaged;
        let files = if is_damaged { &mut self.missing } else { &mut self.refused };
        if problem.cause.is_some_and(|error| files.add(error)) {
            return Ok(());
        }
        write!(out, "{}: ", self.label(problem.status))?;
        write!(out, "{}", Safe(problem.error.as_ref().unwrap_or(&problem.title)))?;
        if let Some(name) = problem.human_name {
            write!(out, " ({})", Name(name))?;
        }
        if let Some((nan, infinite)) = problem.nan.zip(problem.infinite) {
            write!(out, ": {} NaN, {} infinite", Count(nan), Count(infinite))?;
        }
        if let Some(index @ [_, ..]) = problem.first_nan {
            write!(out, "; the first NaN is at {index:?}")?;
        }
        if let Some(gaps) = &problem.gaps {
            let mark = if problem.status == Status::Partial { ':' } else { ';' };
            write!(out, "{mark} {gaps}")?;
        }
        writeln!(out)
    }

    pub fn finish(self, out: &mut impl Write, summary: &Summary) -> io::Result<()> {
        for (status, files) in
            [(Status::Damaged, &self.missing), (Status::Unchecked, &self.refused)]
        {
            for (error, tensors) in files.iter() {
                let message = text::message(WholeFile(error, tensors));
                writeln!(out, "{}: {}", self.label(status), Safe(&message))?;
            }
        }
        for problem in &summary.file_problems {
            writeln!(out, "{}: {}", self.label(problem.status), Safe(&text::message(problem)))?;
        }
        for missing in &summary.missing {
            let label = match Verdict::despite(missing) {
                Verdict::Failed => self.label(Status::Damaged),
                Verdict::Incomplete => self.label(Status::Unchecked),
                Verdict::Sound => style("warning").yellow().bold(),
            };
            writeln!(out, "{label}: {}", Safe(&text::message(missing)))?;
        }
        write!(out, "{}: ", word(summary.verdict(self.finite)))?;
        let (tensors, size) = (Plural(summary.tensors, "tensor"), Size(summary.stored_bytes));
        match (summary.records, summary.with_checksum) {
            (Some(all), _) if all.kind != Some(RecordKind::Tensor) => {
                write!(
                    out,
                    "{}, {}, all with a checksum",
                    Plural(all.count, "record"),
                    Size(all.bytes)
                )?;
                if all.kind.is_some_and(|kind| kind != RecordKind::Other) {
                    write!(out, "; {tensors}")?;
                }
            }
            (_, 0) => write!(out, "{tensors}, {size}, none with a checksum")?,
            (_, all) if all == summary.tensors => {
                write!(out, "{tensors}, {size}, all with a checksum")?
            }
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

    fn label(&self, status: Status) -> StyledObject<&'static str> {
        let label = match status {
            Status::Damaged => style("damaged").red(),
            Status::Unchecked => style("unchecked").yellow(),
            Status::NonFinite if self.finite => style("not finite").red(),
            Status::NonFinite => style("warning").yellow(),
            Status::Partial => style("partial").cyan(),
        };
        label.bold()
    }
}

/// Prints why one of several models could not be checked, and returns its verdict.
pub fn print_failure(
    out: &mut impl Write,
    verdict: Verdict,
    error: impl Display,
) -> io::Result<Verdict> {
    writeln!(out, "{}: {}", word(verdict), Safe(&text::message(error))).map(|()| verdict)
}

/// Prints the last line for several models, and returns the worst verdict.
pub fn print_total(out: &mut impl Write, verdicts: &[Verdict]) -> io::Result<Verdict> {
    let worst = verdicts.iter().copied().max().unwrap_or(Verdict::Incomplete);
    let count = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count() as u64;
    write!(out, "{}: {}", word(worst), Plural(verdicts.len() as u64, "model"))?;
    let problems = [(count(Verdict::Failed), "failed"), (count(Verdict::Incomplete), "incomplete")];
    print_counts(out, problems).map(|()| worst)
}

fn word(verdict: Verdict) -> StyledObject<&'static str> {
    let word = match verdict {
        Verdict::Sound => style("ok").green(),
        Verdict::Failed => style("failed").red(),
        Verdict::Incomplete => style("incomplete").yellow(),
    };
    word.bold()
}
