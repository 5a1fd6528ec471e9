//! What an ONNX model says about itself.

use std::io::{self, Write};

use tensorwire::jobs::describe::onnx::Description;

use super::{Facts, bold, listed};
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Name, Plural};

pub fn tell(onnx: &Description<'_>, facts: &mut Facts<'_, impl Write>) -> io::Result<()> {
    facts.add("producer", &format!("{} {}", onnx.producer_name, onnx.producer_version))?;
    facts.add("IR version", &onnx.ir_version.to_string())?;
    let opsets = onnx.opsets.iter().map(|(domain, version)| format!("{domain} {version}"));
    facts.add("opsets", &listed(opsets))?;
    facts.add("domain", onnx.domain)?;
    if onnx.model_version != 0 {
        facts.add("model version", &onnx.model_version.to_string())?;
    }
    facts.add("graph", onnx.graph_name)?;
    facts.add("description", onnx.doc_string)?;
    onnx.metadata
        .iter()
        .try_for_each(|(key, value)| facts.add("metadata", &format!("{key}: {value}")))
}

pub fn print_interface(onnx: &Description<'_>, out: &mut impl Write) -> io::Result<()> {
    // Old models list every weight as an input, which would bury the real ones.
    let weights = onnx.inputs.iter().filter(|port| port.is_initializer).count();
    let hidden = if weights > 10 { weights } else { 0 };
    let inputs = onnx.inputs.iter().filter(|port| hidden == 0 || !port.is_initializer);
    let inputs = inputs.map(|port| (if port.is_initializer { "weight" } else { "input" }, port));
    let mut table = Table::new(["", "", ""].map(Column::left));
    if !onnx.inputs.is_empty() || !onnx.outputs.is_empty() {
        writeln!(out)?;
    }
    for (role, port) in inputs.chain(onnx.outputs.iter().map(|port| ("output", port))) {
        table.row(out, [bold(role), Name(port.name).to_string(), text::message(&port.r#type)])?;
    }
    table.flush(out)?;
    match hidden as u64 {
        0 => Ok(()),
        count => writeln!(out, "and {} that are also inputs", Plural(count, "weight")),
    }
}
