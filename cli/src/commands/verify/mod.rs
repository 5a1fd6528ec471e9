//! `tensorwire verify`.

mod record;
mod report;

use std::io::Write;
use std::path::{Path, PathBuf};

use tensorwire::jobs::Contents;
use tensorwire::jobs::verify::{self, Summary, Verdict};
use tensorwire::{Format, without_secrets};

use self::record::{FileRecord, MissingRecord, Record};
use self::report::Report;
use crate::Answer;
use crate::error::{Error, Result};
use crate::filter::FilterFlags;
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::json;
use crate::ui::progress::Bar;
use crate::ui::terminal::{self, IgnoreClosedPipe};

/// Read everything, check every checksum, and name each damaged tensor
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire verify training/
  tensorwire verify model.onnx --finite --json
  tensorwire verify train-*.tfrecord
  tensorwire verify exports/*.onnx
  tensorwire verify training/ --all-checkpoints

Exit status: 0 sound, 1 damaged, 2 could not tell.")]
pub struct Args {
    #[arg(help = PATH_HELP, value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Check every checkpoint in each PATH's folder, not only the current one
    #[arg(long)]
    all_checkpoints: bool,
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
    input::check_stdin_once(&args.paths)?;
    let mut out = IgnoreClosedPipe(Some(terminal::stdout()));
    let verdict = match (&args.paths[..], args.json) {
        ([path], true) if !args.all_checkpoints => one_as_json(args, path, &mut out)?,
        ([path], false) if !args.all_checkpoints => one_as_text(args, path, &mut out)?,
        (_, true) => several_as_json(args, &mut out)?,
        (_, false) => several_as_text(args, &mut out)?,
    };
    out.flush()?;
    Ok(match verdict {
        Verdict::Sound => Answer::Fine,
        Verdict::Failed => Answer::No,
        Verdict::Incomplete => Answer::Unknown,
    })
}

fn one_as_text(args: &Args, path: &Path, out: &mut impl Write) -> Result<Verdict> {
    write_text(args, path, out).or_else(|error| match verdict_of(&error) {
        Verdict::Failed => {
            terminal::error(error);
            Ok(Verdict::Failed)
        }
        Verdict::Sound | Verdict::Incomplete => Err(error),
    })
}

fn one_as_json(args: &Args, path: &Path, out: &mut impl Write) -> Result<Verdict> {
    let mut object = json::Object::new(out);
    let verdict = match write_json(args, path, &mut object) {
        Err(error) if verdict_of(&error) == Verdict::Failed => fail_json(error, &mut object)?,
        result => result?,
    };
    object.finish()?;
    Ok(verdict)
}

fn several_as_text(args: &Args, out: &mut impl Write) -> Result<Verdict> {
    let mut verdicts = Vec::new();
    for (path, lost) in models(args) {
        terminal::heading(out, &path)?;
        verdicts.push(match lost.map_or_else(|| write_text(args, &path, out), Err) {
            Err(error @ Error::Write(_)) => return Err(error),
            Err(error) => report::print_failure(out, verdict_of(&error), &error)?,
            Ok(verdict) => verdict,
        });
        writeln!(out)?;
    }
    Ok(report::print_total(out, &verdicts)?)
}

fn several_as_json(args: &Args, out: &mut impl Write) -> Result<Verdict> {
    let (mut object, mut worst) = (json::Object::new(out), Verdict::Sound);
    object.list("models")?;
    for (path, lost) in models(args) {
        let mut model = object.object_item()?;
        model.field("path", without_secrets(&path).to_string_lossy())?;
        worst = worst.max(match lost.map_or_else(|| write_json(args, &path, &mut model), Err) {
            Err(error @ Error::Write(_)) => return Err(error),
            Err(error) => fail_json(error, &mut model)?,
            Ok(verdict) => verdict,
        });
        model.finish()?;
    }
    object.field("ok", worst == Verdict::Sound)?;
    object.finish()?;
    Ok(worst)
}

/// The path of each model, and why it cannot be opened if that is known already.
fn models(args: &Args) -> impl Iterator<Item = (PathBuf, Option<Error>)> {
    args.paths.iter().flat_map(|path| {
        match args
            .all_checkpoints
            .then(|| Ok::<_, Error>(verify::checkpoints(&args.input.file.input(path)?)?))
        {
            None => vec![(path.clone(), None)],
            Some(Ok(run)) => {
                run.into_iter().map(|it| (it.path, it.error.map(Error::from))).collect()
            }
            Some(Err(error)) => vec![(path.clone(), Some(error))],
        }
    })
}

/// Damage that keeps a model from opening answers the question too.
fn verdict_of(error: &Error) -> Verdict {
    let is_damage = matches!(error, Error::Library(error) if error.is_damage());
    if is_damage { Verdict::Failed } else { Verdict::Incomplete }
}

fn write_text(args: &Args, path: &Path, out: &mut impl Write) -> Result<Verdict> {
    let contents = open(args, path)?;
    let format = format_of(&contents);
    let mut report = Report::new(args.finite);
    let summary = check(args, path, contents, |problem| Ok(report.add(out, problem)?))?;
    report.finish(out, &summary)?;
    out.flush()?;
    suggest_a_cause(format, &summary);
    Ok(summary.verdict(args.finite))
}

/// Writes nothing if the model cannot be checked at all.
fn write_json(args: &Args, path: &Path, object: &mut json::Object<impl Write>) -> Result<Verdict> {
    let contents = open(args, path)?;
    let format = format_of(&contents);
    let mut is_started = false;
    let mut start = |object: &mut json::Object<_>| match std::mem::replace(&mut is_started, true) {
        true => Ok(()),
        false => object.field("format", format.name()).and_then(|()| object.list("problems")),
    };
    let summary = check(args, path, contents, |problem| {
        start(object)?;
        Ok(object.item(problem)?)
    })?;
    start(object)?;
    let verdict = summary.verdict(args.finite);
    object.field(
        "file_problems",
        Vec::from_iter(summary.file_problems.iter().map(FileRecord::new)),
    )?;
    object.field("missing", Vec::from_iter(summary.missing.iter().map(MissingRecord::new)))?;
    object.field("summary", &summary)?;
    object.field("ok", verdict == Verdict::Sound)?;
    suggest_a_cause(format, &summary);
    Ok(verdict)
}

fn fail_json(error: Error, object: &mut json::Object<impl Write>) -> Result<Verdict> {
    object.fail(&error)?;
    Ok(verdict_of(&error))
}

fn open(args: &Args, path: &Path) -> Result<Contents> {
    args.input.open_or_stream(path, verify::RECORD_INDEX)
}

fn format_of(contents: &Contents) -> Format {
    match contents {
        Contents::Model(model) => model.format(),
        Contents::Records(_) => Format::TfRecord,
    }
}

fn check(
    args: &Args,
    path: &Path,
    contents: Contents,
    mut report: impl FnMut(&Record<'_>) -> Result<()>,
) -> Result<Summary> {
    let bar = Bar::default();
    match contents {
        Contents::Model(model) => {
            let items = args.filter.filter().select(&model)?;
            verify::check(&model, items, &bar, |problem| report(&Record::new(&problem)))
        }
        Contents::Records(stream) => {
            let file = (!input::is_stdin(path)).then(|| without_secrets(path));
            let report = |problem| report(&Record::in_stream(&problem, file.as_deref()));
            let summary = verify::check_records(*stream, &args.filter.filter(), &bar, report)?;
            input::note_unclosed(path, summary.records.is_some_and(|all| all.is_unclosed));
            Ok(summary)
        }
    }
}

fn suggest_a_cause(format: Format, summary: &Summary) {
    if summary.suggests_mixed_runs(format) {
        let how_many = match summary.checksum_failures >= summary.with_checksum {
            true => "every checksum fails",
            false => "most checksums fail",
        };
        terminal::note(format_args!(
            "{how_many}: the index and the shards may come from different runs"
        ));
    }
}
