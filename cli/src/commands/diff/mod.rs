//! `tensorwire diff`.

mod compare;
mod finding;
mod fingerprint;
mod pair;
mod rearrange;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use console::style;
use tensorwire::{Format, Limit, Model, Pass};
use tensorwire_tools::{Item, check_work, pass};

use self::compare::{Tolerance, compare};
use self::finding::{Finding, Status};
use self::fingerprint::{Fingerprint, fingerprint};
use self::rearrange::{Rearranged, Search};
use crate::Answer;
use crate::error::{Error, Result, bail};
use crate::filter::FilterFlags;
use crate::input::{self, ModelFlags, PATH_HELP, Reads};
use crate::ui::table::{Column, Table};
use crate::ui::terminal::{self, IgnoreClosedPipe, Repeated};
use crate::ui::text::{self, Count};
use crate::ui::{json, progress::Bar};

/// Compare the tensors of two models, in any formats
#[derive(clap::Args)]
#[command(after_help = "\
Tensors pair by name. Those left over pair by content, also with their axes permuted.

Examples:
  tensorwire diff training/ckpt-8 training/ckpt-9 --drop-optimizer
  tensorwire diff saved_model/ model.onnx
  tensorwire diff model.onnx model_fp16.onnx --rtol 1e-3 --atol 1e-7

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

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a finite number, 0 or more")
}

pub fn run(args: &Args) -> Result<Answer> {
    if input::is_stdin(&args.a) && input::is_stdin(&args.b) {
        bail!("only one of the two models can come from standard input");
    }
    let a = args.input.open_as(&args.a, args.format_a.or(args.input.format), Reads::Through)?;
    let b = args.input.open_as(&args.b, args.format_b.or(args.input.format), Reads::Through)?;
    let differ = Differ::new(args, &a, &b)?;

    let mut out = IgnoreClosedPipe(Some(terminal::stdout()));
    if args.json {
        let mut object = json::Object::new(out);
        object.field("format_a", a.format().name())?;
        object.field("format_b", b.format().name())?;
        object.list("tensors")?;
        let summary = differ.run(|finding| object.item(finding.record()))?;
        object.field("summary", BTreeMap::from_iter(summary.counts()))?;
        object.field("equal", summary.answer() == Answer::Fine)?;
        object.finish()?;
        return Ok(summary.answer());
    }
    let mut table = Table::new(["", "", ""].map(Column::left));
    let summary = differ.run(|finding| match finding.status {
        Status::Same => Ok(()),
        _ => table.row(&mut out, finding.cells()),
    })?;
    table.flush(&mut out)?;
    summary.print(&mut out)?;
    out.flush()?;
    Ok(summary.answer())
}

struct Differ<'m> {
    a: Vec<Item<'m>>,
    b: Vec<Item<'m>>,
    search: Search,
    across_formats: bool,
}

type Report<'r, 'm> = dyn FnMut(Finding<'m>) -> Result<()> + 'r;

impl<'m> Differ<'m> {
    fn new(args: &Args, a: &'m Model, b: &'m Model) -> Result<Self> {
        // Filters that leave nothing are a mistake only if they do so on both sides.
        if args.filter.filter().apply(a).chain(args.filter.filter().apply(b)).next().is_none() {
            drop((args.filter.filter().select(a)?, args.filter.filter().select(b)?));
        }
        check_work(a, args.filter.filter().apply(a), Pass::Expanded)?;
        check_work(b, args.filter.filter().apply(b), Pass::Expanded)?;
        let tolerance = Tolerance { absolute: args.atol, relative: args.rtol };
        Ok(Self {
            a: args.filter.filter().apply(a).collect(),
            b: args.filter.filter().apply(b).collect(),
            search: Search { tolerance, expansion: args.input.limits().get(Limit::Expansion) },
            across_formats: a.format() != b.format(),
        })
    }

    fn run(mut self, mut emit: impl FnMut(&Finding<'m>) -> io::Result<()>) -> Result<Summary> {
        let named = pair::by_name(std::mem::take(&mut self.a), std::mem::take(&mut self.b));
        let mut summary = Summary::default();
        let mut errors = Repeated::new(terminal::error, "tensors cannot be read");
        let report: &mut Report<'_, 'm> = &mut |finding| {
            summary.counts[finding.status as usize] += 1;
            summary.differs |= self.is_difference(&finding);
            finding.error.iter().for_each(|error| errors.push(error));
            Ok(emit(&finding)?)
        };

        let bytes = |(a, _)| Item::bytes(a);
        let work = |(a, b)| {
            self.compare_namesakes(a, b).unwrap_or_else(|error| unreadable(Some(a), Some(b), error))
        };
        pass::run(
            &Bar::default(),
            "comparing",
            named.pairs.iter().copied(),
            bytes,
            work,
            |_, found| report(found),
        )?;

        let a = fingerprints(&named.only_a, |a, error| report(unreadable(Some(a), None, error)))?;
        let b = fingerprints(&named.only_b, |b, error| report(unreadable(None, Some(b), error)))?;
        let rest = pair::by_content(a, b, self.search);
        rest.pairs.into_iter().try_for_each(|(a, b, how)| report(agreeing(a, b, how)))?;
        let removed = rest.only_a.into_iter().map(|a| Finding::new(Status::Removed, Some(a), None));
        let added = rest.only_b.into_iter().map(|b| Finding::new(Status::Added, None, Some(b)));
        removed.chain(added).try_for_each(report)?;
        errors.finish();
        Ok(summary)
    }

    fn compare_namesakes(&self, a: Item<'m>, b: Item<'m>) -> tensorwire::Result<Finding<'m>> {
        let (left, right) = (a.entry().tensor()?, b.entry().tensor()?);
        let mut finding = Finding::new(Status::Reshaped, Some(a), Some(b));
        if left.shape() == right.shape() {
            let distance = compare(&left, &right, self.search.tolerance, |_| false)?;
            if distance.differing == 0 {
                return Ok(agreeing(a, b, Rearranged { axes: None, distance }));
            }
            (finding.status, finding.distance) = (Status::Changed, Some(distance));
            // Only an exporter transposes a square matrix and keeps its name.
            if !self.across_formats {
                return Ok(finding);
            }
        } else {
            a.verify().and(b.verify())?;
        }
        // Both are sound by now. If a limit stops the search, the finding is still true.
        let how = self.search.find(&left, &right).unwrap_or(None);
        Ok(how.map_or(finding, |how| agreeing(a, b, how)))
    }

    fn is_difference(&self, finding: &Finding<'_>) -> bool {
        let Some((a, b)) = finding.a.zip(finding.b) else { return true };
        let dtype_is_fine = a.dtype() == b.dtype() || !self.search.tolerance.is_exact();
        // An exporter chooses its own names and layouts.
        let is_exported = self.across_formats && a.name() != b.name();
        let is_in_place = matches!(finding.status, Status::Same | Status::Retyped);
        !(dtype_is_fine && (is_in_place || is_exported))
    }
}

fn fingerprints<'m>(
    entries: &[Item<'m>],
    mut fail: impl FnMut(Item<'m>, tensorwire::Error) -> Result<()>,
) -> Result<Vec<(Item<'m>, Fingerprint)>> {
    let mut found = Vec::new();
    let work = |entry: Item<'_>| fingerprint(&entry.entry().tensor()?);
    pass::run(
        &Bar::default(),
        "pairing",
        entries.iter().copied(),
        Item::bytes,
        work,
        |entry, result| {
            result.map(|keys| found.push((entry, keys))).or_else(|error| fail(entry, error))
        },
    )?;
    Ok(found)
}

/// The finding for two tensors whose values agree.
fn agreeing<'m>(a: Item<'m>, b: Item<'m>, how: Rearranged) -> Finding<'m> {
    let status = match how.axes {
        Some(_) => Status::Transposed,
        None if a.shape() != b.shape() => Status::Reshaped,
        None if a.name() != b.name() => Status::Renamed,
        None if a.dtype() != b.dtype() => Status::Retyped,
        None => Status::Same,
    };
    Finding {
        axes: how.axes,
        distance: Some(how.distance),
        ..Finding::new(status, Some(a), Some(b))
    }
}

fn unreadable<'m>(
    a: Option<Item<'m>>,
    b: Option<Item<'m>>,
    error: tensorwire::Error,
) -> Finding<'m> {
    let error = Some(text::message(Error::from(error)));
    Finding { error, ..Finding::new(Status::Unreadable, a, b) }
}

#[derive(Default)]
struct Summary {
    /// In the order of [`Status::ALL`].
    counts: [u64; Status::ALL.len()],
    differs: bool,
}

impl Summary {
    fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Status::ALL.map(Status::name).into_iter().zip(self.counts)
    }

    fn answer(&self) -> Answer {
        match self.counts[Status::Unreadable as usize] {
            0 if self.differs => Answer::No,
            0 => Answer::Fine,
            _ => Answer::Unknown,
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let verdict = match self.answer() {
            Answer::Fine => style("equal").green(),
            Answer::No => style("different").red(),
            Answer::Unknown => style("incomplete").yellow(),
        };
        let others = self.counts().skip(1).filter(|&(_, count)| count > 0);
        let others: String =
            others.map(|(name, count)| format!(", {} {name}", Count(count))).collect();
        let gap = if others.is_empty() { "" } else { "\n" };
        let same = Count(self.counts[Status::Same as usize]);
        writeln!(out, "{gap}{}: {same} same{others}", verdict.bold())
    }
}
