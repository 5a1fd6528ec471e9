//! A TFRecord file, from one pass over it.

use std::io::{self, Write};

use console::style;
use tensorwire::Format;
use tensorwire::jobs::RecordPass;
use tensorwire::jobs::describe::{Feature, Lengths, Survey};

use super::{Args, print_facts};
use crate::error::{Result, WithAdvice};
use crate::ui::progress::Bar;
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count, Name, Plural, Size};
use crate::ui::{json, terminal};
use crate::{Answer, input};

pub fn run(args: &Args, stream: RecordPass) -> Result<Answer> {
    let survey = Survey::new(stream, &args.filter.filter(), &Bar::new())?;
    input::note_unclosed(&args.path, survey.records.is_unclosed);
    let mut out = terminal::stdout();
    if args.json {
        let mut object = json::Object::new(out);
        object.field("format", Format::TfRecord)?;
        object.field("files", 1)?;
        object.fields(&survey).and_then(|()| object.finish())?;
    } else {
        print(&survey, &mut out).and_then(|()| out.flush())?;
    }
    let Some(error) = survey.first_error.as_ref().map(WithAdvice) else { return Ok(Answer::Fine) };
    match survey.unreadable_records - 1 {
        0 => terminal::error(error),
        more => terminal::error(format_args!("{error}; likewise {}", Plural(more, "more record"))),
    }
    Ok(Answer::Unknown)
}

fn print(Survey { records, features, .. }: &Survey, out: &mut impl Write) -> io::Result<()> {
    let facts = [
        ("format", Format::TfRecord.to_string()),
        ("kind", records.kind.map_or("", |kind| kind.name()).into()),
        ("records", format!("{} ({})", Count(records.count), Size(records.bytes))),
    ];
    print_facts(out, facts)?;
    if !features.is_empty() {
        writeln!(out)?;
    }
    let has_steps = features.iter().any(|feature| feature.steps.is_some());
    let numbers = ["records", "present", "length", "mean", if has_steps { "steps" } else { "" }];
    let columns = ["feature", "dtype"].map(Column::left).into_iter();
    let row = |feature: &Feature| {
        [
            Name(&feature.name).to_string(),
            style(feature.dtype).cyan().to_string(),
            Count(feature.records).to_string(),
            text::share(feature.records, records.count),
            span(feature.lengths),
            format!("{:.1}", feature.lengths.total as f64 / feature.lengths.count.max(1) as f64),
            feature.steps.map(span).unwrap_or_default(),
        ]
    };
    Table::new(columns.chain(numbers.map(Column::right))).print(out, features.iter().map(row))
}

fn span(Lengths { min, max, .. }: Lengths) -> String {
    if min == max { Count(min).to_string() } else { format!("{} to {}", Count(min), Count(max)) }
}
