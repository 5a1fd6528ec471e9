//! `tensorwire verify`.

use std::borrow::Cow;
use std::error::Error as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::style;
use serde::Serialize;
use tensorwire::{ErrorKind, Format, Model, NonFinite, Pass};
use tensorwire_tools::{Identity, Item, check_work, pass};

use crate::Answer;
use crate::error::{Advised, Error, Result};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP, Reads};
use crate::ui::terminal::{self, IgnoreClosedPipe};
use crate::ui::text::{self, Count, Plural, Safe, Size};
use crate::ui::{json, progress::Bar};

/// Read everything, check every checksum, and name each damaged tensor
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire verify training/
  tensorwire verify model.onnx --finite --json

Exit status: 0 sound, 1 damaged, 2 could not tell.")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Make NaN and infinity a failure instead of a warning
    #[arg(long)]
    finite: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let mut out = IgnoreClosedPipe(Some(terminal::stdout()));
    let model = match args.input.open(&args.path, Reads::Through) {
        Ok(model) => model,
        // Damage to the structure answers the question too.
        Err(error) if is_damage(&error) => {
            if args.json {
                let mut object = json::Object::new(out);
                object.field("ok", false)?;
                object.field("error", text::message(&error))?;
                object.finish()?;
            }
            terminal::error(error);
            return Ok(Answer::No);
        }
        Err(error) => return Err(error),
    };
    let entries = args.filter.filter().select(&model)?;
    check_work(&model, entries.clone(), Pass::Stored)?;

    let summary = if args.json {
        let mut object = json::Object::new(out);
        object.field("format", model.format().name())?;
        object.list("problems")?;
        let summary = check(&model, entries, |problem| object.item(problem))?;
        object.field("summary", &summary)?;
        object.field("ok", summary.answer(args.finite) == Answer::Fine)?;
        object.finish()?;
        summary
    } else {
        let summary = check(&model, entries, |problem| problem.print(&mut out, args.finite))?;
        summary.print(&mut out, args.finite)?;
        out.flush()?;
        summary
    };
    summary.suggest_a_cause(&model);
    Ok(summary.answer(args.finite))
}

fn check<'m>(
    model: &Model,
    entries: impl Iterator<Item = Item<'m>> + Clone,
    mut report: impl FnMut(&Problem<'_>) -> io::Result<()>,
) -> Result<Summary> {
    let mut summary = Summary::default();
    let verify = |entry: Item<'m>| (entry.layout().ok(), entry.verify());
    pass::run(
        &Bar::default(),
        "verifying",
        entries,
        Item::bytes,
        verify,
        |entry, (layout, result)| {
            summary.tensors += 1;
            if let Some(layout) = &layout {
                summary.stored_bytes = summary.stored_bytes.saturating_add(layout.stored_bytes());
                summary.with_checksum += u64::from(layout.has_checksum());
            }
            let (status, non_finite, error) = match &result {
                Ok(counts) if counts.nan() == 0 && counts.infinite() == 0 => {
                    return Ok::<_, Error>(());
                }
                Ok(counts) => (Status::NonFinite, Some(counts), None),
                // Standard input has no folder for a shard to be missing from.
                Err(error) if is_corrupt(error) || is_missing(error) && model.path().is_some() => {
                    (Status::Damaged, None, Some(error))
                }
                Err(error) => (Status::Unchecked, None, Some(error)),
            };
            summary.count(status, error);
            let file = error.and_then(|error| error.file()).or_else(|| layout.as_ref()?.file());
            let offset = error.and_then(|error| error.offset());
            Ok(report(&Problem {
                identity: entry.identity(),
                status,
                file: file.map(Path::to_string_lossy),
                offset: offset.or_else(|| Some(layout.as_ref()?.offset())),
                nan: non_finite.map(NonFinite::nan),
                infinite: non_finite.map(NonFinite::infinite),
                error: error.map(|error| text::message(Advised(error))),
            })?)
        },
    )?;
    Ok(summary)
}

fn is_damage(error: &Error) -> bool {
    match error {
        Error::Library(error) => is_corrupt(error),
        other => matches!(other, Error::Damaged(_)),
    }
}

fn is_corrupt(error: &tensorwire::Error) -> bool {
    matches!(error.kind(), ErrorKind::Malformed | ErrorKind::Checksum)
}

fn is_missing(error: &tensorwire::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Damaged,
    /// It may be sound, but a limit, a permission or a gap in this reader is in the way.
    Unchecked,
    NonFinite,
}

#[derive(Serialize)]
struct Problem<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    status: Status,
    file: Option<Cow<'a, str>>,
    offset: Option<u64>,
    nan: Option<u64>,
    infinite: Option<u64>,
    error: Option<String>,
}

impl Problem<'_> {
    fn print(&self, out: &mut impl Write, finite: bool) -> io::Result<()> {
        let label = match self.status {
            Status::Damaged => style("damaged").red(),
            Status::Unchecked => style("unchecked").yellow(),
            Status::NonFinite if finite => style("not finite").red(),
            Status::NonFinite => style("warning").yellow(),
        };
        write!(out, "{}: ", label.bold())?;
        let [nan, infinite] = [self.nan, self.infinite].map(|count| Count(count.unwrap_or(0)));
        match &self.error {
            // It names the tensor, the file and the offset.
            Some(error) => writeln!(out, "{}", Safe(error)),
            None => writeln!(out, "{}: {nan} NaN, {infinite} infinite", self.identity),
        }
    }
}

#[derive(Default, Serialize)]
struct Summary {
    tensors: u64,
    stored_bytes: u64,
    with_checksum: u64,
    damaged: u64,
    checksum_failures: u64,
    unchecked: u64,
    non_finite: u64,
}

impl Summary {
    fn count(&mut self, status: Status, error: Option<&tensorwire::Error>) {
        *match status {
            Status::Damaged => &mut self.damaged,
            Status::Unchecked => &mut self.unchecked,
            Status::NonFinite => &mut self.non_finite,
        } += 1;
        self.checksum_failures += u64::from(error.is_some_and(|e| e.kind() == ErrorKind::Checksum));
    }

    fn answer(&self, finite: bool) -> Answer {
        match self.unchecked {
            _ if self.damaged > 0 || finite && self.non_finite > 0 => Answer::No,
            0 => Answer::Fine,
            _ => Answer::Unknown,
        }
    }

    fn print(&self, out: &mut impl Write, finite: bool) -> io::Result<()> {
        let verdict = match self.answer(finite) {
            Answer::Fine => style("ok").green(),
            Answer::No => style("failed").red(),
            Answer::Unknown => style("incomplete").yellow(),
        };
        let (tensors, size) = (Plural(self.tensors, "tensor"), Size(self.stored_bytes));
        write!(out, "{}: {tensors}, {size}, ", verdict.bold())?;
        match self.with_checksum {
            0 => write!(out, "none with a checksum")?,
            all if all == self.tensors => write!(out, "all with a checksum")?,
            some => write!(out, "{} with a checksum", Count(some))?,
        }
        let problems = [
            (self.damaged, "damaged"),
            (self.unchecked, "unchecked"),
            (self.non_finite, "with NaN or infinity"),
        ];
        for (count, what) in problems.into_iter().filter(|&(count, _)| count > 0) {
            write!(out, "; {} {what}", Count(count))?;
        }
        writeln!(out)
    }

    /// Two runs of one program share some values, such as the object graph, so most is enough.
    fn suggest_a_cause(&self, model: &Model) {
        let how_many = match self.checksum_failures {
            _ if !matches!(model.format(), Format::TfCheckpoint | Format::TfSavedModel) => return,
            failures @ 1.. if failures >= self.with_checksum => "every checksum fails",
            failures if failures > self.with_checksum / 2 => "most checksums fail",
            _ => return,
        };
        terminal::note(format_args!(
            "{how_many}: the index and the shards may come from different runs"
        ));
    }
}
