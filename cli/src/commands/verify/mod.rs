//! `tensorwire verify`.

mod words;

use std::io::Write;
use std::path::{Path, PathBuf};

use tensorwire::jobs::UnreadableFiles;
use tensorwire::jobs::verify::{self, Problem, Report, Verdict};
use tensorwire::without_secrets;

use crate::Answer;
use crate::error::{Error, Result, advise};
use crate::filter::FilterFlags;
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::json;
use crate::ui::progress::Bar;
use crate::ui::terminal::{self, IgnoreClosedPipe};
use crate::ui::text::{self, Safe};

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
        ([path], true) if !args.all_checkpoints => {
            let mut object = json::Object::new(&mut out);
            let verdict = match write_json(args, path, &mut object) {
                Err(error) if is_damage(&error) => object.fail(&error).map(|()| Verdict::Failed)?,
                result => result?,
            };
            object.finish().map(|()| verdict)?
        }
        ([path], false) if !args.all_checkpoints => match write_text(args, path, &mut out) {
            Err(error) if is_damage(&error) => {
                terminal::error(error);
                Verdict::Failed
            }
            result => result?,
        },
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

fn several_as_text(args: &Args, out: &mut impl Write) -> Result<Verdict> {
    let mut verdicts = Vec::new();
    for (path, found) in models(args) {
        terminal::heading(out, &path)?;
        verdicts.push(found.and_then(|()| write_text(args, &path, out)).or_else(|error| {
            let message = text::message(&error);
            let verdict = verdict_despite(error)?;
            writeln!(out, "{}: {}", words::verdict(verdict), Safe(&message))?;
            Ok::<_, Error>(verdict)
        })?);
        writeln!(out)?;
    }
    Ok(words::print_total(out, &verdicts)?)
}

fn several_as_json(args: &Args, out: &mut impl Write) -> Result<Verdict> {
    let (mut object, mut worst) = (json::Object::new(out), Verdict::Sound);
    object.list("models")?;
    for (path, found) in models(args) {
        let mut model = object.object_item()?;
        model.field("path", without_secrets(&path).to_string_lossy())?;
        worst = worst.max(match found.and_then(|()| write_json(args, &path, &mut model)) {
            Err(error) => model.fail(&error).map(|()| verdict_despite(error))??,
            Ok(verdict) => verdict,
        });
        model.finish()?;
    }
    object.field("ok", worst == Verdict::Sound)?;
    Ok(object.finish().map(|()| worst)?)
}

/// The path of each model, and why it cannot be opened if that is known already.
fn models(args: &Args) -> impl Iterator<Item = (PathBuf, Result<()>)> {
    let run = |path| Ok(verify::checkpoints(&args.input.file.input(path)?)?);
    let named = |found: tensorwire::Result<PathBuf>| match found {
        Ok(path) => (path, Ok(())),
        Err(error) => (PathBuf::from_iter(error.file()), Err(error.into())),
    };
    args.paths.iter().flat_map(move |path| match args.all_checkpoints.then(|| run(path)) {
        Some(Ok(checkpoints)) => checkpoints.into_iter().map(named).collect(),
        other => vec![(path.clone(), other.transpose().map(drop))],
    })
}

/// Damage that keeps a model from opening answers the question too.
fn is_damage(error: &Error) -> bool {
    matches!(error, Error::Library(error) if error.is_damage())
}

/// Among several models, only a failure to write ends the command.
fn verdict_despite(error: Error) -> Result<Verdict> {
    match error {
        Error::Write(_) => Err(error),
        _ => Ok(if is_damage(&error) { Verdict::Failed } else { Verdict::Incomplete }),
    }
}

fn write_text(args: &Args, path: &Path, out: &mut impl Write) -> Result<Verdict> {
    let mut files = UnreadableFiles::default();
    let report = check(args, path, |problem| match &problem.error {
        Some(cause) if files.add(&cause.error) => Ok(()),
        _ => words::print_problem(out, &problem, args.finite),
    })?;
    words::conclude(out, &files, &report)?;
    Ok(out.flush().map(|()| report.verdict)?)
}

/// Writes nothing if the model cannot be checked at all.
fn write_json(args: &Args, path: &Path, object: &mut json::Object<impl Write>) -> Result<Verdict> {
    object.list("problems")?;
    let report = check(args, path, |problem| object.item(problem))?;
    object.fields(&report)?;
    object.field("ok", report.verdict == Verdict::Sound)?;
    Ok(report.verdict)
}

fn check(
    args: &Args,
    path: &Path,
    mut print: impl FnMut(Problem) -> std::io::Result<()>,
) -> Result<Report> {
    let contents = args.input.open_or_stream(path, verify::RECORD_INDEX)?;
    let print = |mut problem: Problem| {
        problem.error.iter_mut().for_each(advise);
        print(problem).map_err(Error::Write)
    };
    let filter = args.filter.filter();
    let mut report = verify::check_contents(contents, &filter, args.finite, &Bar::new(), print)?;
    let others = report.file_problems.iter_mut().chain(&mut report.missing);
    others.flat_map(|problem| &mut problem.error).for_each(advise);
    input::note_unclosed(path, report.summary.records.is_some_and(|all| all.is_unclosed));
    if report.suggests_mixed_runs() {
        terminal::note(
            "most checksums fail: the index and the shards may come from different runs",
        );
    }
    Ok(report)
}
