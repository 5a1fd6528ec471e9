//! `tensorwire info`.

mod call;
mod onnx;
mod records;
mod tf;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::style;
use tensorwire::jobs::Contents;
use tensorwire::jobs::describe::{Description, Info, Sizes, Totals};
use tensorwire::without_secrets;

use crate::Answer;
use crate::error::{Result, WithAdvice};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP};
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count, Name, Plural, Size};
use crate::ui::{caveats, json, terminal};

/// Describe a model: producer, sizes, signatures, inputs, outputs and ops; or the features of records
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire info saved_model/
  tensorwire info model.onnx --json
  tensorwire info train.tfrecord.gz")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let model = match args.input.open_or_stream(&args.path, u64::MAX)? {
        Contents::Model(model) => *model,
        Contents::Records(stream) => return records::run(args, *stream),
    };
    caveats::completeness(&model);
    let mut errors = caveats::ReadErrors::new();
    let info = Info::new(&model, args.filter.filter().select(&model)?, |e| errors.push(e))?;
    let failures =
        [("ops", info.ops.as_ref().err()), ("unused bytes", info.unused_bytes.as_ref().err())];
    for (what, error) in failures {
        error
            .inspect(|e| terminal::note(format_args!("{what} are not counted: {}", WithAdvice(e))));
    }
    let mut out = terminal::stdout();
    if args.json {
        let mut object = json::Object::new(out);
        object.fields(info).and_then(|()| object.finish())?;
    } else {
        print(&info, &args.path, &mut out).and_then(|()| out.flush())?;
    }
    Ok(if errors.finish() { Answer::Unknown } else { Answer::Fine })
}

fn print(info: &Info, given: &Path, out: &mut impl Write) -> io::Result<()> {
    let Description { onnx, meta_graphs, envelope, .. } = &info.description;
    let mut facts = vec![("format", info.format.to_string())];
    let found = info.file.iter().filter(|&file| *file != without_secrets(given));
    facts.extend(found.map(|file| ("found", file.to_string_lossy().into())));
    facts.extend((info.files > 1).then(|| ("files", Count(info.files as u64).to_string())));
    if let Ok(bytes @ 1..) = info.unused_bytes {
        facts.push(("unused", format!("{} that nothing refers to", Plural(bytes, "byte"))));
    }
    facts.extend(onnx.iter().flat_map(onnx::facts).chain(envelope.iter().flat_map(call::facts)));
    print_facts(out, facts)?;
    print_sizes(&info.sizes, out)?;
    onnx.iter().try_for_each(|onnx| onnx::print_interface(onnx, out))?;
    meta_graphs.iter().try_for_each(|graph| tf::print(graph, out))?;
    info.ops.iter().flatten().filter(|ops| !ops.is_empty()).try_for_each(|ops| print_ops(ops, out))
}

/// A label and its value.
type Fact = (&'static str, String);

/// Leaves out those whose value is blank.
fn print_facts(out: &mut impl Write, facts: impl IntoIterator<Item = Fact>) -> io::Result<()> {
    let facts = facts.into_iter().filter(|(_, value)| !value.trim().is_empty());
    let rows = facts.map(|(label, value)| [bold(label), Name(value.trim()).to_string()]);
    Table::new(["", ""].map(Column::left)).print(out, rows)
}

fn print_sizes(sizes: &Sizes, out: &mut impl Write) -> io::Result<()> {
    let dtypes = sizes.dtypes.iter().map(|(dtype, &sum)| (style(dtype).cyan().to_string(), sum));
    let mut sums = Vec::from_iter(dtypes);
    sums.sort_by_key(|(_, sum)| Reverse(sum.bytes));
    sums.push((bold("total"), sizes.total));
    sums.push(("  optimizer state".into(), sizes.optimizer));
    sums.push(("  zero-copy".into(), sizes.zero_copy));
    sums.push(("  zero-copy and aligned".into(), sizes.aligned));
    let partial =
        format!("  stored in part ({})", text::share(sizes.coverage, sizes.partial.elements));
    let rare =
        [(partial, sizes.partial), (style("  unreadable").red().to_string(), sizes.unreadable)];
    sums.extend(rare.into_iter().filter(|(_, sum)| sum.tensors > 0));

    let row = |(label, Totals { tensors, elements, bytes, .. })| {
        let [tensors, elements] = [tensors, elements].map(|count| Count(count).to_string());
        [label, tensors, elements, Size(bytes).to_string(), text::share(bytes, sizes.total.bytes)]
    };
    let numbers = ["tensors", "parameters", "size", "share"].map(Column::right);
    writeln!(out)?;
    Table::new([Column::left("dtype")].into_iter().chain(numbers))
        .print(out, sums.into_iter().map(row))
}

/// The most frequent first.
fn print_ops(ops: &BTreeMap<String, u64>, out: &mut impl Write) -> io::Result<()> {
    let mut counts = Vec::from_iter(ops.iter().map(|(op, &count)| (Name(op).to_string(), count)));
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.push((bold("total"), ops.values().sum()));
    let rows = counts.into_iter().map(|(op, count)| [op, Count(count).to_string()]);
    writeln!(out)?;
    Table::new([Column::left("op"), Column::right("nodes")]).print(out, rows)
}

fn bold(text: impl Display) -> String {
    style(text).bold().to_string()
}
