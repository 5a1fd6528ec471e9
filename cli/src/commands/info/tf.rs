//! What TensorFlow's graphs and Predict messages say about themselves.

use std::io::{self, Write};

use tensorwire::jobs::describe::tf::{Form, MetaGraph, Port, Spec};

use super::{Facts, bold, listed};
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Name};

pub fn print(graph: &MetaGraph<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out)?;
    let mut facts = Facts::new(out);
    facts.add("tags", &listed(graph.tags))?;
    if !graph.tensorflow_version.is_empty() {
        facts.add("producer", &format!("TensorFlow {}", graph.tensorflow_version))?;
    }
    facts.add("commit", graph.tensorflow_git_version)?;
    facts.add("graph version", &graph.graph_version.to_string())?;
    facts.finish()?;

    for (name, signature) in &graph.signatures {
        write!(out, "\n{} {}", bold("signature"), Name(name))?;
        match signature.method {
            "" => writeln!(out)?,
            method => writeln!(out, " ({})", Name(method))?,
        }
        let mut table = Table::new(["", "", "", ""].map(Column::left));
        for (role, ports) in [("  input", &signature.inputs), ("  output", &signature.outputs)] {
            for (name, port) in ports {
                print_port(port, out, &mut table, role, Name(name).to_string(), 0)?;
            }
        }
        table.flush(out)?;
    }
    Ok(())
}

/// Adds a row for the port, and below it one for each of its parts.
fn print_port(
    port: &Port<'_>,
    out: &mut impl Write,
    table: &mut Table,
    role: &str,
    label: String,
    depth: usize,
) -> io::Result<()> {
    let length = |len: &Option<u64>| len.map_or("?".into(), |len| len.to_string());
    let shape = port.shape.as_ref().map(|shape| format!(" [{}]", listed(shape.iter().map(length))));
    let typed = text::message(format_args!("{}{}", port.dtype, shape.unwrap_or_default()));
    let indented = |depth, label: &str| "  ".repeat(depth) + label;
    let (r#type, tensor) = match &port.form {
        Form::Tensor { tensor } => (typed, Name(tensor).to_string()),
        Form::Sparse { .. } => (format!("sparse {typed}"), String::new()),
        Form::Ragged { .. } => ("ragged".into(), String::new()),
        Form::Composite { class, .. } => (format!("composite {}", Name(class)), String::new()),
        _ => (typed, String::new()),
    };
    table.row(out, [role.into(), indented(depth, &label), r#type, tensor])?;

    match &port.form {
        Form::Sparse { values, indices, dense_shape } => {
            let parts = [("values", values), ("indices", indices), ("dense shape", dense_shape)];
            parts.into_iter().try_for_each(|(label, tensor)| {
                let (label, tensor) = (indented(depth + 1, label), Name(tensor).to_string());
                table.row(out, [String::new(), label, String::new(), tensor])
            })
        }
        Form::Ragged { components } | Form::Composite { components, .. } => {
            components.iter().enumerate().try_for_each(|(number, component)| {
                let label = match (&port.form, number) {
                    (Form::Ragged { .. }, 0) => "values".into(),
                    (Form::Ragged { .. }, _) => "row splits".into(),
                    _ => number.to_string(),
                };
                print_port(component, out, table, "", label, depth + 1)
            })
        }
        _ => Ok(()),
    }
}

pub fn tell(spec: &Spec<'_>, facts: &mut Facts<'_, impl Write>) -> io::Result<()> {
    facts.add("model", spec.name)?;
    facts.add("version", &listed(spec.version))?;
    facts.add("version label", spec.version_label.unwrap_or_default())?;
    facts.add("signature", spec.signature)
}
