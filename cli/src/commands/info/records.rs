//! A TFRecord file, from one pass over it.

use std::io::Write;

use console::style;
use tensorwire::jobs::RecordPass;
use tensorwire::jobs::survey::{self, Lengths, Survey};
use tensorwire::{Format, without_secrets};

use super::{Args, Facts};
use crate::error::{Advised, Result};
use crate::ui::progress::Bar;
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count, Name, Plural, Size};
use crate::ui::{json, terminal};
use crate::{Answer, input};

pub fn run(args: &Args, stream: RecordPass) -> Result<Answer> {
    let survey = survey::survey(stream, &args.filter.filter(), &Bar::default())?;
    input::note_unclosed(&args.path, survey.totals.is_unclosed);
    let mut out = terminal::stdout();
    if args.json {
        let mut object = json::Object::new(out);
        object.field("format", Format::TfRecord.name())?;
        object.field("files", 1)?;
        object.field("records", survey.totals)?;
        object.field("unreadable_records", survey.unreadable)?;
        object.list("features")?;
        survey.features.iter().try_for_each(|feature| object.item(feature))?;
        object.finish()?;
    } else {
        print(&survey, &mut out)?;
        out.flush()?;
    }
    let Some((number, error)) = &survey.first_error else { return Ok(Answer::Fine) };
    let place = if error.record().is_some() { String::new() } else { format!("record {number}: ") };
    let more = match survey.unreadable - 1 {
        0 => String::new(),
        more => format!("; likewise {}", Plural(more, "more record")),
    };
    terminal::error(format_args!(
        "{}: {place}{}{more}",
        without_secrets(&args.path).display(),
        Advised(error)
    ));
    Ok(Answer::Unknown)
}

fn print(Survey { totals, features, .. }: &Survey, out: &mut impl Write) -> Result<()> {
    let mut facts = Facts::new(out);
    facts.add("format", Format::TfRecord.name())?;
    facts.add("kind", totals.kind.map_or("", |kind| kind.name()))?;
    facts.add("records", &format!("{} ({})", Count(totals.count), Size(totals.bytes)))?;
    facts.finish()?;
    if features.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    let has_steps = features.iter().any(|feature| feature.steps.is_some());
    let numbers = ["records", "present", "length", "mean", if has_steps { "steps" } else { "" }];
    let mut table = Table::new(
        ["feature", "dtype"].map(Column::left).into_iter().chain(numbers.map(Column::right)),
    );
    for feature in features {
        let mean = feature.lengths.total as f64 / feature.lengths.count.max(1) as f64;
        table.row(
            out,
            [
                Name(&feature.name).to_string(),
                style(feature.dtype).cyan().to_string(),
                Count(feature.records).to_string(),
                text::share(feature.records, totals.count),
                span(feature.lengths),
                format!("{mean:.1}"),
                feature.steps.map(span).unwrap_or_default(),
            ],
        )?;
    }
    Ok(table.flush(out)?)
}

fn span(Lengths { min, max, .. }: Lengths) -> String {
    if min == max { Count(min).to_string() } else { format!("{} to {}", Count(min), Count(max)) }
}
