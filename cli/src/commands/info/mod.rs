//! `tensorwire info`.

mod onnx;
mod ops;
mod records;
mod sizes;
mod tf;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use console::style;
use tensorwire::Model;
use tensorwire::jobs::{Contents, audit, describe};

use self::sizes::Sizes;
use crate::Answer;
use crate::error::{Error, Result};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP};
use crate::ui::table::{Column, Table};
use crate::ui::text::{Count, Name, Plural};
use crate::ui::unreadable::Unreadable;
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
    let mut errors = Unreadable::new();
    let sizes = Sizes::of(args.filter.filter().select(&model)?, &mut errors);
    let (onnx, meta_graphs, spec) = (model.onnx_info()?, model.meta_graphs()?, model.model_spec()?);
    let onnx = onnx.as_ref().map(|info| describe::onnx::Description::new(info, &model));
    let meta_graphs = meta_graphs.iter().map(describe::tf::MetaGraph::new);
    let spec = spec.as_ref().map(describe::tf::Spec::new);

    let (ops, unused_bytes) = (ops::count(&model), unused_bytes(&model));

    let mut out = terminal::stdout();
    if args.json {
        let mut object = json::Object::new(out);
        object.field("format", model.format().name())?;
        object.field("files", model.files().count())?;
        sizes.write(&mut object)?;
        object.field("unused_bytes", unused_bytes)?;
        object.field("ops", ops)?;
        object.field("onnx", onnx)?;
        object.field("model_spec", spec)?;
        object.list("meta_graphs")?;
        meta_graphs.into_iter().try_for_each(|graph| object.item(graph))?;
        object.finish()?;
    } else {
        let mut facts = Facts::new(&mut out);
        facts.add("format", model.format().name())?;
        if let several @ 2.. = model.files().count() {
            facts.add("files", &Count(several as u64).to_string())?;
        }
        if let Some(bytes @ 1..) = unused_bytes {
            facts.add("unused", &format!("{} that nothing refers to", Plural(bytes, "byte")))?;
        }
        onnx.iter().try_for_each(|onnx| onnx::tell(onnx, &mut facts))?;
        spec.iter().try_for_each(|spec| tf::tell(spec, &mut facts))?;
        facts.finish()?;
        sizes.print(&mut out)?;
        onnx.iter().try_for_each(|onnx| onnx::print_interface(onnx, &mut out))?;
        meta_graphs.into_iter().try_for_each(|graph| tf::print(&graph, &mut out))?;
        ops.iter().try_for_each(|ops| ops::print(ops, &mut out))?;
        out.flush()?;
    }
    Ok(if errors.finish() { Answer::Unknown } else { Answer::Fine })
}

/// `None`, with a note, if they cannot be counted.
fn unused_bytes(model: &Model) -> Option<u64> {
    let note = |error| {
        terminal::note(format_args!("unused bytes are not counted: {}", Error::from(error)))
    };
    let files = audit::unused_bytes(model).map_err(note).ok()?;
    Some(files.iter().fold(0, |sum, file| file.bytes.saturating_add(sum)))
}

/// Labels and their values, in two columns.
struct Facts<'a, W> {
    out: &'a mut W,
    table: Table,
}

impl<'a, W: Write> Facts<'a, W> {
    fn new(out: &'a mut W) -> Self {
        Self { out, table: Table::new(["", ""].map(Column::left)) }
    }

    /// Does nothing if the value is blank.
    fn add(&mut self, label: &str, value: &str) -> io::Result<()> {
        match value.trim() {
            "" => Ok(()),
            value => self.table.row(self.out, [bold(label), Name(value).to_string()]),
        }
    }

    fn finish(mut self) -> io::Result<()> {
        self.table.flush(self.out)
    }
}

fn bold(text: impl Display) -> String {
    style(text).bold().to_string()
}

/// Items with commas between them.
fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
