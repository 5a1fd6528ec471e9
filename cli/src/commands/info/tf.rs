//! What TensorFlow's graphs say about themselves.

use std::io::{self, Write};

use tensorwire::jobs::describe::tf::{MetaGraph, Port};

use super::{bold, print_facts};
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Name};

pub fn print(graph: &MetaGraph, out: &mut impl Write) -> io::Result<()> {
    let release = Some(&graph.tensorflow_version).filter(|version| !version.is_empty());
    let facts = [
        ("tags", graph.tags.join(", ")),
        ("producer", release.map(|version| format!("TensorFlow {version}")).unwrap_or_default()),
        ("commit", graph.tensorflow_git_version.clone()),
        ("graph version", graph.graph_version.to_string()),
    ];
    writeln!(out)?;
    print_facts(out, facts)?;
    for (name, signature) in &graph.signatures {
        write!(out, "\n{} {}", bold("signature"), Name(name))?;
        match &*signature.method {
            "" => writeln!(out)?,
            method => writeln!(out, " ({})", Name(method))?,
        }
        let mut rows = Vec::new();
        for (role, ports) in [("  input", &signature.inputs), ("  output", &signature.outputs)] {
            ports.iter().for_each(|(name, port)| add_port(&mut rows, port, role, name, ""));
        }
        Table::new(["", "", "", ""].map(Column::left)).print(out, rows)?;
    }
    Ok(())
}

/// Adds a row for the port, and below it one for each of its parts.
fn add_port(rows: &mut Vec<[String; 4]>, port: &Port, role: &str, label: &str, indent: &str) {
    let length = |len: &Option<u64>| len.map_or("?".into(), |len| len.to_string());
    let shape =
        port.shape.as_ref().map(|it| format!(" [{}]", text::joined(it.iter().map(length), ", ")));
    let typed = text::message(format_args!("{}{}", port.dtype, shape.unwrap_or_default()));
    let name = |key| port.names.get(key).map(|name| Name(name).to_string()).unwrap_or_default();
    let r#type = match port.kind {
        "sparse" => format!("sparse {typed}"),
        "ragged" | "composite" => format!("{} {}", port.kind, name("class")).trim_end().into(),
        _ => typed,
    };
    rows.push([role.into(), format!("{indent}{}", Name(label)), r#type, name("tensor")]);

    let indent = &format!("{indent}  ");
    for key in ["values", "indices", "dense_shape"].into_iter().filter(|_| port.kind == "sparse") {
        rows.push(["".into(), format!("{indent}{}", key.replace('_', " ")), "".into(), name(key)]);
    }
    for (number, component) in port.components.iter().flatten().enumerate() {
        let label = match (port.kind, number) {
            ("ragged", 0) => "values",
            ("ragged", _) => "row splits",
            _ => &number.to_string(),
        };
        add_port(rows, component, "", label, indent);
    }
}
