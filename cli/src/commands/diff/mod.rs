//! `tensorwire diff`.

mod words;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::jobs::diff::{self, Finding, Graphs, Metric, Options, Report, Status, Verdict};
use tensorwire::{ErrorKind, Format, Model};

use crate::Answer;
use crate::error::{Error, Result, advise};
use crate::filter::FilterFlags;
use crate::input::{self, ModelFlags, PATH_HELP};
use crate::ui::progress::Bar;
use crate::ui::table::{Column, Table};
use crate::ui::terminal::{self, MessageGroup};
use crate::ui::{caveats, json};

/// Compare two models, in any formats
#[derive(clap::Args)]
#[command(after_help = "\
Tensors pair by name. Those left over pair by content, also with their axes permuted.
Two models of one format must have the same graph too, unless there is a filter or --no-graph.

Examples:
  tensorwire diff training/ckpt-8 training/ckpt-9 --drop-optimizer
  tensorwire diff saved_model/ model.onnx
  tensorwire diff model.onnx model_fp16.onnx --no-graph --rtol 1e-3 --atol 1e-7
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
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    atol: f64,
    /// Relative tolerance
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    rtol: f64,
    /// Count the graphs, even with a filter: their ops, attributes, wiring and assets
    #[arg(long, overrides_with = "no_graph")]
    graph: bool,
    /// Count only the tensors
    #[arg(long)]
    no_graph: bool,
    /// List first the pairs that are furthest apart: by relative L2 error, cosine or largest error
    #[arg(long, value_name = "METRIC", value_parser = metric_parser())]
    sort: Option<Metric>,
    /// Read A as this format, whatever --format says
    #[arg(long, value_name = "FORMAT", value_parser = input::one_of(Format::ALL, Format::name))]
    #[arg(hide_possible_values = true)]
    format_a: Option<Format>,
    /// Read B as this format, whatever --format says
    #[arg(long, value_name = "FORMAT", value_parser = input::one_of(Format::ALL, Format::name))]
    #[arg(hide_possible_values = true)]
    format_b: Option<Format>,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

fn metric_parser() -> impl TypedValueParser<Value = Metric> {
    PossibleValuesParser::new(["l2", "cosine", "abs"]).map(|name| match &*name {
        "l2" => Metric::RelativeL2,
        "cosine" => Metric::Cosine,
        _ => Metric::MaxAbsolute,
    })
}

pub fn run(args: &Args) -> Result<Answer> {
    input::check_stdin_once(&[&args.a, &args.b])?;
    let a = args.input.open_as(&args.a, args.format_a.or(args.input.format))?;
    let b = args.input.open_as(&args.b, args.format_b.or(args.input.format))?;
    let options = Options::new()
        .filter(args.filter.filter())
        .tolerance(args.atol, args.rtol)
        .graph((args.graph || args.no_graph).then_some(args.graph))
        .sort(args.sort);

    let mut out = terminal::stdout_until_closed();
    if args.json {
        let mut object = json::Object::new(out);
        object.list("tensors")?;
        let report = compare([&a, &b], &options, |finding| object.item(finding))?;
        object.fields(&report)?;
        object.field("equal", report.verdict == Verdict::Equal)?;
        return Ok(object.finish().map(|()| answer(&report))?);
    }
    let mut table = Table::new(["", "", ""].map(Column::left));
    let report = compare([&a, &b], &options, |finding| match finding.status {
        Status::Same => Ok(()),
        _ => table.row(&mut out, words::cells(&finding)),
    })?;
    table.flush(&mut out)?;
    words::conclude(&report, &mut out)?;
    Ok(out.flush().map(|()| answer(&report))?)
}

fn answer(report: &Report) -> Answer {
    match report.verdict {
        Verdict::Equal => Answer::Fine,
        Verdict::Different => Answer::No,
        Verdict::Incomplete => Answer::Unknown,
    }
}

/// Passes each finding to `print`, and says on standard error what had no answer.
fn compare(
    models: [&Model; 2],
    options: &Options,
    mut print: impl FnMut(Finding<'_>) -> io::Result<()>,
) -> Result<Report> {
    let mut unreadable = caveats::ReadErrors::new();
    let mut undecided = MessageGroup::new(terminal::error, "tensors are undecided");
    let mut report = diff::compare(models, options, &Bar::new(), |mut finding| {
        finding.error.iter_mut().for_each(advise);
        finding.error.iter().for_each(|cause| match finding.status {
            Status::Undecided => undecided.push(&cause.text),
            _ => unreadable.push(&cause.error),
        });
        print(finding).map_err(Error::Write)
    })?;
    caveats::missing(report.missing.iter().flat_map(|it| &it.error).map(|cause| &cause.text));
    unreadable.finish();
    undecided.finish();
    if let Graphs::NotCompared { reason } = &mut report.graph {
        advise(reason);
        let message = format!("cannot compare the graphs: {}", reason.text);
        match (report.graph_counts, reason.error.kind()) {
            (true, _) => terminal::error(message + "; --no-graph compares only the tensors"),
            (false, ErrorKind::Mismatch) => {}
            // Silence would suggest that they are the same.
            (false, _) => terminal::note(message),
        }
    }
    Ok(report)
}
