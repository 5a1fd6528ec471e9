//! `tensorwire verify`.

mod words;

use std::io::Write;
use std::path::{Path, PathBuf};

use tensorwire::jobs::verify::{self, Problem, Report, Verdict};
use tensorwire::jobs::{Contents, UnreadableFiles};

use super::check::Check;
use crate::Answer;
use crate::error::{Error, Result, advise};
use crate::filter::FilterFlags;
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::progress::Bar;
use crate::ui::{json, terminal};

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
    match &args.paths[..] {
        [path] if !args.all_checkpoints => args.run_one(path, args.json),
        _ => args.run_several(models(args), args.json),
    }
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

impl Check for Args {
    const WORDS: [&str; 3] = ["ok", "failed", "incomplete"];
    const WORST: Answer = Answer::No;

    fn write_text(&self, path: &Path, out: &mut impl Write) -> Result<Answer> {
        let mut files = UnreadableFiles::default();
        let report = check(self, path, |problem| match &problem.error {
            Some(cause) if files.add(&cause.error) => Ok(()),
            _ => words::print_problem(out, &problem, self.finite),
        })?;
        words::conclude(out, &files, &report)?;
        Ok(out.flush().map(|()| answer(&report))?)
    }

    /// Writes nothing if the model cannot be checked at all.
    fn write_json(&self, path: &Path, object: &mut json::Object<impl Write>) -> Result<Answer> {
        object.list("problems")?;
        let report = check(self, path, |problem| object.item(problem))?;
        object.fields(&report)?;
        object.field("ok", report.verdict == Verdict::Sound)?;
        Ok(answer(&report))
    }

    /// Damage that keeps a model from opening answers the question too.
    fn answer_despite(error: &Error) -> Answer {
        let is_damage = matches!(error, Error::Library(error) if error.is_damage());
        if is_damage { Answer::No } else { Answer::Unknown }
    }
}

fn answer(report: &Report) -> Answer {
    match report.verdict {
        Verdict::Sound => Answer::Fine,
        Verdict::Failed => Answer::No,
        Verdict::Incomplete => Answer::Unknown,
    }
}

fn check(
    args: &Args,
    path: &Path,
    mut print: impl FnMut(Problem) -> std::io::Result<()>,
) -> Result<Report> {
    let contents = args.input.open_or_stream(path, verify::RECORD_INDEX)?;
    if let Contents::Model(model) = &contents
        && let Some(root) = model.path().and_then(|root| root.strip_prefix(path).ok())
        && !["", "saved_model.pb"].iter().any(|plain| root == Path::new(plain))
    {
        terminal::note(format_args!("checking {}, and no other model here", root.display()));
    }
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
