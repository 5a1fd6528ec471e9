//! What a model says about itself: its graph, its signatures, and what it needs.

use super::Model;
use crate::base::error::Result;
use crate::catalog::graph::Graph;
use crate::catalog::{Missing, MissingKind};
use crate::format::inference::{self, Direction, Envelope};
use crate::format::onnx::ModelInfo;
use crate::format::tf::schema::predict;
use crate::format::tf::{self, MetaGraphInfo, ModelSpec};
use crate::format::{Format, kserve};

impl Model {
    /// The nodes of an ONNX model, a GraphDef, a MetaGraphDef or a SavedModel; `None` for a format
    /// that has none.
    ///
    /// Opening a model skips them, and each call walks them again, so keep the result.
    ///
    /// # Errors
    ///
    /// If the nodes are damaged or past a limit.
    pub fn graph(&self) -> Result<Option<Graph<'_>>> {
        self.check_root()?;
        self.catalog.container.graph(&self.catalog)
    }

    /// What the model's graph needs beyond the entries that were listed. Nothing, if it is whole.
    ///
    /// Opening does not ask this, since it takes a walk through the graph. A shard or external file
    /// that is gone is not among these: its entries are listed, and give their errors.
    ///
    /// ```
    /// use tensorwire::{MissingKind, Model};
    ///
    /// assert!(Model::read("testdata/tf/saved_model")?.missing()?.is_empty());
    /// let missing = Model::read("testdata/tf/graph.meta")?.missing()?;
    /// assert_eq!(missing[0].kind(), MissingKind::SeparateVariables);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the graph is damaged or past a limit.
    pub fn missing(&self) -> Result<Vec<Missing>> {
        self.catalog.container.missing(&self.catalog).map_err(|error| self.locate(error))
    }

    /// As [`missing`](Self::missing), but it is an error unless all is of a `tolerated` kind.
    pub(crate) fn missing_only(&self, tolerated: &[MissingKind]) -> Result<Vec<Missing>> {
        let missing = self.missing()?;
        match missing.iter().find(|missing| !tolerated.contains(&missing.kind())) {
            Some(refused) => Err(refused.error().clone()),
            None => Ok(missing),
        }
    }

    /// The producer, opsets, inputs and outputs of an ONNX model; `None` for any other format.
    ///
    /// ```
    /// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
    /// let info = model.onnx_info()?.expect("an ONNX model");
    /// assert_eq!(info.inputs[0].shape().map(|shape| shape.dim.len()), Some(2));
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If those parts, which opening the model skips, are damaged or past a limit.
    pub fn onnx_info(&self) -> Result<Option<ModelInfo<'_>>> {
        let read = || ModelInfo::read(self.checked_structure()?, self.limits());
        (self.format() == Format::Onnx).then(read).transpose().map_err(|error| self.locate(error))
    }

    /// The tags, versions and signatures of each meta graph of a SavedModel, or of a MetaGraphDef.
    ///
    /// A GraphDef has one entry, with only its versions. Any other format has none.
    ///
    /// # Errors
    ///
    /// If those parts, which opening the model skips, are damaged or past a limit.
    pub fn meta_graphs(&self) -> Result<Vec<MetaGraphInfo<'_>>> {
        let (bytes, limits) = (self.checked_structure()?, self.limits());
        let found = if self.format() == Format::TfSavedModel {
            MetaGraphInfo::of_saved_model(bytes, limits)
        } else if self.format() == Format::TfMetaGraph {
            MetaGraphInfo::of_meta_graph(bytes, limits).map(|one| vec![one])
        } else if self.format() == Format::TfGraph {
            MetaGraphInfo::of_graph(bytes, limits).map(|one| vec![one])
        } else {
            Ok(Vec::new())
        };
        found.map_err(|error| self.locate(error))
    }

    /// The model that a Predict request or response names, if this is one and it names any.
    ///
    /// # Errors
    ///
    /// If that part, which opening the model skips, is damaged.
    pub fn model_spec(&self) -> Result<Option<ModelSpec<'_>>> {
        let read = |field| tf::serving::model_spec(self.checked_structure()?, field, self.limits());
        let spec = match self.format {
            Format::TfPredictRequest => read(predict::REQUEST_SPEC),
            Format::TfPredictResponse => read(predict::RESPONSE_SPEC),
            _ => Ok(None),
        };
        spec.map_err(|error| self.locate(error))
    }

    /// All that a request or a response of either protocol says besides its tensors; `None` for any
    /// other format.
    ///
    /// # Errors
    ///
    /// If those parts, which opening the model skips, are damaged or past a limit.
    pub fn envelope(&self) -> Result<Option<Envelope>> {
        let (root, limits) = (self.catalog.root(), self.limits());
        let of_tf = |direction| {
            let budget = &mut inference::budget(limits);
            tf::serving::envelope(direction, self.catalog.structure(), limits, budget)
        };
        let envelope = match self.format {
            Format::TfPredictRequest => of_tf(Direction::Request),
            Format::TfPredictResponse => of_tf(Direction::Response),
            Format::KserveRequest => kserve::container::REQUEST.envelope(root, limits),
            Format::KserveResponse => kserve::container::RESPONSE.envelope(root, limits),
            _ => return Ok(None),
        };
        self.check_root().and(envelope).map(Some).map_err(|error| self.locate(error))
    }

    fn checked_structure(&self) -> Result<&[u8]> {
        self.check_root().map(|()| self.catalog.structure())
    }
}
