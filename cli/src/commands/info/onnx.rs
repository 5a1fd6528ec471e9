//! What an ONNX model says about itself.

use std::io::{self, Write};

use tensorwire::jobs::describe::onnx::{Header, Port};

use super::{Fact, bold};
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Name, Plural};

pub fn facts(onnx: &Header) -> impl Iterator<Item = Fact> {
    let opsets = onnx.opsets.iter().map(|(domain, version)| format!("{domain} {version}"));
    let facts = [
        ("producer", format!("{} {}", onnx.producer_name, onnx.producer_version)),
        ("IR version", onnx.ir_version.to_string()),
        ("opsets", text::joined(opsets, ", ")),
        ("domain", onnx.domain.clone()),
        ("model version", text::joined(Some(onnx.model_version).filter(|&it| it != 0), "")),
        ("graph", onnx.graph_name.clone()),
        ("description", onnx.doc_string.clone()),
    ];
    let metadata = onnx.metadata.iter().map(|(key, value)| ("metadata", format!("{key}: {value}")));
    facts.into_iter().chain(metadata)
}

pub fn print_interface(onnx: &Header, out: &mut impl Write) -> io::Result<()> {
    // Old models list every weight as an input, which would bury the real ones.
    let weights = onnx.inputs.iter().filter(|port| port.is_initializer).count();
    let hidden = if weights > 10 { weights } else { 0 };
    let inputs = onnx.inputs.iter().filter(|port| hidden == 0 || !port.is_initializer);
    let inputs = inputs.map(|port| (if port.is_initializer { "weight" } else { "input" }, port));
    if !onnx.inputs.is_empty() || !onnx.outputs.is_empty() {
        writeln!(out)?;
    }
    let ports = inputs.chain(onnx.outputs.iter().map(|port| ("output", port)));
    let row = |(role, it): (_, &Port)| {
        [bold(role), Name(&it.name).to_string(), text::message(&it.r#type)]
    };
    Table::new(["", "", ""].map(Column::left)).print(out, ports.map(row))?;
    match hidden as u64 {
        0 => Ok(()),
        count => writeln!(out, "and {} that are also inputs", Plural(count, "weight")),
    }
}
