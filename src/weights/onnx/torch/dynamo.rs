//! Finds parameters by what the dynamo exporter left in metadata.

use super::metadata::{Fold, TracedCall};
use super::step::Step;
use super::{Change, Parameter, Torch};
use crate::catalog::graph::Node;
use crate::weights::onnx::candidate::{Candidate, Use};
use crate::weights::onnx::ops::{self, Layer, Slot};
use crate::weights::strip_number;

impl Torch<'_> {
    /// The parameter that onnxscript's optimizer merely transposed or cast to make this constant.
    pub(super) fn by_fold(&self, candidate: &Candidate<'_>) -> Option<Parameter> {
        let Fold::Parameter { name, is_transposed } = self.metadata.fold(candidate.name)? else {
            return None;
        };
        // Steps within one call are numbered. The only one in `linear` is a transposition.
        let is_in_linear = strip_number(candidate.name, "_") == Some("val")
            && candidate.uses.iter().any(|usage| usage.slot == Slot::Weight(Layer::Product));
        let is_last_transposed = match Step::of(candidate.name) {
            Step::Copy => false,
            Step::Transpose => true,
            Step::Unknown if is_in_linear => true,
            Step::Reshape | Step::Arithmetic | Step::Unknown => return None,
        };
        let change =
            if is_transposed == is_last_transposed { Change::None } else { Change::Transposed };
        (candidate.rank() == 2 || !is_transposed && !is_last_transposed)
            .then(|| Parameter::new(name, change))
    }

    /// The bias that onnxscript's optimizer gave a layer when it folded a batch norm into it.
    pub(super) fn new_bias(&self, name: &str) -> Option<Parameter> {
        let kernel = name.strip_suffix("_bias").filter(|name| self.rebiased.contains(name))?;
        Some(
            Parameter::computed("bias")
                .within(kernel.strip_suffix("weight")?.trim_end_matches('.')),
        )
    }

    /// Whether a batch norm was folded into the layer, whose parameters then keep their names.
    /// The layer takes over the norm's call and the name of its result.
    pub(super) fn has_folded_norm(&self, usage: &Use<'_>) -> bool {
        let is_norms_result = |name: &str| {
            name.contains("/BatchNormalization") || self.is_dynamo && name.starts_with("getitem")
        };
        let is_in_layer = match usage.slot {
            Slot::Weight(layer) => layer != Layer::Lookup,
            _ => usage.biased_layer().is_some(),
        };
        let is_norms_call = |call: &TracedCall<'_>| call.function.contains("batch_norm");
        is_in_layer
            && (ops::output(usage.node).is_some_and(|result| is_norms_result(result.name()))
                || self.metadata.call(usage.node).is_some_and(is_norms_call))
    }

    /// Whether the node is a call of `linear` whose matrix is the result of another call.
    pub(super) fn has_computed_matrix(&self, node: Node<'_>) -> bool {
        self.metadata.call(node).is_some_and(|call| {
            call.function == "linear"
                && self.metadata.has_signature()
                && self.metadata.argument(call, 1).is_none()
                && Step::of(call.arguments[1]) != Step::Copy
        })
    }

    /// The argument of the call that the node came from.
    pub(super) fn by_argument(
        &self,
        candidate: &Candidate<'_>,
        usage: &Use<'_>,
    ) -> Option<Parameter> {
        let call = self.metadata.call(usage.node)?;
        let (position, change) = match (call.function, usage.slot) {
            ("linear", Slot::Weight(Layer::Product)) => (1, Change::of_linear(candidate, usage)?),
            ("linear", Slot::Bias(Layer::Product) | Slot::Addend) => (2, Change::None),
            ("addmm", Slot::Bias(Layer::Product)) | ("embedding", Slot::Weight(Layer::Lookup)) => {
                (0, Change::None)
            }
            ("layer_norm" | "rms_norm" | "_native_batch_norm_legit_no_training", Slot::Norm) => {
                (usage.index, Change::None)
            }
            ("group_norm", Slot::Factor) | ("prelu", Slot::Slope) => (1, Change::Unsqueezed),
            ("group_norm", Slot::Addend) => (2, Change::Unsqueezed),
            ("mul", Slot::Factor) if !self.is_made_up(candidate.name) => {
                (usage.index, Change::None)
            }
            (function, Slot::Weight(Layer::Convolution) | Slot::Bias(Layer::Convolution))
                if function.starts_with("conv") =>
            {
                (usage.index, Change::None)
            }
            _ => return None,
        };
        Some(Parameter::new(self.metadata.argument(call, position)?, change))
    }

    /// The weight of the module that made the call. It is another than the argument if it is tied.
    pub(super) fn by_caller(
        &self,
        candidate: &Candidate<'_>,
        usage: &Use<'_>,
    ) -> Option<Parameter> {
        let call = self.metadata.call(usage.node)?;
        let class = call.class.strip_prefix("torch.nn.")?.rsplit('.').next()?;
        let change = match (class.strip_prefix("Parametrized").unwrap_or(class), usage.slot) {
            ("Linear", Slot::Weight(Layer::Product)) => Change::of_linear(candidate, usage)?,
            ("Embedding", Slot::Weight(Layer::Lookup)) => Change::None,
            (class, Slot::Weight(Layer::Convolution)) if class.starts_with("Conv") => Change::None,
            _ => return None,
        };
        // With a weight norm, the module has no such parameter.
        let weight = Parameter::new("weight", change).within(call.module);
        let is_computed =
            self.metadata.has_signature() && self.metadata.is_saved(&weight.name).is_none();
        Some(Parameter { is_computed, ..weight })
    }
}
