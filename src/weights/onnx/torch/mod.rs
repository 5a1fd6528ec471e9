//! Names and layouts as in PyTorch's `state_dict`.
//!
//! Both exporters keep the name of a parameter that they store unchanged. One that they transpose,
//! reshape or fold gets a made-up name, and its own must be read off the node that uses it.

mod attention;
mod dynamo;
mod metadata;
mod modules;
mod recurrent;
mod script;
mod step;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::metadata::{Fold, Metadata};
use self::modules::Modules;
use self::step::Step;
use super::NameClaim;
use super::candidate::{self, Candidate, Use};
use super::ops::{self, Layer, Slot};
use crate::base::error::Result;
use crate::catalog::graph::{Graph, Node};
use crate::weights::{
    Description, Inventory, LONGEST_NAME, WeightNote, is_number, last_part, strip_number,
};

pub(super) struct Torch<'g> {
    metadata: Metadata<'g>,
    modules: Modules<'g>,
    /// The names of parameters that the exporter stored unchanged.
    kept: BTreeSet<&'g str>,
    /// The name and the length of each layer's own bias, by the position of the layer's node.
    biases: HashMap<usize, (&'g str, u64)>,
    /// Each kernel `w` that has a bias `w_bias`, as onnxscript calls one that a batch norm left.
    rebiased: HashSet<&'g str>,
    /// Whether the nodes have dynamo's names, which outlive its metadata.
    is_dynamo: bool,
    /// Whether the quantizer marked the matrices that it transposed, as older ones did not.
    marks_transposes: bool,
}

/// The parameter that a constant stands for.
#[derive(Clone)]
struct Parameter {
    name: String,
    change: Change,
    is_computed: bool,
    assumed_layer: Option<&'static str>,
}

/// What an exporter did to a parameter's layout.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    Transposed,
    /// It has axes of length 1, for broadcasting.
    Unsqueezed,
}

impl Parameter {
    fn new(name: &str, change: Change) -> Self {
        Self { name: name.into(), change, is_computed: false, assumed_layer: None }
    }

    /// Marks a name that is right only if the module is this class of `torch.nn`.
    fn assuming(self, layer: &'static str) -> Self {
        Self { assumed_layer: Some(layer), ..self }
    }

    /// What the exporter made in place of a parameter.
    fn computed(name: &str) -> Self {
        Self { is_computed: true, ..Self::new(name, Change::None) }
    }

    /// The same as a member of the module with this path.
    fn within(self, module: &str) -> Self {
        if module.is_empty() {
            self
        } else {
            Self { name: format!("{module}.{}", self.name), ..self }
        }
    }

    /// Undoes the change.
    fn restore(self, mut weight: Description) -> Option<NameClaim> {
        match self.change {
            Change::None => {}
            Change::Transposed => weight.arrangement.permute(&[1, 0]),
            Change::Unsqueezed => weight = weight.into_vector()?,
        }
        if self.is_computed {
            weight.note = Some(WeightNote::Computed);
        }
        weight.assumed_layer = self.assumed_layer;
        Some(NameClaim { weight: weight.renamed(self.name), is_exact: !self.is_computed })
    }
}

impl Change {
    /// How a right matrix differs from the weight of a `Linear`, which multiplies by its transpose.
    fn of_linear(candidate: &Candidate<'_>, usage: &Use<'_>) -> Option<Self> {
        let change = if usage.is_transposed { Self::None } else { Self::Transposed };
        (candidate.rank() == 2).then_some(change)
    }
}

impl<'g> Torch<'g> {
    pub(super) fn study(
        graph: &'g Graph<'g>,
        candidates: &[Candidate<'g>],
        inventory: &mut Inventory,
    ) -> Result<Self> {
        let mut torch = Self {
            metadata: Metadata::read(graph.catalog(), inventory)?,
            modules: Modules::read(graph, inventory)?,
            kept: BTreeSet::new(),
            biases: HashMap::new(),
            rebiased: HashSet::new(),
            is_dynamo: graph
                .nodes()
                .any(|node| node.name().trim_start_matches("fused ").starts_with("node_")),
            marks_transposes: candidates.iter().any(|c| c.entry.name().contains("_Transposed")),
        };
        for Candidate { name, uses, .. } in candidates {
            if name.ends_with("weight_bias")
                && torch.metadata.is_saved(name).is_none()
                && uses.iter().any(|usage| usage.index == 2 || usage.biased_layer().is_some())
            {
                torch.rebiased.extend(name.strip_suffix("_bias"));
            }
        }
        for candidate in candidates.iter().filter(|candidate| candidate.is_open_to_naming()) {
            let mut users = HashMap::<_, usize>::new();
            // The branches of an `If` may hold the same layers, so each counts its own users.
            let key = |usage: &Use<'g>| (usage.name, usage.node.scope().position());
            let uses = || candidate.uses.iter().filter(|usage| usage.name.len() <= LONGEST_NAME);
            uses().for_each(|usage| *users.entry(key(usage)).or_default() += 1);
            for usage in uses() {
                let is_recurrent = usage.index == 1 && recurrent::class(usage.node).is_some();
                if is_recurrent || matches!(usage.slot, Slot::Weight(_) | Slot::Slope) {
                    torch.modules.note_weight(usage.node, candidate.name);
                }
                if torch.is_made_up(usage.name) {
                    continue;
                }
                torch.kept.insert(usage.name);
                torch.modules.learn(usage.node, usage.name);
                // Optimizers merge equal biases, so a shared one says nothing about its layers.
                if let (Some(layer), &[len], 1) =
                    (usage.biased_layer(), candidate.shape(), users[&key(usage)])
                {
                    torch.biases.insert(layer.position(), (usage.name, len));
                }
            }
        }
        torch.modules.mark_namesakes();
        Ok(torch)
    }

    /// Whether the exporter or an optimizer chose this name.
    pub(super) fn is_made_up(&self, name: &str) -> bool {
        if self.metadata.has_signature() {
            return self.metadata.is_saved(name).is_none();
        }
        let numbered = strip_number(name, "_");
        name.starts_with("onnx::")
            || name.starts_with('/')
            || name.ends_with("_transposed")
            || name.ends_with("_out0")
            || is_number(name)
            || matches!(numbered, Some("val" | "_val" | "_v"))
            || numbered.is_some_and(|name| name.ends_with("_merged"))
            || ["ortshared_", "fused_DQ_"].iter().any(|prefix| name.starts_with(prefix))
            || candidate::is_fusion(name)
            || self.new_bias(name).is_some()
            || self.is_dynamo && Step::of(name) != Step::Unknown
    }

    /// Whether the exporter shows that no parameter went into it.
    pub(super) fn is_constant(&self, candidate: &Candidate<'_>) -> bool {
        if let Some(is_saved) = self.metadata.is_saved(candidate.name) {
            return !is_saved;
        }
        let is_literal = match self.metadata.fold(candidate.name) {
            Some(fold) => fold == Fold::Constants,
            None if candidate.name.starts_with('/') => {
                last_part(candidate.name).starts_with("Constant")
            }
            None => candidate.value.producer().is_some() && self.is_made_up(candidate.name),
        };
        is_literal && !candidate.is_in_layer()
    }

    /// Whether the file shows that its values are not those of any one parameter.
    pub(super) fn is_computed(&self, candidate: &Candidate<'_>) -> bool {
        let Candidate { name, uses, .. } = candidate;
        if candidate.exported.note == Some(WeightNote::Computed)
            || self.rebiased.contains(name)
            || uses.iter().any(|usage| self.has_folded_norm(usage))
        {
            return true;
        }
        // Some old exporters number every parameter, so that a number means nothing.
        if !self.is_made_up(name) || is_number(name) && self.kept.is_empty() {
            return false;
        }
        // An op that takes a parameter as it is gives an exporter no other reason to rename it.
        let takes_it_as_it_is = |usage: &Use<'_>| match usage.slot {
            Slot::Weight(Layer::Product) => {
                usage.is_transposed && name.starts_with("onnx::Gemm")
                    || self.has_computed_matrix(usage.node)
            }
            Slot::Weight(Layer::Convolution) | Slot::Bias(_) | Slot::Norm => true,
            Slot::Factor | Slot::Addend => candidate.rank() == 1,
            Slot::Other => recurrent::class(usage.node).is_some(),
            Slot::Weight(Layer::Lookup) | Slot::Slope | Slot::Setting => false,
        };
        match (self.metadata.fold(name), Step::of(name)) {
            (Some(Fold::Parameter { .. } | Fold::Reshaped), Step::Reshape) => false,
            (Some(_), _) => self.by_fold(candidate).is_none(),
            (None, Step::Copy) => false,
            (None, Step::Arithmetic) => true,
            (None, _) => uses.iter().any(takes_it_as_it_is),
        }
    }

    /// Proposes every name that the graph gives the candidate.
    pub(super) fn name(
        &self,
        candidate: &Candidate<'g>,
        mut propose: impl FnMut(NameClaim) -> Result<()>,
    ) -> Result<()> {
        for usage in &candidate.uses {
            for weight in self.recurrent_parameters(candidate, usage).unwrap_or_default() {
                propose(NameClaim { weight, is_exact: true })?;
            }
        }
        let is_computed = self.is_computed(candidate);
        let guessed =
            |found: Parameter| Parameter { is_computed: is_computed || found.is_computed, ..found };
        let folded = self.new_bias(candidate.name).or_else(|| self.by_fold(candidate).map(guessed));
        let is_telling = |usage: &&Use<'_>| !matches!(usage.slot, Slot::Setting | Slot::Other);
        let by_use = candidate.uses.iter().filter(is_telling).flat_map(|usage| {
            match [self.by_argument(candidate, usage), self.by_caller(candidate, usage)] {
                [None, None] if folded.is_none() => {
                    [self.by_node(candidate, usage).map(guessed), None]
                }
                [None, weight] => [None, weight.map(guessed)],
                // The call was given the parameter itself, whatever steps it took on it.
                found => found,
            }
        });
        let mut is_renamed = false;
        for parameter in folded.clone().into_iter().chain(by_use.flatten()) {
            if parameter.name != candidate.name
                && let Some(naming) = parameter.restore(candidate.exported.clone())
            {
                is_renamed = true;
                propose(naming)?;
            }
        }
        // The TorchScript exporter can give an input's name to the first parameter.
        let is_misnamed =
            is_renamed && !candidate.name.contains('.') && !self.metadata.has_signature();
        if !self.is_made_up(candidate.name) && !is_misnamed {
            let mut weight = self.as_kept(candidate);
            if is_computed {
                weight.note = Some(WeightNote::Computed);
            }
            propose(NameClaim { weight, is_exact: true })?;
        }
        for &alias in &candidate.aliases {
            let member = alias.rsplit_once('.').map(|(_, member)| member);
            if member.is_some_and(|member| !is_number(member)) && self.kept.contains(alias) {
                let weight = Description { name: alias.into(), ..candidate.exported.clone() };
                propose(NameClaim { weight, is_exact: true })?;
            }
        }
        Ok(())
    }

    /// A parameter that kept its name, though perhaps not its layout.
    fn as_kept(&self, candidate: &Candidate<'_>) -> Description {
        let mut weight = candidate.exported.clone();
        let is_in_layer = |usage: &&Use<'_>| matches!(usage.slot, Slot::Weight(_) | Slot::Bias(_));
        let Some(usage) = candidate.uses.iter().find(is_in_layer) else { return weight };
        if self.is_dynamo && matches!(ops::op(usage.node), "FusedConv" | "FusedGemm") {
            weight.note = Some(WeightNote::UnknownFusion);
        }
        let is_matrix = usage.slot == Slot::Weight(Layer::Product) && candidate.rank() == 2;
        if is_matrix && !usage.is_transposed && !self.marks_transposes {
            match self.was_transposed_gemm(candidate.name, usage.node) {
                Some(true) => weight.arrangement.permute(&[1, 0]),
                Some(false) => {}
                None => weight.note = Some(WeightNote::UnknownLayout),
            }
        }
        weight
    }

    /// Whether `node` replaces a `Gemm` that transposed its matrix. An older onnxruntime then
    /// stored the transpose under the same name, so only the kind of module tells.
    fn was_transposed_gemm(&self, matrix: &str, node: Node<'_>) -> Option<bool> {
        let name = node.name().strip_suffix("_quant").unwrap_or(node.name());
        let gemm = name.strip_suffix("_MatMul").map(last_part);
        let Some(gemm) = gemm.filter(|op| op.starts_with("Gemm") || op.starts_with("node_")) else {
            return Some(false);
        };
        match self.modules.module(node) {
            _ if gemm.starts_with("node_linear") || matrix.ends_with(".out_proj.weight") => {
                Some(true)
            }
            _ if gemm.starts_with("node_addmm") => Some(false),
            Some(module) if module.is_only(Layer::Product) => Some(true),
            // GPT-2's `Conv1D` reshapes its input, and has the matrix the other way round.
            Some(module) if module.is_leaf() && module.has_one(Layer::Product) => Some(false),
            Some(_) | None => None,
        }
    }
}
