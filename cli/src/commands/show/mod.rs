//! `tensorwire show`.

mod array;
mod cells;
mod find;
mod histogram;
mod slice;

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use console::{Term, style};
use tensorwire::jobs::values;
use tensorwire::{Pass, Selection, Storage};

use self::array::Outline;
use self::slice::Slice;
use crate::Answer;
use crate::error::{Result, bail};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP};
use crate::ui::{caveats, terminal, text};

const NUMPY_WIDTH: usize = 75;

/// Print a tensor's values and their histogram
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire show training/ dense/kernel
  tensorwire show model.onnx embeddings --slice 0:2,:
  tensorwire show saved_model/ Const --scope '*serve*' --slice ...,-1")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
    /// The tensor's name or human name; not needed if there is only one tensor
    name: Option<String>,
    /// The part to show, indexed as in NumPy
    #[arg(long, short, allow_hyphen_values = true)]
    slice: Option<Slice>,
    /// Which of several tensors with this name to show, from 0
    #[arg(long, value_name = "N")]
    nth: Option<usize>,
    /// Leave out the middle of a selection with more elements than this
    #[arg(long, value_name = "N", default_value_t = 1000)]
    threshold: u64,
    /// Print only the values
    #[arg(long)]
    no_histogram: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

pub fn run(args: &Args) -> Result<Answer> {
    let model = args.input.open(&args.path)?;
    caveats::completeness(&model);
    let items = args.filter.filter().select(&model)?;
    let item = &find::find(&model, items, args.name.as_deref(), args.nth)?;
    model.check_work([item], Pass::Stored)?;
    let layout = item.layout()?;
    let sliced = args.slice.clone().unwrap_or_default().apply(item.shape())?;
    let spans: Vec<_> = sliced.grid.axes.iter().map(|axis| axis.span()).collect();
    layout.coverage().map_or(Ok(()), |stored| check_stored(item, stored, &spans))?;
    let part;
    let (stream, sliced) = if has_direct_access(layout.storage()) && sliced.grid.count() > 0 {
        part = item.slice(spans)?;
        (part.stream()?, sliced.within(part.shape()))
    } else {
        // A slice may pass over a bad value, and a damaged tensor must not look sound.
        item.verify()?;
        (item.stream()?, sliced)
    };
    let (shape, len) = (sliced.shape(), sliced.grid.count());

    let mut out = terminal::stdout();
    let title = style(item).bold();
    let mut heading = format!("{title}: {} {:?}", style(item.dtype()).cyan(), item.shape());
    if args.slice.is_some() {
        heading += &format!(", sliced to {shape:?}");
    }
    if len == 0 {
        writeln!(out, "{heading}\n[]")?;
    } else {
        let outline = Outline::new(&shape, args.threshold);
        let shown = values::pick(&stream, outline.len(), |n| sliced.position(&outline.index(n)))?;
        let width = Term::stdout().size_checked().map_or(NUMPY_WIDTH, |(_, width)| width.into());
        writeln!(out, "{heading}")?;
        outline.print(&mut out, &cells::cells(&shown, item.dtype()), width)?;
    }
    if len > 1 && !args.no_histogram {
        writeln!(out)?;
        histogram::print(&stream, &sliced.grid, &mut out)?;
    }
    out.flush()?;
    Ok(Answer::Fine)
}

/// Whether a part can be read by itself, so that only a checksum needs the rest.
fn has_direct_access(storage: Storage) -> bool {
    matches!(storage, Storage::Contiguous | Storage::BigEndian | Storage::Partitioned)
}

/// Refuses a box of a partitioned variable that is not all stored, and says which are.
fn check_stored(item: &Selection<'_>, stored: u64, wanted: &[Range<u64>]) -> Result<()> {
    let shared = |a: &[Range<u64>], b: &[Range<u64>]| {
        let lens =
            a.iter().zip(b).map(|(a, b)| a.end.min(b.end).saturating_sub(a.start.max(b.start)));
        lens.fold(1, u64::saturating_mul)
    };
    // Slices never overlap. If some are not listed, reading will tell.
    let parts = values::stored_parts(item)?;
    if parts.iter().map(|part| shared(part, part)).sum::<u64>() < stored
        || parts.iter().map(|part| shared(part, wanted)).sum::<u64>() == shared(wanted, wanted)
    {
        return Ok(());
    }
    let range = |it: &Range<u64>| format!("{}:{}", it.start, it.end);
    let slices = parts.iter().take(3).map(|part| text::joined(part.iter().map(range), ","));
    let lead = if parts.is_empty() { "" } else { "; try --slice " };
    let slices = text::joined(slices, " or --slice ");
    bail!("{item}: {}{lead}{slices}", text::coverage(stored, item.shape()))
}
