//! `tensorwire audit`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::style;
use tensorwire::jobs::audit::{self, Finding, Kind, Note, NoteKind, Report};

use super::check::Check;
use crate::Answer;
use crate::error::{Result, advise};
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::text::{Count, Name, Plural, Safe};
use crate::ui::{json, terminal};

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
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = input::one_of(Kind::ALL, Kind::name))]
    allow: Vec<Kind>,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    input::check_stdin_once(&args.paths)?;
    match &args.paths[..] {
        [path] => args.run_one(path, args.json),
        paths => args.run_several(paths.iter().map(|path| (path.clone(), Ok(()))), args.json),
    }
}

impl Check for Args {
    const WORDS: [&str; 3] = ["ok", "not ok", "incomplete"];
    const WORST: Answer = Answer::Unknown;

    fn write_text(&self, path: &Path, out: &mut impl Write) -> Result<Answer> {
        let report = audit(path, self)?;
        report.findings.iter().try_for_each(|finding| print_finding(finding, false, out))?;
        report.allowed.iter().try_for_each(|finding| print_finding(finding, true, out))?;
        out.flush()?;
        report.notes.iter().for_each(print_note);
        Ok(conclude(&report, &self.allow, out).map(|()| answer(&report))?)
    }

    fn write_json(&self, path: &Path, object: &mut json::Object<impl Write>) -> Result<Answer> {
        let report = audit(path, self)?;
        Ok(object.fields(&report).map(|()| answer(&report))?)
    }
}

/// Tells standard error of the parts that cannot be read.
fn audit(path: &Path, args: &Args) -> Result<Report> {
    let mut report = audit::audit(&args.input.open(path)?).allow(&args.allow);
    report.errors.iter_mut().for_each(advise);
    report.errors.iter().for_each(|cause| terminal::error(&cause.text));
    Ok(report)
}

fn answer(report: &Report) -> Answer {
    match (report.errors.is_empty(), report.ok) {
        (false, _) => Answer::Unknown,
        (true, false) => Answer::No,
        (true, true) => Answer::Fine,
    }
}

fn print_finding(finding: &Finding, is_allowed: bool, out: &mut impl Write) -> io::Result<()> {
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

fn print_note(note: &Note) {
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
    write!(
        out,
        "{}: {} in {nodes}",
        answer(report).word(Args::WORDS),
        Plural(count(false), "finding")
    )?;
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
