//! Finds parameters by what the dynamo exporter left in metadata.

use super::metadata::{Fold, TracedCall};
use super::{Change, Parameter, Torch};
use crate::weights;
use crate::weights::onnx::candidate::{Candidate, Use};
use crate::weights::onnx::ops::{Layer, Slot};

impl Torch<'_> {
    /// A constant that the optimizer made of one parameter.
    pub(super) fn by_fold(&self, candidate: &Candidate<'_>) -> Option<Parameter> {
        if let Some(kernel) = candidate.name.strip_suffix("_bias")
            && self.metadata.is_saved(candidate.name).is_none()
            && self.metadata.is_saved(kernel).is_some()
        {
            return Some(Parameter::computed(kernel.strip_suffix(".weight")?, "bias"));
        }
        let Fold::Parameter(source) = self.metadata.fold(candidate.name)? else { return None };
        // A constant is named after its op, or numbered if it is a step within one: in `linear`.
        let op = weights::strip_number(candidate.name, "_").unwrap_or(candidate.name);
        let is_right_matrix = |one: &Use<'_>| one.slot == Slot::Weight(Layer::Product);
        let is_transpose = matches!(op, "t" | "numpy_t" | "transpose" | "permute")
            || op == "val" && candidate.uses.iter().any(is_right_matrix);
        (is_transpose && candidate.rank() == 2)
            .then(|| Parameter::new("", source, Change::Transposed))
    }

    /// The optimizer folds a batch norm into a layer in place, and names a new bias after the kernel.
    pub(super) fn has_folded_norm(&self, candidate: &Candidate<'_>, one: &Use<'_>) -> bool {
        let new_bias = || candidate.value.scope().value(&format!("{}_bias", candidate.name));
        self.metadata.call(one.node).is_some_and(|call| call.function.contains("batch_norm"))
            || self.metadata.has_signature() && new_bias().is_some()
    }

    /// The argument of the call that the node came from, and the weight of the calling module. The
    /// two differ if they are tied.
    pub(super) fn by_call(
        &self,
        candidate: &Candidate<'_>,
        one: &Use<'_>,
    ) -> [Option<Parameter>; 2] {
        let Some(call) = self.metadata.call(one.node) else { return [None, None] };
        [self.argument(call, candidate, one), self.module_weight(call, candidate, one)]
    }

    fn argument(
        &self,
        call: &TracedCall<'_>,
        candidate: &Candidate<'_>,
        one: &Use<'_>,
    ) -> Option<Parameter> {
        let (position, change) = match (call.function, one.slot) {
            ("linear", Slot::Weight(Layer::Product)) => (1, Change::of_linear(candidate, one)?),
            ("linear", Slot::Bias(Layer::Product) | Slot::Addend) => (2, Change::None),
            ("addmm", Slot::Bias(Layer::Product)) | ("embedding", Slot::Weight(Layer::Lookup)) => {
                (0, Change::None)
            }
            ("layer_norm" | "rms_norm" | "_native_batch_norm_legit_no_training", Slot::Norm) => {
                (one.index, Change::None)
            }
            ("group_norm", Slot::Factor) | ("prelu", Slot::Slope) => (1, Change::Unsqueezed),
            ("group_norm", Slot::Addend) => (2, Change::Unsqueezed),
            ("mul", Slot::Factor) if !self.is_made_up(candidate.name) => (one.index, Change::None),
            (function, Slot::Weight(Layer::Convolution) | Slot::Bias(Layer::Convolution))
                if function.starts_with("conv") =>
            {
                (one.index, Change::None)
            }
            _ => return None,
        };
        Some(Parameter::new("", self.metadata.argument(call, position)?, change))
    }

    fn module_weight(
        &self,
        call: &TracedCall<'_>,
        candidate: &Candidate<'_>,
        one: &Use<'_>,
    ) -> Option<Parameter> {
        let class = call.class.strip_prefix("torch.nn.")?.rsplit('.').next()?;
        let change = match (class.strip_prefix("Parametrized").unwrap_or(class), one.slot) {
            ("Linear", Slot::Weight(Layer::Product)) => Change::of_linear(candidate, one)?,
            ("Embedding", Slot::Weight(Layer::Lookup)) => Change::None,
            (class, Slot::Weight(Layer::Convolution)) if class.starts_with("Conv") => Change::None,
            _ => return None,
        };
        // With a weight norm, the module has no such parameter.
        let weight = Parameter::new(call.module, "weight", change);
        let is_computed =
            self.metadata.has_signature() && self.metadata.is_saved(&weight.name).is_none();
        Some(Parameter { is_computed, ..weight })
    }
}
