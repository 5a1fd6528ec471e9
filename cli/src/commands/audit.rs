//! `tensorwire audit`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::style;
use tensorwire_tools::audit::{self, Finding, Kind, Note, NoteKind, Report};

use crate::Answer;
use crate::error::{Error, Result};
use crate::input::{ModelFlags, PATH_HELP, Reads};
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

Exit status: 0 no finding, 1 a finding, 2 a part of the model could not be read.")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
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
    let model = args.input.open(&args.path, Reads::Structure)?;
    let mut report = audit::audit(&model);
    let answer = match (report.errors.is_empty(), report.is_ok(&args.allow)) {
        (false, _) => Answer::Unknown,
        (true, false) => Answer::No,
        (true, true) => Answer::Fine,
    };
    let errors: Vec<_> = report.errors.drain(..).map(|e| text::message(Error::from(e))).collect();
    errors.iter().for_each(terminal::error);

    let mut out = IgnoreClosedPipe(Some(terminal::stdout()));
    if args.json {
        let (allowed, findings): (Vec<_>, Vec<_>) =
            report.findings.iter().partition(|finding| args.allow.contains(&finding.kind));
        let mut object = json::Object::new(out);
        object.field("ok", answer == Answer::Fine)?;
        for (key, findings) in [("findings", findings), ("allowed", allowed)] {
            object.list(key)?;
            findings.into_iter().try_for_each(|finding| object.item(finding))?;
        }
        object.field("format", model.format().name())?;
        object.field("counts", &report.counts)?;
        object.list("notes")?;
        report.notes.iter().try_for_each(|note| object.item(note))?;
        object.field("errors", errors)?;
        object.field("ops", &report.ops)?;
        object.finish()?;
    } else {
        for finding in &report.findings {
            print(finding, args.allow.contains(&finding.kind), &mut out)?;
        }
        out.flush()?;
        report.notes.iter().for_each(tell);
        conclude(&report, &args.allow, answer, &mut out)?;
    }
    Ok(answer)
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

fn conclude(
    report: &Report,
    allow: &[Kind],
    answer: Answer,
    out: &mut impl Write,
) -> io::Result<()> {
    let count = |is_allowed| {
        let counts = report.counts.iter().filter(|(kind, _)| allow.contains(kind) == is_allowed);
        counts.map(|(_, count)| count).sum::<u64>()
    };
    let verdict = match answer {
        Answer::Fine => style("ok").green(),
        Answer::No => style("not ok").red(),
        Answer::Unknown => style("incomplete").red(),
    };
    let nodes = Plural(report.ops.values().sum(), "node");
    write!(out, "{}: {} in {nodes}", verdict.bold(), Plural(count(false), "finding"))?;
    if let allowed @ 1.. = count(true) {
        write!(out, ", and {} allowed", Count(allowed))?;
    }
    if let omitted @ 1.. = count(false) + count(true) - report.findings.len() as u64 {
        write!(out, "; {} not shown", Count(omitted))?;
    }
    writeln!(out)?;
    out.flush()
}
