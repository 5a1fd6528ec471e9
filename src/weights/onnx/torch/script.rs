//! Finds parameters by the names of nodes, as the TorchScript exporter gives them, and of biases.

use super::modules::Module;
use super::{Change, Parameter, Torch};
use crate::weights::onnx::candidate::{Candidate, Use};
use crate::weights::onnx::ops::{self, Layer, Slot};

impl Torch<'_> {
    /// By the node's module, or else by the bias that follows it.
    pub(super) fn by_node(&self, candidate: &Candidate<'_>, usage: &Use<'_>) -> Option<Parameter> {
        // Parameters are initializers, unless PyTorch itself quantized them.
        let is_literal =
            candidate.value.producer().is_some() || candidate.name.contains("/Constant");
        if is_literal && candidate.exported.scheme.is_none() {
            return None;
        }
        let parameter =
            self.by_module(candidate, usage).or_else(|| self.by_bias(candidate, usage))?;
        let is_known = self.metadata.is_saved(&parameter.name).is_some();
        (is_known || !self.metadata.has_signature()).then_some(parameter)
    }

    fn by_module(&self, candidate: &Candidate<'_>, usage: &Use<'_>) -> Option<Parameter> {
        let module = self.modules.module(usage.node)?;
        let is_made_up = self.is_made_up(candidate.name);
        let member = match is_made_up {
            true => module.changed_member(candidate, usage)?,
            false => module.tied_member(candidate, usage)?,
        };
        // The exporter merges no initializers that are also inputs.
        let path = self.modules.path(usage.node, candidate.value.input_position().is_none())?;
        // A module that uses the weight of a child has none of its own.
        let is_borrowed =
            candidate.name.strip_prefix(&path).is_some_and(|rest| rest.starts_with('.'));
        let is_own = if path.is_empty() { is_made_up && module.is_leaf() } else { !is_borrowed };
        is_own.then(|| member.within(&path))
    }

    fn by_bias(&self, candidate: &Candidate<'_>, usage: &Use<'_>) -> Option<Parameter> {
        let is_matrix =
            usage.slot == Slot::Weight(Layer::Product) && self.is_made_up(candidate.name);
        let &(bias, len) = self.biases.get(&usage.node.position()).filter(|_| is_matrix)?;
        let change = Change::of_linear(candidate, usage)?;
        let outputs = candidate.shape()[usize::from(!usage.is_transposed)];
        let prefix = bias.strip_suffix("bias").filter(|_| outputs == len)?;
        // A module with other parameters is no `Linear`: BERT's head lends its bias to a child.
        let mut members = self.kept.range(prefix..).take_while(|name| name.starts_with(prefix));
        let is_alone = members.next() == Some(&bias) && members.next().is_none();
        let layer = match prefix {
            _ if prefix.ends_with('.') => "Linear",
            _ if prefix.ends_with("in_proj_") => "MultiheadAttention",
            _ => return None,
        };
        // Another module that hands the bias to a function may have computed the matrix.
        let path = prefix.rsplit_once('.').map_or("", |(path, _)| path);
        let is_own = self.modules.module(usage.node).is_none_or(|module| module.may_be_at(path));
        (is_alone && is_own)
            .then(|| Parameter::new(&format!("{prefix}weight"), change).assuming(layer))
    }
}

impl Module<'_> {
    /// Which of the module's parameters a constant with a made-up name was.
    fn changed_member(&self, candidate: &Candidate<'_>, usage: &Use<'_>) -> Option<Parameter> {
        let is_convolution = self.has_one(Layer::Convolution);
        // `GroupNorm` becomes an instance norm, a product and a sum.
        let is_group_norm = self.has_instance_norm && self.is_leaf();
        let unsqueezed = |member, layer| Parameter::new(member, Change::Unsqueezed).assuming(layer);
        match usage.slot {
            Slot::Weight(Layer::Product) => {
                // A `Gemm` that does not transpose came from `addmm`, unless an optimizer made it.
                let is_addmm = ops::op(usage.node).contains("Gemm")
                    && !usage.is_transposed
                    && !candidate.name.starts_with("onnx::MatMul");
                let change = Change::of_linear(candidate, usage)?;
                let weight = Parameter::new("weight", change).assuming("Linear");
                (self.is_only(Layer::Product) && !is_addmm).then_some(weight)
            }
            Slot::Weight(Layer::Convolution) => {
                is_convolution.then(|| Parameter::computed("weight"))
            }
            Slot::Bias(Layer::Convolution) => is_convolution.then(|| Parameter::computed("bias")),
            Slot::Slope => self.is_leaf().then(|| unsqueezed("weight", "PReLU")),
            Slot::Factor => is_group_norm.then(|| unsqueezed("weight", "GroupNorm")),
            Slot::Addend => is_group_norm.then(|| unsqueezed("bias", "GroupNorm")),
            Slot::Weight(Layer::Lookup) | Slot::Bias(Layer::Product | Layer::Lookup) => None,
            Slot::Norm | Slot::Setting | Slot::Other => None,
        }
    }

    /// The module's weight, if that is a parameter which was stored under another name.
    fn tied_member(&self, candidate: &Candidate<'_>, usage: &Use<'_>) -> Option<Parameter> {
        let Slot::Weight(layer) = usage.slot else { return None };
        let is_weight = candidate.name.ends_with(".weight");
        let is_tied = match layer {
            Layer::Product => is_weight && usage.is_transposed,
            Layer::Lookup => {
                is_weight || !candidate.name.contains('.') && candidate.uses.len() == 1
            }
            Layer::Convolution => false,
        };
        let class = if layer == Layer::Lookup { "Embedding" } else { "Linear" };
        (is_tied && candidate.rank() == 2 && self.is_only(layer))
            .then(|| Parameter::new("weight", Change::None).assuming(class))
    }
}
