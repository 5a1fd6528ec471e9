//! What TensorFlow's graphs and Predict messages say about themselves.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use tensorwire::tf::{
    Encoding, MetaGraphInfo, ModelSpec, SignatureDef, TensorInfo, TypeSpecClass, VersionChoice,
};

use super::{Facts, bold, listed};
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Name};

#[derive(Serialize)]
pub struct MetaGraph<'a> {
    tags: &'a [Cow<'a, str>],
    tensorflow_version: &'a str,
    tensorflow_git_version: &'a str,
    graph_version: i32,
    min_consumer: i32,
    signatures: BTreeMap<&'a str, Signature<'a>>,
}

#[derive(Serialize)]
struct Signature<'a> {
    method: &'a str,
    inputs: BTreeMap<&'a str, Port<'a>>,
    outputs: BTreeMap<&'a str, Port<'a>>,
}

/// An input, an output, or a component of one.
#[derive(Serialize)]
struct Port<'a> {
    #[serde(flatten)]
    form: Form<'a>,
    dtype: &'static str,
    shape: Option<Vec<Option<u64>>>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Form<'a> {
    Tensor { tensor: &'a str },
    Sparse { values: &'a str, indices: &'a str, dense_shape: &'a str },
    Ragged { components: Vec<Port<'a>> },
    Composite { class: String, components: Vec<Port<'a>> },
    Unknown,
}

impl<'a> MetaGraph<'a> {
    pub fn new(info: &'a MetaGraphInfo<'_>) -> Self {
        let ports = |infos: &'a BTreeMap<Cow<'_, str>, TensorInfo<'_>>| {
            infos.iter().map(|(name, info)| (&**name, Port::new(info))).collect()
        };
        let signature = |def: &'a SignatureDef<'_>| Signature {
            method: &def.method_name,
            inputs: ports(&def.inputs),
            outputs: ports(&def.outputs),
        };
        Self {
            tags: &info.tags,
            tensorflow_version: &info.tensorflow_version,
            tensorflow_git_version: &info.tensorflow_git_version,
            graph_version: info.producer,
            min_consumer: info.min_consumer,
            signatures: info
                .signatures
                .iter()
                .map(|(name, def)| (&**name, signature(def)))
                .collect(),
        }
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        let mut facts = Facts::new(out);
        facts.add("tags", &listed(self.tags))?;
        if !self.tensorflow_version.is_empty() {
            facts.add("producer", &format!("TensorFlow {}", self.tensorflow_version))?;
        }
        facts.add("commit", self.tensorflow_git_version)?;
        facts.add("graph version", &self.graph_version.to_string())?;
        facts.finish()?;

        for (name, signature) in &self.signatures {
            write!(out, "\n{} {}", bold("signature"), Name(name))?;
            match signature.method {
                "" => writeln!(out)?,
                method => writeln!(out, " ({})", Name(method))?,
            }
            let mut table = Table::new(["", "", "", ""].map(Column::left));
            for (role, ports) in [("  input", &signature.inputs), ("  output", &signature.outputs)]
            {
                for (name, port) in ports {
                    port.print(out, &mut table, role, Name(name).to_string(), 0)?;
                }
            }
            table.flush(out)?;
        }
        Ok(())
    }
}

impl<'a> Port<'a> {
    fn new(info: &'a TensorInfo<'_>) -> Self {
        let form = match &info.encoding {
            Some(Encoding::Name(tensor)) => Form::Tensor { tensor },
            Some(Encoding::CooSparse(sparse)) => Form::Sparse {
                values: &sparse.values_tensor_name,
                indices: &sparse.indices_tensor_name,
                dense_shape: &sparse.dense_shape_tensor_name,
            },
            Some(Encoding::CompositeTensor(composite)) => {
                let components = composite.components.iter().map(Self::new).collect();
                let class = match &composite.type_spec {
                    Some(spec) if spec.type_spec_class == TypeSpecClass::RAGGED_TENSOR_SPEC => None,
                    Some(spec) if spec.type_spec_class_name.is_empty() => {
                        Some(spec.type_spec_class.to_string())
                    }
                    Some(spec) => Some(spec.type_spec_class_name.to_string()),
                    None => Some(String::new()),
                };
                match class {
                    Some(class) => Form::Composite { class, components },
                    None => Form::Ragged { components },
                }
            }
            _ => Form::Unknown,
        };
        let shape = info.tensor_shape.as_ref().filter(|shape| !shape.unknown_rank);
        let shape =
            shape.map(|shape| shape.dim.iter().map(|dim| dim.size.try_into().ok()).collect());
        Self { form, dtype: info.dtype.dtype().name(), shape }
    }

    /// Adds a row for the port, and below it one for each of its parts.
    fn print(
        &self,
        out: &mut impl Write,
        table: &mut Table,
        role: &str,
        label: String,
        depth: usize,
    ) -> io::Result<()> {
        let length = |len: &Option<u64>| len.map_or("?".into(), |len| len.to_string());
        let shape =
            self.shape.as_ref().map(|shape| format!(" [{}]", listed(shape.iter().map(length))));
        let typed = text::message(format_args!("{}{}", self.dtype, shape.unwrap_or_default()));
        let indented = |depth, label: &str| "  ".repeat(depth) + label;
        let (r#type, tensor) = match &self.form {
            Form::Tensor { tensor } => (typed, Name(tensor).to_string()),
            Form::Sparse { .. } => (format!("sparse {typed}"), String::new()),
            Form::Ragged { .. } => ("ragged".into(), String::new()),
            Form::Composite { class, .. } => (format!("composite {}", Name(class)), String::new()),
            Form::Unknown => (typed, String::new()),
        };
        table.row(out, [role.into(), indented(depth, &label), r#type, tensor])?;

        match &self.form {
            Form::Sparse { values, indices, dense_shape } => {
                let parts =
                    [("values", values), ("indices", indices), ("dense shape", dense_shape)];
                parts.into_iter().try_for_each(|(label, tensor)| {
                    let (label, tensor) = (indented(depth + 1, label), Name(tensor).to_string());
                    table.row(out, [String::new(), label, String::new(), tensor])
                })
            }
            Form::Ragged { components } | Form::Composite { components, .. } => {
                components.iter().enumerate().try_for_each(|(number, component)| {
                    let label = match (&self.form, number) {
                        (Form::Ragged { .. }, 0) => "values".into(),
                        (Form::Ragged { .. }, _) => "row splits".into(),
                        _ => number.to_string(),
                    };
                    component.print(out, table, "", label, depth + 1)
                })
            }
            Form::Tensor { .. } | Form::Unknown => Ok(()),
        }
    }
}

/// The model that a Predict message is for, or from.
#[derive(Serialize)]
pub struct Spec<'a> {
    name: &'a str,
    version: Option<i64>,
    version_label: Option<&'a str>,
    signature: &'a str,
}

impl<'a> Spec<'a> {
    pub fn new(spec: &'a ModelSpec<'_>) -> Self {
        let (version, version_label) = match &spec.version_choice {
            Some(VersionChoice::Version(version)) => (Some(version.value), None),
            Some(VersionChoice::VersionLabel(label)) => (None, Some(&**label)),
            _ => (None, None),
        };
        Self { name: &spec.name, version, version_label, signature: &spec.signature_name }
    }

    pub fn tell(&self, facts: &mut Facts<'_, impl Write>) -> io::Result<()> {
        facts.add("model", self.name)?;
        facts.add("version", &listed(self.version))?;
        facts.add("version label", self.version_label.unwrap_or_default())?;
        facts.add("signature", self.signature)
    }
}
