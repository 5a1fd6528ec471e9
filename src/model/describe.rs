//! What a model says about itself. Each call reads it from the root file again.

use alloc::{vec, vec::Vec};

use super::{Format, Model};
use crate::error::Result;
use crate::onnx::ModelInfo;
use crate::tf::{MetaGraphInfo, ModelSpec};

impl Model {
    /// The producer, opsets, inputs and outputs of an ONNX model; `None` for any other format.
    ///
    /// ```
    /// let model = tensorwire::Model::read("testdata/mlp.onnx")?;
    /// let info = model.onnx_info()?.expect("an ONNX model");
    /// assert_eq!(info.inputs[0].shape().map(|shape| shape.dim.len()), Some(2));
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If those parts, which opening the model skips, are damaged or past a limit.
    pub fn onnx_info(&self) -> Result<Option<ModelInfo<'_>>> {
        match self.format() {
            Format::Onnx => ModelInfo::read(self.structure(), self.limits()).map(Some),
            _ => Ok(None),
        }
        .map_err(|error| self.locate(error))
    }

    /// The tags, versions and signatures of each meta graph of a SavedModel, or of a MetaGraphDef.
    ///
    /// A GraphDef has one entry, with only its versions. Any other format has none.
    ///
    /// # Errors
    ///
    /// If those parts, which opening the model skips, are damaged or past a limit.
    pub fn meta_graphs(&self) -> Result<Vec<MetaGraphInfo<'_>>> {
        let (bytes, limits) = (self.structure(), self.limits());
        match self.format() {
            Format::TfSavedModel => MetaGraphInfo::of_saved_model(bytes, limits),
            Format::TfMetaGraph => MetaGraphInfo::of_meta_graph(bytes, limits).map(|one| vec![one]),
            Format::TfGraph => MetaGraphInfo::of_graph(bytes, limits).map(|one| vec![one]),
            _ => Ok(Vec::new()),
        }
        .map_err(|error| self.locate(error))
    }

    /// The model that a Predict request or response names, if this is one and it names any.
    ///
    /// # Errors
    ///
    /// If that part, which opening the model skips, is damaged.
    pub fn model_spec(&self) -> Result<Option<ModelSpec<'_>>> {
        match self.format() {
            Format::TfPredictRequest => ModelSpec::of_request(self.structure(), self.limits()),
            Format::TfPredictResponse => ModelSpec::of_response(self.structure(), self.limits()),
            _ => Ok(None),
        }
        .map_err(|error| self.locate(error))
    }
}
