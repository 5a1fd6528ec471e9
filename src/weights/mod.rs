//! The rules that give a model's parameters the names, layouts and floats that training had.
//!
//! Each framework's rules fill an [`Inventory`] with descriptions, and `model` reads by them.

mod arrangement;
mod inventory;
mod joined;
pub(crate) mod keras;
mod onnx;
mod scheme;
mod tf;

use std::fmt;

pub(crate) use self::arrangement::Arrangement;
pub(crate) use self::inventory::Inventory;
pub(crate) use self::joined::{Joined, RowRun};
pub(crate) use self::scheme::{BitFields, Granularity, Scheme, ZeroPoints};
use crate::base::error::Result;
use crate::catalog::{Catalog, Entry};
use crate::format::Format;

/// Longer names are kept but not interpreted, which keeps the work on a graph linear.
pub(crate) const LONGEST_NAME: usize = 1024;

/// Describes the parameters as training had them. In a format with no rules they are the entries.
pub(crate) fn find(catalog: &Catalog, format: Format) -> Result<Vec<Description>> {
    let mut inventory = Inventory::new(catalog.limits());
    match format {
        Format::TfCheckpoint | Format::TfCheckpointV1 => tf::variables(catalog, &mut inventory),
        Format::TfSavedModel => tf::saved_model(catalog, &mut inventory),
        _ => match catalog.container.graph(catalog)? {
            Some(graph) if format == Format::Onnx => onnx::find(&graph, &mut inventory),
            Some(graph) => tf::constants(&graph, &mut inventory),
            None => catalog.entries().try_for_each(|entry| inventory.push(Description::of(entry))),
        },
    }?;
    Ok(inventory.finish())
}

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub name: String,
    pub is_name_inferred: bool,
    /// The class in `torch.nn` that its module was taken for, if the name rests on that.
    pub assumed_layer: Option<&'static str>,
    /// The position of the entry that holds the values.
    pub entry: usize,
    pub arrangement: Arrangement,
    pub scheme: Option<Scheme>,
    pub note: Option<WeightNote>,
    /// If it is set, the three fields before the note are those of the first run.
    pub joined: Option<Box<Joined>>,
}

impl Description {
    /// An entry as it is stored.
    pub(crate) fn of(entry: Entry<'_>) -> Self {
        Self {
            name: entry.name().into(),
            is_name_inferred: false,
            assumed_layer: None,
            entry: entry.position(),
            arrangement: Arrangement::new(entry.shape().into()),
            scheme: None,
            note: None,
            joined: None,
        }
    }

    /// The same values under a name that the graph decided.
    pub(crate) fn renamed(self, name: String) -> Self {
        Self { is_name_inferred: self.is_name_inferred || name != self.name, name, ..self }
    }

    /// Drops the axes of length 1 for which `keep` is false. They count as in the stored shape.
    pub(crate) fn squeezed(mut self, keep: impl Fn(usize) -> bool) -> Option<Self> {
        for axis in (0..self.arrangement.stored().len()).rev() {
            if !keep(axis) && self.arrangement.stored()[axis] == 1 {
                if let Some(scheme) = &mut self.scheme {
                    scheme.remove_axis(axis)?;
                }
                self.arrangement.remove_axis(axis);
            }
        }
        Some(self)
    }

    /// Without the axes that an exporter added for broadcasting, if that leaves a vector.
    pub(crate) fn into_vector(self) -> Option<Self> {
        let stored = self.arrangement.stored();
        let longest = (0..stored.len()).max_by_key(|&axis| stored[axis])?;
        self.squeezed(|axis| axis == longest).filter(|vector| vector.arrangement.shape().len() == 1)
    }
}

/// Why a [`Weight`](crate::Weight) may not be what training had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WeightNote {
    /// The exporter computed it from parameters, as when it folds a batch norm into a convolution.
    /// Its name ends in `#computed`.
    Computed,
    /// The exporter made up its name, and the graph tells no better one.
    Unnamed,
    /// A quantizer may have transposed it, and the graph does not tell. The layout is as stored.
    UnknownLayout,
    /// An optimizer has fused its layer, which hides whether the exporter folded a batch norm into it.
    UnknownFusion,
    /// It is part of a quantized tensor whose scheme is not understood. The values are as stored.
    UnknownQuantization,
    /// The graph quantizes it when it runs. The values are the floats before that.
    QuantizedAtRunTime,
}

impl WeightNote {
    /// A name in snake case, such as `unknown_layout`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Computed => "computed",
            Self::Unnamed => "unnamed",
            Self::UnknownLayout => "unknown_layout",
            Self::UnknownFusion => "unknown_fusion",
            Self::UnknownQuantization => "unknown_quantization",
            Self::QuantizedAtRunTime => "quantized_at_run_time",
        }
    }
}

impl fmt::Display for WeightNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Computed => "computed by the exporter",
            Self::Unnamed => "the graph does not name it",
            Self::UnknownLayout => "may be transposed",
            Self::UnknownFusion => "may have a batch norm folded in",
            Self::UnknownQuantization => "quantization not understood; left as stored",
            Self::QuantizedAtRunTime => "quantized when the graph runs",
        })
    }
}

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `name` without a final `separator` and number, if it has them: `dense` for `dense_1`.
pub(crate) fn strip_number<'a>(name: &'a str, separator: &str) -> Option<&'a str> {
    let rest = name.trim_end_matches(|c: char| c.is_ascii_digit());
    rest.strip_suffix(separator).filter(|_| rest.len() < name.len())
}

/// `dense` for `dense` and for `dense_1`: frameworks number the names that repeat.
fn unnumbered(name: &str) -> &str {
    strip_number(name, "_").unwrap_or(name)
}

/// What follows the last `/`: `kernel` for `dense/kernel`.
fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// Whether there is at most one element, as in an epsilon or a counter.
pub(crate) fn is_single(shape: &[u64]) -> bool {
    shape.contains(&0) || shape.iter().all(|&dim| dim == 1)
}
