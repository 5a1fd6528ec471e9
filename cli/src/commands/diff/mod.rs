//! `tensorwire diff`.

mod words;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;
use tensorwire::Format;
use tensorwire::jobs::diff::{
    Diff, Finding, Graphs, Metric, NotCompared, Obstacle, Options, Status, Summary, Verdict,
};

use crate::Answer;
use crate::error::{Result, bail};
use crate::filter::FilterFlags;
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::progress::Bar;
use crate::ui::table::{Column, Table};
use crate::ui::terminal::{self, IgnoreClosedPipe, Repeated};
use crate::ui::unreadable::Unreadable;
use crate::ui::{caveats, json};

/// Compare the tensors of two models, in any formats
#[derive(clap::Args)]
#[command(after_help = "\
Tensors pair by name. Those left over pair by content, also with their axes permuted.

Examples:
  tensorwire diff training/ckpt-8 training/ckpt-9 --drop-optimizer
  tensorwire diff saved_model/ model.onnx
  tensorwire diff model.onnx model_fp16.onnx --rtol 1e-3 --atol 1e-7
  tensorwire diff training/ckpt-8 training/ckpt-9 --sort l2

Exit status: 0 the same, 1 different, 2 could not tell.")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    a: PathBuf,
    /// The model to compare it with
    b: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Absolute tolerance: values agree if |a - b| <= atol + rtol * |b|
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// Relative tolerance
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// Count a difference between the graphs too: ops, attributes and wiring
    #[arg(long)]
    graph: bool,
    /// List the pairs that are furthest apart first
    #[arg(long, value_name = "METRIC")]
    sort: Option<Sort>,
    /// Read A as this format, whatever --format says
    #[arg(long, value_name = "FORMAT", value_parser = input::format_parser())]
    #[arg(hide_possible_values = true)]
    format_a: Option<Format>,
    /// Read B as this format, whatever --format says
    #[arg(long, value_name = "FORMAT", value_parser = input::format_parser())]
    #[arg(hide_possible_values = true)]
    format_b: Option<Format>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    /// Relative L2 error
    L2,
    /// Cosine similarity
    Cosine,
    /// Largest absolute error
    Abs,
}

impl From<Sort> for Metric {
    fn from(sort: Sort) -> Self {
        match sort {
            Sort::L2 => Self::RelativeL2,
            Sort::Cosine => Self::Cosine,
            Sort::Abs => Self::MaxAbsolute,
        }
    }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a finite number, 0 or more")
}

pub fn run(args: &Args) -> Result<Answer> {
    if input::is_stdin(&args.a) && input::is_stdin(&args.b) {
        bail!("only one of the two models can come from standard input");
    }
    let a = args.input.open_as(&args.a, args.format_a.or(args.input.format))?;
    let b = args.input.open_as(&args.b, args.format_b.or(args.input.format))?;
    let options = Options::new()
        .filter(args.filter.filter())
        .tolerance(args.atol, args.rtol)
        .limits(args.input.limits())
        .graph(args.graph)
        .sort(args.sort.map(Metric::from));
    let diff = Diff::new(&a, &b, options)?;
    caveats::missing(diff.missing());

    let out = IgnoreClosedPipe(Some(terminal::stdout()));
    let summary = match args.json {
        true => print_json(diff, [a.format(), b.format()], out)?,
        false => print_table(diff, args.graph, out)?,
    };
    match summary.graphs() {
        Graphs::NotCompared(why) if args.graph => terminal::error(words::not_compared(why)),
        // Silence would suggest that they are the same.
        Graphs::NotCompared(why @ (NotCompared::Unreadable(_) | NotCompared::Unsupported(_))) => {
            terminal::note(words::not_compared(why));
        }
        _ => {}
    }
    Ok(match summary.verdict() {
        Verdict::Equal => Answer::Fine,
        Verdict::Different => Answer::No,
        Verdict::Incomplete => Answer::Unknown,
    })
}

fn print_json(diff: Diff<'_>, formats: [Format; 2], out: impl Write) -> io::Result<Summary> {
    #[derive(Serialize)]
    struct Record<'a> {
        #[serde(flatten)]
        finding: &'a Finding<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    }

    let mut object = json::Object::new(out);
    object.field("format_a", formats[0].name())?;
    object.field("format_b", formats[1].name())?;
    object.list("tensors")?;
    let summary = compare(diff, |finding, error| object.item(Record { finding, error }))?;
    let counts = summary.counts().map(|(status, count)| (status.name(), count));
    object.field("summary", BTreeMap::from_iter(counts))?;
    object.field("graph", summary.graphs())?;
    object.field("equal", summary.verdict() == Verdict::Equal)?;
    object.finish()?;
    Ok(summary)
}

fn print_table(diff: Diff<'_>, graphs_count: bool, mut out: impl Write) -> io::Result<Summary> {
    let mut table = Table::new(["", "", ""].map(Column::left));
    let summary = compare(diff, |finding, _| match finding.status {
        Status::Same => Ok(()),
        _ => table.row(&mut out, words::cells(finding)),
    })?;
    table.flush(&mut out)?;
    words::conclude(&summary, graphs_count, &mut out)?;
    out.flush()?;
    Ok(summary)
}

/// Passes each finding to `print` with its error, and says on standard error what had no answer.
fn compare(
    diff: Diff<'_>,
    mut print: impl FnMut(&Finding<'_>, Option<String>) -> io::Result<()>,
) -> io::Result<Summary> {
    let mut unreadable = Unreadable::new();
    let mut undecided = Repeated::new(terminal::error, "tensors are undecided");
    let summary = diff.run(&Bar::default(), |finding| {
        let error = words::error(&finding);
        match &finding.obstacle {
            Some(Obstacle::Unreadable(error)) => unreadable.push(error),
            _ => error.iter().for_each(|error| undecided.push(error)),
        }
        print(&finding, error)
    })?;
    unreadable.finish();
    undecided.finish();
    Ok(summary)
}
