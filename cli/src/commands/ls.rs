//! `tensorwire ls`.

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};

use console::style;
use serde::Serialize;
use tensorwire::jobs::measure::{self, Number, Stats};
use tensorwire::jobs::{Totals, describe, pass};
use tensorwire::{Format, Layout, Pass, Selection};

use crate::Answer;
use crate::error::{Advised, Error, Result};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP};
use crate::ui::progress::Bar;
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count, Name, Plural, Size};
use crate::ui::unreadable::Unreadable;
use crate::ui::{caveats, json, terminal, weight};

/// List every tensor
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire ls training/ckpt-9
  tensorwire ls model.onnx --stats --include '*bias*'
  tensorwire ls model_quantized.onnx --weights
  tensorwire ls saved_model/ --json --digest")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Add the SHA-256 of each tensor's values, which is the same in every format
    #[arg(long)]
    digest: bool,
    /// Add minimum, maximum, mean, standard deviation, and counts of zeros, NaN and infinity
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let model = args.input.open(&args.path)?;
    caveats::completeness(&model);
    let items = args.filter.filter().select(&model)?;
    if args.digest || args.stats {
        pass::begin(
            &model,
            items.clone(),
            if args.digest { Pass::Expanded } else { Pass::Stored },
        )?;
    }
    let print = if args.json { print_json } else { print_table };
    let mut errors = Unreadable::new();
    let printed = print(args, model.format(), items, &mut errors);
    match errors.finish() {
        false => printed.map(|()| Answer::Fine),
        true if printed.as_ref().is_err_and(Error::is_closed_pipe) => Ok(Answer::Unknown),
        true => printed.map(|()| Answer::Unknown),
    }
}

struct Measured<'m> {
    layout: Layout<'m>,
    sha256: Option<String>,
    stats: Option<Stats>,
}

fn measure<'m>(args: &Args, item: &Selection<'m>) -> tensorwire::Result<Measured<'m>> {
    let layout = item.layout()?;
    let stats = args.stats.then(|| measure::stats(item)).transpose()?;
    let sha256 = if args.digest { measure::sha256(item)? } else { None };
    Ok(Measured { layout, sha256, stats })
}

/// Measures each item and hands it to `emit`, in order.
fn list<'m>(
    args: &Args,
    mut items: impl Iterator<Item = Selection<'m>> + Clone,
    errors: &mut Unreadable,
    mut emit: impl FnMut(
        &Selection<'m>,
        Result<&Measured<'m>, &tensorwire::Error>,
    ) -> std::io::Result<()>,
) -> Result<()> {
    let work = |item: &Selection<'m>| measure(args, item);
    let mut emit = |item, measured: tensorwire::Result<Measured<'m>>| {
        Ok(emit(&item, measured.as_ref().inspect_err(|error| errors.push(error)))?)
    };
    match args.digest || args.stats {
        true => pass::run(&Bar::default(), "reading", items, Selection::bytes, work, emit),
        false => items.try_for_each(|item| emit(item.clone(), work(&item))),
    }
}

#[derive(Serialize)]
struct TensorJson<'a> {
    #[serde(flatten)]
    tensor: &'a Selection<'a>,
    human_name: Option<&'a str>,
    bytes: u64,
    storage: Option<&'static str>,
    zero_copy: bool,
    stored_bytes: Option<u64>,
    coverage: Option<u64>,
    file: Option<Cow<'a, str>>,
    offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: Option<describe::Origin<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Option<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stats: Option<Option<&'a Stats>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

fn print_json<'m>(
    args: &Args,
    format: Format,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    errors: &mut Unreadable,
) -> Result<()> {
    let mut object = json::Object::new(terminal::stdout());
    object.field("format", format.name())?;
    object.list("tensors")?;
    list(args, items, errors, |item, result| {
        let measured = result.ok();
        let layout = measured.map(|measured| &measured.layout);
        object.item(TensorJson {
            tensor: item,
            human_name: item.human_name(),
            bytes: item.bytes(),
            storage: layout.map(|layout| layout.storage().name()),
            zero_copy: item.is_as_stored()
                && layout.is_some_and(|layout| layout.storage().is_zero_copy()),
            stored_bytes: layout.map(|layout| layout.stored_bytes()),
            coverage: layout.and_then(|layout| layout.coverage()),
            file: layout.and_then(|layout| layout.file()).map(Path::to_string_lossy),
            offset: layout.map(|layout| layout.offset()),
            weight: item.weight().map(describe::Origin::new),
            sha256: args.digest.then(|| measured?.sha256.as_deref()),
            stats: args.stats.then(|| measured?.stats.as_ref()),
            error: result.err().map(Advised).map(text::message),
        })
    })?;
    Ok(object.finish()?)
}

const STATS_TITLES: [&str; 7] = ["min", "max", "mean", "std dev", "zeros", "NaN", "inf"];

fn print_table<'m>(
    args: &Args,
    format: Format,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    errors: &mut Unreadable,
) -> Result<()> {
    let has_human_names = items.clone().any(|item| item.human_name().is_some());
    let has_scopes = items.clone().any(|item| !item.scope().is_empty());
    let weights = items.clone().filter_map(|item| item.weight());
    let has_schemes = weights.clone().any(|weight| weight.quantization().is_some());
    let has_inferred_names = weights.clone().any(|weight| weight.is_name_inferred());
    let has_notes = weights.clone().any(|weight| weight.note().is_some());
    let mut columns = Vec::from(["name", "dtype", "shape"].map(Column::left));
    columns.extend([Column::right("size"), Column::left("zero-copy")]);
    columns.extend(has_schemes.then(|| Column::left("quantization")));
    columns.extend(args.stats.then(|| STATS_TITLES.map(Column::right)).into_iter().flatten());
    columns.extend(args.digest.then(|| Column::left("sha256")));
    columns.extend(has_human_names.then(|| Column::left("human name")));
    columns.extend(has_scopes.then(|| Column::left("scope")));
    columns.extend(has_inferred_names.then(|| Column::left("inferred for")));
    columns.extend(has_notes.then(|| Column::left("note")));

    let (mut out, mut table) = (terminal::stdout(), Table::new(columns));
    let mut totals = Totals::default();
    let mut zero_copy = Totals::default();
    list(args, items, errors, |item, result| {
        let measured = result.ok();
        let obstacle = measured.map(|Measured { layout, .. }| {
            let storage = Some(layout.storage()).filter(|storage| !storage.is_zero_copy());
            item.weight().and_then(weight::obstacle).or(storage.map(|storage| storage.name()))
        });
        totals.add(item);
        if obstacle == Some(None) {
            zero_copy.add(item);
        }
        let mut cells = vec![
            Name(item.name()).to_string(),
            style(item.dtype()).cyan().to_string(),
            format!("{:?}", item.shape()),
            Size(item.bytes()).to_string(),
            match obstacle {
                Some(None) => style("yes").green().to_string(),
                Some(Some(why)) => {
                    let stored = measured.and_then(|measured| measured.layout.coverage());
                    let share = stored.map(|stored| text::share(stored, item.len()));
                    let gaps = share.map_or(String::new(), |share| format!(", {share} stored"));
                    style(format_args!("no: {why}{gaps}")).yellow().to_string()
                }
                None => style("error").red().bold().to_string(),
            },
        ];
        let scheme = item.weight().and_then(|weight| weight.quantization());
        cells.extend(has_schemes.then(|| scheme.map(weight::scheme).unwrap_or_default()));
        if args.stats {
            let stats = measured.and_then(|measured| measured.stats.as_ref());
            cells.extend(stats.map(stats_cells).unwrap_or_default().map(or_dash));
        }
        cells.extend(args.digest.then(|| or_dash(measured.and_then(|it| it.sha256.clone()))));
        cells.extend(has_human_names.then(|| remark(item.human_name().unwrap_or(""))));
        cells.extend(has_scopes.then(|| remark(item.scope())));
        let stored_name = item.weight().and_then(weight::inferred_from);
        cells.extend(has_inferred_names.then(|| remark(stored_name.unwrap_or(""))));
        let note = item.weight().and_then(|weight| weight.note());
        cells.extend(
            has_notes
                .then(|| note.map(|note| style(note).yellow().to_string()).unwrap_or_default()),
        );
        table.row(&mut out, cells)
    })?;
    table.flush(&mut out)?;

    let gap = if totals.tensors == 0 { "" } else { "\n" };
    let (tensors, elements) =
        (Plural(totals.tensors, "tensor"), Plural(totals.elements, "element"));
    let (size, share) = (Size(totals.bytes), text::share(zero_copy.bytes, totals.bytes));
    writeln!(out, "{gap}{format}: {tensors}, {elements}, {size}, {share} of it zero-copy")?;
    Ok(out.flush()?)
}

fn stats_cells(stats: &Stats) -> [Option<String>; 7] {
    let number = |number| match number {
        Number::Integer(integer) => integer.to_string(),
        Number::Float(float) => text::rounded(float),
    };
    let alarming = |count| match count {
        0 => "0".into(),
        _ => style(Count(count)).red().to_string(),
    };
    [
        stats.min.map(number),
        stats.max.map(number),
        stats.mean.map(text::rounded),
        stats.std_dev.map(text::rounded),
        Some(Count(stats.zeros).to_string()),
        Some(alarming(stats.nan)),
        Some(alarming(stats.infinite)),
    ]
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}

fn remark(text: &str) -> String {
    if text.is_empty() { String::new() } else { style(Name(text)).dim().to_string() }
}
