//! What `info` and `ls` tell of a model. Each type serializes as their JSON.
//!
//! ```
//! use tensorwire::jobs::{Filter, describe::Info};
//!
//! let model = tensorwire::Model::open("testdata/mlp.onnx")?;
//! let info = Info::new(&model, Filter::new().select(&model)?, |error| eprintln!("{error}"))?;
//! assert_eq!((info.sizes.total.elements, info.ops?.unwrap()["Gemm"]), (643, 2));
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod measure;
pub mod onnx;
mod records;
mod rows;
mod sizes;
pub mod tf;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

pub use self::measure::Stats;
pub use self::records::{Feature, Lengths, Survey};
pub use self::rows::{Listing, Row, WeightStorage};
pub use self::sizes::{Sizes, Totals};
use crate::jobs::audit;
use crate::{Error, Format, Model, Result, Selection};

/// What can be told of a model without reading its values.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The format.
    pub format: Format,
    /// From [`Model::path`].
    #[serde(serialize_with = "super::report::lossy_path")]
    pub file: Option<PathBuf>,
    /// How many files the model names.
    pub files: usize,
    /// What the chosen tensors add up to.
    #[serde(flatten)]
    pub sizes: Sizes,
    /// The bytes that nothing refers to, in all files.
    #[serde(serialize_with = "or_null")]
    pub unused_bytes: Result<u64>,
    /// The number of nodes by op, if the format has a graph.
    #[serde(serialize_with = "or_null")]
    pub ops: Result<Option<BTreeMap<String, u64>>>,
    /// What the model says about itself.
    #[serde(flatten)]
    pub description: Description,
}

/// A model's producer and interface.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// From [`Model::onnx_info`].
    pub onnx: Option<onnx::Header>,
    /// From [`Model::meta_graphs`].
    pub meta_graphs: Vec<tf::MetaGraph>,
    /// From [`Model::model_spec`].
    pub model_spec: Option<tf::Spec>,
    /// From [`Model::envelope`].
    pub envelope: Option<crate::serving::Envelope>,
}

impl Info {
    /// Sums up `items`, and hands `unreadable` the error of each that has one. Fails as
    /// [`Description::new`] does.
    pub fn new<'m>(
        model: &'m Model,
        items: impl Iterator<Item = Selection<'m>>,
        unreadable: impl FnMut(&Error),
    ) -> Result<Self> {
        Ok(Self {
            format: model.format(),
            file: model.path().map(Into::into),
            files: model.files().count(),
            sizes: Sizes::of(items, unreadable),
            unused_bytes: audit::unused_bytes(model),
            ops: model.graph().map(|graph| graph.map(|graph| graph.ops())),
            description: Description::new(model)?,
        })
    }
}

impl Description {
    /// Fails if those parts, which opening the model skips, are damaged or past a limit.
    pub fn new(model: &Model) -> Result<Self> {
        Ok(Self {
            onnx: model.onnx_info()?.map(|info| onnx::Header::new(info, model)),
            meta_graphs: model.meta_graphs()?.iter().map(tf::MetaGraph::new).collect(),
            model_spec: model.model_spec()?.map(tf::Spec::new),
            envelope: model.envelope()?,
        })
    }
}

fn or_null<S: Serializer>(result: &Result<impl Serialize>, out: S) -> Result<S::Ok, S::Error> {
    result.as_ref().ok().serialize(out)
}
