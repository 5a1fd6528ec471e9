//! The constants that may be weights, each with its quantization undone and its uses followed.

use std::collections::HashSet;
use std::iter::successors;

use super::ops::{self, Layer, Slot, op};
use super::quantized::{self, Quantization};
use crate::base::error::Result;
use crate::catalog::Entry;
use crate::catalog::graph::{Graph, Node, Value};
use crate::tensor::DType;
use crate::weights::{self, Description, Inventory, LONGEST_NAME, WeightNote, strip_number};

pub(super) struct Candidate<'g> {
    pub value: Value<'g>,
    pub entry: Entry<'g>,
    /// What the exporter called it, before any quantizer.
    pub name: &'g str,
    /// Under that name, and as the exporter laid it out.
    pub exported: Description,
    /// The names that `Identity` nodes give it.
    pub aliases: Vec<&'g str>,
    pub uses: Vec<Use<'g>>,
}

/// A node that computes with a constant, past those that only hand it on.
#[derive(Clone, Copy)]
pub(super) struct Use<'g> {
    pub node: Node<'g>,
    pub index: usize,
    pub slot: Slot,
    /// The constant's name, or the last alias on the way.
    pub name: &'g str,
    /// Whether the node multiplies by the transpose of [`Candidate::exported`].
    pub is_transposed: bool,
}

pub(super) fn find<'g>(
    graph: &'g Graph<'g>,
    inventory: &mut Inventory,
) -> Result<Vec<Candidate<'g>>> {
    let mut candidates = Vec::new();
    let (mut seen, mut parts) = (HashSet::new(), HashSet::new());
    let mut not_understood = Vec::new();
    for value in graph.values() {
        let Some(entry) = value.entry().filter(|entry| seen.insert(entry.position())) else {
            continue;
        };
        let (mut name, mut exported) = (entry.name(), Description::of(entry));
        match quantized::examine(value, entry) {
            Quantization::None => {}
            Quantization::Known(arrangement, scheme) => {
                parts.extend(scheme.entries());
                name = quantized::original_name(name);
                exported = Description { arrangement, scheme: Some(scheme), ..exported };
            }
            Quantization::Unknown(takers) => not_understood.push((candidates.len(), takers)),
        }
        // To turn a `Gemm` into a `MatMul`, onnxruntime stores the transpose under a new name.
        // It also transposes a matrix that it quantizes by channel, and adds a node that undoes that.
        let original = strip_number(name, "_Transposed_").or(name.strip_suffix("_Transposed"));
        let undoing = || value.scope().value(&format!("{}_output_transposed", entry.name()));
        let is_stored_transposed = exported.arrangement.shape().len() == 2
            && entry.dtype().is_real()
            && (original.is_some() || exported.scheme.is_some() && undoing().is_some());
        if is_stored_transposed {
            exported.arrangement.permute(&[1, 0]);
            name = original.unwrap_or(name);
        }
        // Optimum adds this to every initializer when it merges two decoders.
        let name = name.strip_suffix("_merged_0").unwrap_or(name);
        let exported = exported.renamed(name.into());
        let (aliases, uses) = (Vec::new(), Vec::new());
        let mut candidate = Candidate { value, entry, name, exported, aliases, uses };
        candidate.follow(is_stored_transposed);
        if is_fusion(name) || candidate.is_repacked() {
            candidate.exported.note = Some(WeightNote::Computed);
        }
        inventory.budget.spend(size_of::<Candidate<'_>>() + size_of_val(&candidate.uses[..]))?;
        inventory.charge_for(&candidate.exported)?;
        candidates.push(candidate);
    }

    // A zero point also looks like values of an unknown scheme, so those are dropped first.
    not_understood.retain(|&(position, _)| {
        let candidate = &candidates[position];
        !parts.contains(&candidate.entry.position()) && !candidate.is_activation_parameter()
    });
    let (mut left_as_stored, mut visited) = (HashSet::new(), HashSet::new());
    for (position, takers) in not_understood {
        let Candidate { value, entry, name, .. } = candidates[position];
        left_as_stored.insert(entry.position());
        let scales = value.scope().value(&format!("{}_scale", quantized::original_name(name)));
        left_as_stored.extend(scales.and_then(|scales| Some(scales.entry()?.position())));
        for node in takers.into_iter().filter(|node| visited.insert(node.position())) {
            let is_part = |&index: &usize| !matches!(ops::slot(node, index), Slot::Bias(_));
            let inputs = (0..node.inputs().len()).filter(is_part);
            left_as_stored.extend(inputs.filter_map(|i| Some(node.input(i)?.entry()?.position())));
        }
    }
    candidates.retain_mut(|candidate| {
        let position = candidate.entry.position();
        if candidate.exported.scheme.is_none() && left_as_stored.contains(&position) {
            let note = Some(WeightNote::UnknownQuantization);
            candidate.exported = Description { note, ..Description::of(candidate.entry) };
            return true;
        }
        // A scale can also be a parameter elsewhere, if an optimizer merged equal constants.
        let is_trained = |usage: &Use<'_>| matches!(usage.slot, Slot::Bias(_) | Slot::Norm);
        let is_part = parts.contains(&position) && !candidate.uses.iter().any(is_trained);
        candidate.exported.scheme.is_some() || !is_part && !candidate.is_activation_parameter()
    });
    Ok(candidates)
}

/// Whether onnxruntime or tf2onnx gives this name to parameters that it has fused.
pub(super) fn is_fusion(name: &str) -> bool {
    let rules = ["ConvBnFusion_", "ConvAddFusion_", "ConvMulFusion_", "MatMulBnFusion_"];
    rules.iter().any(|rule| name.starts_with(rule)) || name.ends_with("_fused_bn")
}

impl<'g> Candidate<'g> {
    /// Whether onnxruntime joined or reordered parameters to make it, for an op of its own.
    fn is_repacked(&self) -> bool {
        let name = strip_number(self.name, "_token_").unwrap_or(self.name);
        let is_new = matches!(name, "reorder" | "bn_scale" | "bn_B")
            || name.contains("qkv_") && !name.contains('.');
        is_new && self.uses.iter().any(|usage| usage.node.short_op().0.starts_with("com.microsoft"))
    }

    /// Finds its uses and aliases.
    ///
    /// Each step takes a node's first input to its output, so no value is met twice.
    fn follow(&mut self, is_transposed: bool) {
        let is_matrix = self.rank() == 2;
        let mut pending = vec![(self.value, self.name, is_transposed)];
        while let Some((value, name, is_transposed)) = pending.pop() {
            for (node, index) in value.uses() {
                let next = ops::output(node).filter(|_| index == 0);
                match (op(node), next) {
                    ("Identity", Some(next)) => {
                        self.aliases.extend(Some(next.name()).filter(|_| !is_transposed));
                        pending.push((next, next.name(), is_transposed));
                    }
                    ("Cast" | "DequantizeLinear", Some(next)) => {
                        pending.push((next, name, is_transposed));
                    }
                    ("QuantizeLinear" | "DynamicQuantizeLinear", Some(next)) => {
                        self.exported.note = Some(WeightNote::QuantizedAtRunTime);
                        pending.push((next, name, is_transposed));
                    }
                    ("Transpose", Some(next)) if is_matrix && ops::swaps_two_axes(node) => {
                        pending.push((next, name, !is_transposed));
                    }
                    _ => self.uses.push(Use::new(node, index, name, is_transposed)),
                }
            }
        }
    }

    pub(super) fn shape(&self) -> &[u64] {
        self.exported.arrangement.shape()
    }

    /// The dtype once any quantization is undone.
    pub(super) fn dtype(&self) -> DType {
        self.exported.scheme.map_or(self.entry.dtype(), |scheme| scheme.dtype)
    }

    pub(super) fn rank(&self) -> usize {
        self.shape().len()
    }

    pub(super) fn is_single(&self) -> bool {
        weights::is_single(self.shape())
    }

    /// Whether its name can be interpreted, and its values are understood.
    pub(super) fn is_open_to_naming(&self) -> bool {
        self.name.len() <= LONGEST_NAME
            && self.exported.note != Some(WeightNote::UnknownQuantization)
    }

    /// Whether it is the weight or the bias of a layer.
    pub(super) fn is_in_layer(&self) -> bool {
        self.uses.iter().any(|usage| match usage.slot {
            Slot::Weight(_) => self.rank() >= 2,
            Slot::Bias(_) => self.rank() >= 1,
            Slot::Norm | Slot::Slope | Slot::Factor | Slot::Addend => false,
            Slot::Setting | Slot::Other => false,
        })
    }

    /// Whether it is the scale or the zero point of values that are computed.
    fn is_activation_parameter(&self) -> bool {
        let is_parameter = |usage: &Use<'_>| {
            let is_slot =
                usage.slot == Slot::Setting || usage.slot == Slot::Other && self.is_single();
            is_slot && ops::is_quantized(usage.node)
        };
        !self.uses.is_empty() && self.uses.iter().all(is_parameter)
    }
}

impl<'g> Use<'g> {
    fn new(node: Node<'g>, index: usize, name: &'g str, mut is_transposed: bool) -> Self {
        let slot = ops::slot(node, index);
        if slot == Slot::Weight(Layer::Product) {
            is_transposed ^= ops::int(node, "transB", 0) != Some(0);
        }
        // `ConvInteger` takes no bias, so its quantizer reshapes the bias and adds it.
        if let ("Reshape", 0) = (op(node), index)
            && let Some((add, addend @ (0 | 1))) = ops::only_user(node)
            && op(add) == "Add"
            && let Some(node) = ops::biased_layer(add, addend)
            && op(node) == "ConvInteger"
            && successors(Some(node), |&node| Some(ops::only_user(node)?.0))
                .take(4)
                .any(|n| n == add)
        {
            let slot = Slot::Bias(Layer::Convolution);
            return Self { node, index: 2, slot, name, is_transposed };
        }
        Self { node, index, slot, name, is_transposed }
    }

    /// The product or convolution whose bias the constant is.
    pub(super) fn biased_layer(&self) -> Option<Node<'g>> {
        match self.slot {
            Slot::Bias(_) => Some(self.node),
            Slot::Addend => ops::biased_layer(self.node, self.index),
            Slot::Weight(_) | Slot::Norm | Slot::Slope | Slot::Factor => None,
            Slot::Setting | Slot::Other => None,
        }
    }
}
