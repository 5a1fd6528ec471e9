//! `tensorwire ls`.

use std::io::{self, Write};
use std::path::PathBuf;

use console::style;
use tensorwire::jobs::describe::{Listing, Row, Stats, Totals};
use tensorwire::jobs::values::Number;
use tensorwire::{Format, Selection};

use crate::Answer;
use crate::error::{Error, Result, advise};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP};
use crate::ui::progress::Bar;
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count, Name, Plural, Size};
use crate::ui::{caveats, json, terminal};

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
    let mut errors = caveats::ReadErrors::new();
    let list = |print: &mut Print<'_>| {
        let listing = Listing { digest: args.digest, stats: args.stats };
        listing.run(&model, items.clone(), &Bar::new(), |mut row| {
            row.error.iter().for_each(|cause| errors.push(&cause.error));
            row.error.iter_mut().for_each(advise);
            print(row).map_err(Error::Write)
        })
    };
    let printed = match args.json {
        true => print_json(model.format(), list),
        false => print_table(args, model.format(), items.clone(), list),
    };
    match errors.finish() {
        false => printed.map(|()| Answer::Fine),
        true if printed.as_ref().is_err_and(Error::is_closed_pipe) => Ok(Answer::Unknown),
        true => printed.map(|()| Answer::Unknown),
    }
}

type Print<'a> = dyn FnMut(Row<'_>) -> io::Result<()> + 'a;

fn print_json(format: Format, list: impl FnOnce(&mut Print<'_>) -> Result<()>) -> Result<()> {
    let mut object = json::Object::new(terminal::stdout());
    object.list("tensors")?;
    list(&mut |row| object.item(row))?;
    object.field("format", format)?;
    Ok(object.finish()?)
}

/// The title and the cells of a column that is left out if no tensor has a cell in it.
type Remark = (&'static str, fn(&Selection<'_>) -> Option<String>);

const REMARKS: [Remark; 4] = [
    ("human name", |item| item.human_name().map(dim)),
    ("scope", |item| Some(item.scope()).filter(|scope| !scope.is_empty()).map(dim)),
    ("inferred for", |item| item.weight()?.is_name_inferred().then(|| dim(item.entry().name()))),
    ("note", |item| Some(style(item.weight()?.note()?).yellow().to_string())),
];

const STATS_TITLES: [&str; 7] = ["min", "max", "mean", "std dev", "zeros", "NaN", "inf"];

fn print_table<'m>(
    args: &Args,
    format: Format,
    items: impl Iterator<Item = Selection<'m>> + Clone,
    list: impl FnOnce(&mut Print<'_>) -> Result<()>,
) -> Result<()> {
    let is_used = |(_, cell): &&Remark| items.clone().any(|item| cell(&item).is_some());
    let remarks = Vec::from_iter(REMARKS.iter().filter(is_used));
    let has_schemes = items.clone().any(|item| scheme(&item).is_some());
    let mut columns = Vec::from(["name", "dtype", "shape"].map(Column::left));
    columns.extend([Column::right("size"), Column::left("zero-copy")]);
    columns.extend(has_schemes.then(|| Column::left("quantization")));
    columns.extend(args.stats.then(|| STATS_TITLES.map(Column::right)).into_iter().flatten());
    columns.extend(args.digest.then(|| Column::left("sha256")));
    columns.extend(remarks.iter().map(|(title, _)| Column::left(title)));

    let (mut out, mut table) = (terminal::stdout(), Table::new(columns));
    let (mut totals, mut borrowed) = (Totals::default(), 0_u64);
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    list(&mut |row| {
        let item = &row.tensor;
        totals.add(item);
        borrowed = borrowed.saturating_add(if row.zero_copy { row.bytes } else { 0 });
        let mut cells = vec![
            Name(item.name()).to_string(),
            style(item.dtype()).cyan().to_string(),
            format!("{:?}", item.shape()),
            Size(row.bytes).to_string(),
            zero_copy(&row),
        ];
        cells.extend(has_schemes.then(|| scheme(item).unwrap_or_default()));
        let stats = row.stats.map(|stats| stats.map(stats_cells).unwrap_or_default());
        cells.extend(stats.into_iter().flatten().chain(row.sha256).map(or_dash));
        cells.extend(remarks.iter().map(|(_, cell)| cell(item).unwrap_or_default()));
        table.row(&mut out, cells)
    })?;
    table.flush(&mut out)?;

    let Totals { tensors, elements, bytes, .. } = totals;
    let gap = if tensors == 0 { "" } else { "\n" };
    let (tensors, elements) = (Plural(tensors, "tensor"), Plural(elements, "element"));
    let (size, share) = (Size(bytes), text::share(borrowed, bytes));
    writeln!(out, "{gap}{format}: {tensors}, {elements}, {size}, {share} of it zero-copy")?;
    Ok(out.flush()?)
}

/// `yes`, or what is in the way.
fn zero_copy(row: &Row<'_>) -> String {
    let why = match (row.storage, row.tensor.weight()) {
        (None, _) => return style("error").red().bold().to_string(),
        _ if row.zero_copy => return style("yes").green().to_string(),
        (_, Some(weight)) if weight.quantization().is_some() => "quantized",
        (_, Some(weight)) if weight.is_joined() => "joined",
        (_, Some(weight)) if weight.permutation().is_some() => "transposed",
        (Some(storage), _) => storage.name(),
    };
    let gaps = row.coverage.map(|it| format!(", {} stored", text::share(it, row.tensor.len())));
    style(format_args!("no: {why}{}", gaps.unwrap_or_default())).yellow().to_string()
}

/// Such as `4 bits, blocks of 32`.
fn scheme(item: &Selection<'_>) -> Option<String> {
    let quantization = item.weight()?.quantization()?;
    let bits = quantization.bits();
    Some(match (quantization.block_size(), quantization.axis()) {
        (Some(size), _) => format!("{bits} bits, blocks of {size}"),
        (None, Some(_)) => format!("{bits} bits, per axis"),
        (None, None) => format!("{bits} bits, per tensor"),
    })
}

fn stats_cells(stats: Stats) -> [Option<String>; 7] {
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

fn dim(text: &str) -> String {
    style(Name(text)).dim().to_string()
}
