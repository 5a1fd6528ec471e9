//! `tensorwire audit`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::{StyledObject, style};
use tensorwire::jobs::audit::{self, Finding, Kind, Note, NoteKind, Report};
use tensorwire::without_secrets;

use crate::Answer;
use crate::error::{Advised, Result};
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::json;
use crate::ui::terminal::{self, IgnoreClosedPipe};
use crate::ui::text::{self, Count, Name, Plural, Safe};

/// The most names of a note, or ranges of a finding, that the text shows.
const SHOWN: usize = 5;

/// Tell what a model could do and what it hides, without running it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire audit saved_model/
  tensorwire audit model.onnx --allow unused_bytes --json
  tensorwire audit downloads/*

In a folder or an archive, each other file that a framework could load is `unaudited`.

Exit status: 0 no finding, 1 a finding, 2 a part of the model could not be read.")]
pub struct Args {
    #[arg(help = PATH_HELP, value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Accept findings of this kind; may be repeated
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kinds())]
    allow: Vec<Kind>,
    #[command(flatten)]
    input: ModelFlags,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse())
}

pub fn run(args: &Args) -> Result<Answer> {
    input::check_stdin_once(&args.paths)?;
    let mut out = IgnoreClosedPipe(Some(terminal::stdout()));
    let answer = match (&args.paths[..], args.json) {
        ([path], false) => write_text(&audit(path, args)?, &args.allow, &mut out)?,
        ([path], true) => {
            let (report, mut object) = (audit(path, args)?, json::Object::new(&mut out));
            object.fields(&report)?;
            object.finish().map(|()| answer(&report))?
        }
        (_, false) => several_as_text(args, &mut out)?,
        (_, true) => several_as_json(args, &mut out)?,
    };
    out.flush()?;
    Ok(answer)
}

fn several_as_text(args: &Args, out: &mut impl Write) -> io::Result<Answer> {
    let mut answers = Vec::new();
    for path in &args.paths {
        terminal::heading(out, path)?;
        answers.push(match audit(path, args) {
            Ok(report) => write_text(&report, &args.allow, out)?,
            Err(error) => {
                writeln!(out, "{}: {}", word(Answer::Unknown), Safe(&text::message(error)))?;
                Answer::Unknown
            }
        });
        writeln!(out)?;
    }
    let worst = answers.iter().copied().max().unwrap_or(Answer::Unknown);
    let count = |wanted| answers.iter().filter(|&&answer| answer == wanted).count() as u64;
    write!(out, "{}: {}", word(worst), Plural(answers.len() as u64, "model"))?;
    let problems = [(count(Answer::No), "not ok"), (count(Answer::Unknown), "incomplete")];
    text::print_counts(out, problems).map(|()| worst)
}

fn several_as_json(args: &Args, out: &mut impl Write) -> io::Result<Answer> {
    let (mut object, mut worst) = (json::Object::new(out), Answer::Fine);
    object.list("models")?;
    for path in &args.paths {
        let mut model = object.object_item()?;
        model.field("path", without_secrets(path).to_string_lossy())?;
        worst = worst.max(match audit(path, args) {
            Ok(report) => model.fields(&report).map(|()| answer(&report))?,
            Err(error) => model.fail(&error).map(|()| Answer::Unknown)?,
        });
        model.finish()?;
    }
    object.field("ok", worst == Answer::Fine)?;
    object.finish().map(|()| worst)
}

/// Tells standard error of the parts that cannot be read.
fn audit(path: &Path, args: &Args) -> Result<Report> {
    let mut report = audit::audit(&args.input.open(path)?).allow(&args.allow);
    for cause in &mut report.errors {
        cause.text = text::message(Advised(&cause.error));
        terminal::error(&cause.text);
    }
    Ok(report)
}

fn answer(report: &Report) -> Answer {
    match (report.errors.is_empty(), report.ok) {
        (false, _) => Answer::Unknown,
        (true, false) => Answer::No,
        (true, true) => Answer::Fine,
    }
}

fn write_text(report: &Report, allow: &[Kind], out: &mut impl Write) -> io::Result<Answer> {
    report.findings.iter().try_for_each(|finding| print(finding, false, out))?;
    report.allowed.iter().try_for_each(|finding| print(finding, true, out))?;
    out.flush()?;
    report.notes.iter().for_each(tell);
    conclude(report, allow, out).map(|()| answer(report))
}

fn print(finding: &Finding, is_allowed: bool, out: &mut impl Write) -> io::Result<()> {
    match is_allowed {
        true => write!(out, "{} (allowed):", finding.kind)?,
        false => write!(out, "{}:", style(finding.kind).red().bold())?,
    }
    finding.op.iter().try_for_each(|op| write!(out, " {}", Name(op)))?;
    finding.node.iter().try_for_each(|node| write!(out, " \"{}\"", Safe(node)))?;
    if !finding.scope.is_empty() {
        write!(out, " in {}", Name(&finding.scope))?;
    }
    match (&finding.file, &finding.node) {
        (Some(file), Some(_)) => write!(out, " in {}", Name(&file.to_string_lossy()))?,
        (Some(file), None) => write!(out, " {}", Name(&file.to_string_lossy()))?,
        (None, None) => write!(out, " the model")?,
        (None, Some(_)) => {}
    }
    writeln!(out, " {}", Safe(&finding.detail))?;
    finding.paths.iter().try_for_each(|path| writeln!(out, "    {}", Name(path)))?;
    let mut ranges = finding.ranges.iter().take(SHOWN);
    ranges.try_for_each(|range| writeln!(out, "    bytes {} to {}", range.start, range.end))
}

fn tell(note: &Note) {
    let what = match note.kind {
        NoteKind::UnusedWeights => format!("no node uses {}", Plural(note.count, "tensor")),
        NoteKind::UnnamedFiles => {
            format!("not audited: {} that the model does not name", Plural(note.count, "file"))
        }
        _ => "missing".into(),
    };
    let names: Vec<_> = note.names.iter().take(SHOWN).map(String::as_str).collect();
    let more = if note.count > SHOWN as u64 { ", ..." } else { "" };
    terminal::note(format_args!("{what}: {}{more}", names.join(", ")));
}

fn conclude(report: &Report, allow: &[Kind], out: &mut impl Write) -> io::Result<()> {
    let count = |is_allowed| {
        let counts = report.counts.iter().filter(|(kind, _)| allow.contains(kind) == is_allowed);
        counts.map(|(_, count)| count).sum::<u64>()
    };
    let nodes = Plural(report.ops.values().sum(), "node");
    write!(out, "{}: {} in {nodes}", word(answer(report)), Plural(count(false), "finding"))?;
    if let allowed @ 1.. = count(true) {
        write!(out, ", and {} allowed", Count(allowed))?;
    }
    let shown = report.findings.len() + report.allowed.len();
    if let omitted @ 1.. = count(false) + count(true) - shown as u64 {
        write!(out, "; {} not shown", Count(omitted))?;
    }
    writeln!(out)?;
    out.flush()
}

fn word(answer: Answer) -> StyledObject<&'static str> {
    let word = match answer {
        Answer::Fine => style("ok").green(),
        Answer::No => style("not ok").red(),
        Answer::Unknown => style("incomplete").red(),
    };
    word.bold()
}
