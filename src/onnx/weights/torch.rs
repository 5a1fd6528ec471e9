//! Names and layouts as in PyTorch's `state_dict`.
//!
//! Both exporters keep the name of a parameter that they store unchanged. One that they transpose,
//! reshape or fold gets a made-up name, and its own must be read off the node that uses it.

use alloc::{collections::BTreeSet, format, string::String, vec::Vec};
use std::collections::HashMap;

use super::Naming;
use super::candidate::{Candidate, Use};
use super::dynamo::{Fold, Metadata};
use super::modules::Modules;
use super::ops::{self, Layer, Slot};
use crate::error::Result;
use crate::graph::{Graph, Node};
use crate::weight::{self, Description, Inventory, LONGEST_NAME, WeightNote};

pub(super) struct Torch<'g> {
    metadata: Metadata<'g>,
    modules: Modules<'g>,
    /// The names that were kept.
    kept: BTreeSet<&'g str>,
    /// The name and the length of each layer's own bias, by the position of the layer's node.
    biases: HashMap<usize, (&'g str, u64)>,
    /// Whether the quantizer marked the matrices that it transposed, as older ones did not.
    marks_transposes: bool,
}

/// What an exporter did to a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    Transposed,
    /// It has axes of length 1, for broadcasting.
    Unsqueezed,
    Computed,
}

impl<'g> Torch<'g> {
    pub(super) fn study(
        graph: &'g Graph<'g>,
        candidates: &[Candidate<'g>],
        inventory: &mut Inventory,
    ) -> Result<Self> {
        let mut torch = Self {
            metadata: Metadata::read(graph.model(), inventory)?,
            modules: Modules::read(graph, inventory)?,
            kept: BTreeSet::new(),
            biases: HashMap::new(),
            marks_transposes: candidates.iter().any(|c| c.entry.name().contains("_Transposed")),
        };
        for candidate in candidates.iter().filter(|candidate| candidate.is_open_to_naming()) {
            let mut users = HashMap::<&str, usize>::new();
            let uses = || candidate.uses.iter().filter(|one| one.name.len() <= LONGEST_NAME);
            uses().for_each(|one| *users.entry(one.name).or_default() += 1);
            for one in uses() {
                if let Slot::Weight(_) | Slot::Slope = one.slot {
                    torch.modules.note_weight(one.node, candidate.name);
                }
                if torch.is_made_up(one.name) {
                    continue;
                }
                torch.kept.insert(one.name);
                torch.modules.learn(one.node, one.name);
                // Optimizers merge equal biases, so a shared one says nothing about its layers.
                if let (Some(layer), &[len], 1) =
                    (one.biased_layer(), candidate.exported.arrangement.shape(), users[one.name])
                {
                    torch.biases.insert(layer.position(), (one.name, len));
                }
            }
        }
        Ok(torch)
    }

    /// Whether the exporter or an optimizer chose this name.
    pub(super) fn is_made_up(&self, name: &str) -> bool {
        if self.metadata.has_signature() {
            return self.metadata.is_saved(name).is_none();
        }
        let numbered = weight::strip_number(name, "_");
        name.starts_with("onnx::")
            || name.starts_with('/')
            || name.ends_with("_transposed")
            || weight::is_number(name)
            || matches!(numbered, Some("val" | "_val" | "_v" | "ortshared"))
    }

    /// Whether the exporter shows that no parameter went into it.
    pub(super) fn is_constant(&self, candidate: &Candidate<'_>) -> bool {
        if let Some(is_saved) = self.metadata.is_saved(candidate.name) {
            return !is_saved;
        }
        let is_literal = match self.metadata.fold(candidate.name) {
            Some(fold) => fold == Fold::Constants,
            None if candidate.name.starts_with('/') => {
                candidate.name.rsplit('/').next().is_some_and(|op| op.starts_with("Constant"))
            }
            None => candidate.value.producer().is_some() && self.is_made_up(candidate.name),
        };
        is_literal && !candidate.is_in_layer()
    }

    /// What is known of a constant that keeps a made-up name.
    pub(super) fn note(&self, candidate: &Candidate<'_>) -> WeightNote {
        if self.metadata.fold(candidate.name).is_some() {
            WeightNote::Computed
        } else {
            WeightNote::Unnamed
        }
    }

    /// Every name that the graph gives the candidate.
    pub(super) fn claim(
        &self,
        candidate: &Candidate<'g>,
        mut claim: impl FnMut(Naming) -> Result<()>,
    ) -> Result<()> {
        let exported = || candidate.exported.clone();
        let is_made_up = self.is_made_up(candidate.name);
        let mut is_renamed = false;
        let folded = self.folded(candidate);
        let telling =
            candidate.uses.iter().filter(|one| !matches!(one.slot, Slot::Setting | Slot::Other));
        let found = telling.flat_map(|one| {
            let by_dynamo = self.by_origin(candidate, one);
            let otherwise = by_dynamo[0].is_none() && folded.is_none();
            by_dynamo
                .into_iter()
                .chain([otherwise.then(|| self.by_graph(candidate, one)).flatten()])
        });
        for (name, change) in folded.clone().into_iter().chain(found.flatten()) {
            let mut weight = exported();
            match change {
                Change::None => {}
                Change::Transposed => weight.arrangement.permute(&[1, 0]),
                Change::Unsqueezed => match weight.into_vector() {
                    Some(vector) => weight = vector,
                    None => continue,
                },
                Change::Computed => weight.note = Some(WeightNote::Computed),
            }
            if name != candidate.name {
                is_renamed = true;
                claim(Naming {
                    weight: weight.renamed(name),
                    is_exact: change != Change::Computed,
                })?;
            }
        }
        // The TorchScript exporter can give an input's name to the first parameter.
        let is_misnamed =
            is_renamed && !candidate.name.contains('.') && !self.metadata.has_signature();
        if !is_made_up && !is_misnamed {
            claim(Naming { weight: self.as_kept(candidate), is_exact: true })?;
        }
        for &alias in &candidate.aliases {
            let is_parameter =
                alias.rsplit_once('.').is_some_and(|(_, last)| !weight::is_number(last));
            if is_parameter && self.kept.contains(alias) {
                claim(Naming {
                    weight: Description { name: alias.into(), ..exported() },
                    is_exact: true,
                })?;
            }
        }
        Ok(())
    }

    /// A parameter that kept its name, though perhaps not its values or its layout.
    fn as_kept(&self, candidate: &Candidate<'_>) -> Description {
        let mut weight = candidate.exported.clone();
        let is_in_layer = |one: &&Use<'_>| matches!(one.slot, Slot::Weight(_) | Slot::Bias(_));
        let Some(one) = candidate.uses.iter().find(is_in_layer) else { return weight };
        let origin = self.metadata.origin(one.node);
        let has_folded_bias = candidate.value.scope().value(&format!("{}_bias", candidate.name));
        if has_folded_bias.is_some() && self.metadata.has_signature()
            || origin.is_some_and(|origin| origin.function.contains("batch_norm"))
        {
            return Description {
                is_name_inferred: true,
                note: Some(WeightNote::Computed),
                ..weight
            };
        }
        // An older onnxruntime turned a `Gemm` into a `MatMul`, transposing without a trace.
        if one.slot == Slot::Weight(Layer::Product)
            && candidate.rank() == 2
            && !one.is_transposed
            && !self.marks_transposes
            && let Some(gemm) = replaced_gemm(one.node)
        {
            match self.modules.module(one.node) {
                Some(module) if module.is_only(Layer::Product) => {
                    weight.arrangement.permute(&[1, 0])
                }
                // GPT-2's `Conv1D`, which reshapes its input, or a module that calls `F.linear`.
                Some(_)
                    if candidate.name.ends_with("proj_weight")
                        || candidate.name.ends_with(".out_proj.weight") =>
                {
                    weight.arrangement.permute(&[1, 0]);
                }
                Some(module) if module.is_leaf() => {}
                None if gemm.starts_with("node_linear") => weight.arrangement.permute(&[1, 0]),
                None if gemm.starts_with("node_addmm") => {}
                Some(_) | None => weight.note = Some(WeightNote::UnknownLayout),
            }
        }
        weight
    }

    /// A constant that dynamo's optimizer made of one parameter.
    fn folded(&self, candidate: &Candidate<'_>) -> Option<(String, Change)> {
        // It folds a batch norm into the kernel in place, and names a new bias after the kernel.
        if let Some(kernel) = candidate.name.strip_suffix("_bias")
            && self.metadata.is_saved(candidate.name).is_none()
            && self.metadata.is_saved(kernel).is_some()
        {
            return Some((member(kernel.strip_suffix(".weight")?, "bias"), Change::Computed));
        }
        let Fold::Parameter(source) = self.metadata.fold(candidate.name)? else { return None };
        // A constant is named after its op, or numbered if it is a step within one: in `linear`.
        let op = weight::strip_number(candidate.name, "_").unwrap_or(candidate.name);
        let is_right_matrix = |one: &Use<'_>| one.slot == Slot::Weight(Layer::Product);
        let is_transpose = matches!(op, "t" | "numpy_t" | "m_t")
            || op == "val" && candidate.uses.iter().any(is_right_matrix);
        (is_transpose && candidate.rank() == 2).then(|| (source.into(), Change::Transposed))
    }

    /// By the call that the node came from: its argument, and the weight of the calling module.
    /// The two differ if they are tied.
    fn by_origin(&self, candidate: &Candidate<'_>, one: &Use<'_>) -> [Option<(String, Change)>; 2] {
        let Some(origin) = self.metadata.origin(one.node) else { return [None, None] };
        let linear = linear_change(candidate, one);
        let is_convolution = origin.function.starts_with("conv");
        let argument = match (origin.function, one.slot) {
            ("linear", Slot::Weight(Layer::Product)) => linear.map(|change| (1, change)),
            ("linear", Slot::Bias(Layer::Product) | Slot::Addend) => Some((2, Change::None)),
            ("addmm", Slot::Bias(Layer::Product)) => Some((0, Change::None)),
            ("embedding", Slot::Weight(Layer::Lookup)) => Some((0, Change::None)),
            (_, Slot::Weight(Layer::Convolution) | Slot::Bias(Layer::Convolution)) => {
                is_convolution.then_some((one.index, Change::None))
            }
            ("layer_norm" | "rms_norm" | "_native_batch_norm_legit_no_training", Slot::Norm) => {
                Some((one.index, Change::None))
            }
            ("group_norm", Slot::Factor) | ("prelu", Slot::Slope) => Some((1, Change::Unsqueezed)),
            ("group_norm", Slot::Addend) => Some((2, Change::Unsqueezed)),
            ("mul", Slot::Factor) if !self.is_made_up(candidate.name) => {
                Some((one.index, Change::None))
            }
            _ => None,
        };
        let argument = argument.and_then(|(position, change)| {
            Some((self.metadata.argument(origin, position)?.into(), change))
        });
        let own = match (origin.class.rsplit('.').next(), one.slot) {
            _ if !origin.class.starts_with("torch.nn.") => None,
            (Some("Linear"), Slot::Weight(Layer::Product)) => linear,
            (Some("Embedding"), Slot::Weight(Layer::Lookup)) => Some(Change::None),
            (_, Slot::Weight(Layer::Convolution)) if is_convolution && argument.is_none() => {
                Some(Change::Computed)
            }
            _ => None,
        };
        let own =
            own.map(|change| (member(origin.module, "weight"), change)).map(|(name, change)| {
                let is_absent =
                    self.metadata.has_signature() && self.metadata.is_saved(&name).is_none();
                (name, if is_absent && change == Change::None { Change::Computed } else { change })
            });
        match (argument, own) {
            (None, own) => [own, None],
            (argument, own) => [argument, own],
        }
    }

    /// By the node's scope, or else by the bias that follows it.
    fn by_graph(&self, candidate: &Candidate<'_>, one: &Use<'_>) -> Option<(String, Change)> {
        let is_literal =
            candidate.value.producer().is_some() && candidate.exported.scheme.is_none();
        if is_literal || candidate.name.contains("/Constant") && candidate.exported.scheme.is_none()
        {
            return None;
        }
        self.by_scope(candidate, one).or_else(|| self.by_bias(candidate, one))
    }

    fn by_scope(&self, candidate: &Candidate<'_>, one: &Use<'_>) -> Option<(String, Change)> {
        let module = self.modules.module(one.node)?;
        let is_made_up = self.is_made_up(candidate.name);
        // One that kept its name can still be tied to this module's weight.
        let is_tied = candidate.name.ends_with(".weight");
        let (member_name, change) = match one.slot {
            Slot::Weight(Layer::Product) if module.is_only(Layer::Product) => {
                let is_linear = if is_made_up {
                    // Other constants come from `addmm`, or are products of parameters.
                    one.is_transposed
                        || !ops::op(one.node).contains("Gemm")
                        || candidate.name.starts_with("onnx::MatMul")
                } else {
                    is_tied && one.is_transposed
                };
                ("weight", linear_change(candidate, one).filter(|_| is_linear)?)
            }
            Slot::Weight(Layer::Lookup)
                if module.is_only(Layer::Lookup) && candidate.rank() == 2 =>
            {
                let is_misnamed =
                    !is_made_up && !candidate.name.contains('.') && candidate.uses.len() == 1;
                (is_tied || is_misnamed).then_some(("weight", Change::None))?
            }
            _ if !is_made_up => return None,
            Slot::Weight(Layer::Convolution) if module.has_one(Layer::Convolution) => {
                ("weight", Change::Computed)
            }
            Slot::Bias(Layer::Convolution) if module.has_one(Layer::Convolution) => {
                ("bias", Change::Computed)
            }
            _ if !module.is_leaf() => return None,
            Slot::Slope => ("weight", Change::Unsqueezed),
            // `GroupNorm` becomes an instance norm, a product and a sum.
            Slot::Factor if module.has_instance_norm => ("weight", Change::Unsqueezed),
            Slot::Addend if module.has_instance_norm => ("bias", Change::Unsqueezed),
            Slot::Weight(_) | Slot::Bias(_) | Slot::Factor | Slot::Addend => return None,
            Slot::Norm | Slot::Setting | Slot::Other => return None,
        };
        // The exporter merges no initializers that are also inputs.
        let path = self.modules.path(one.node, candidate.value.input_position().is_none())?;
        // A module that uses the weight of a child or of its parent has none of its own.
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
        };
        let is_own = if is_made_up {
            !path.is_empty() || module.is_leaf()
        } else {
            !path.is_empty() && !is_within(candidate.name, &path)
        };
        is_own.then(|| (member(&path, member_name), change))
    }

    fn by_bias(&self, candidate: &Candidate<'_>, one: &Use<'_>) -> Option<(String, Change)> {
        (one.slot == Slot::Weight(Layer::Product) && self.is_made_up(candidate.name))
            .then_some(())?;
        let &(bias, len) = self.biases.get(&one.node.position())?;
        let change = linear_change(candidate, one)?;
        (candidate.exported.arrangement.shape()[usize::from(!one.is_transposed)] == len)
            .then_some(())?;
        if let Some(prefix) = bias.strip_suffix("in_proj_bias") {
            return Some((format!("{prefix}in_proj_weight"), change));
        }
        // A module with other parameters is no `Linear`: BERT's head lends its bias to a child.
        let prefix = bias.strip_suffix("bias").filter(|prefix| prefix.ends_with('.'))?;
        let mut members = self.kept.range(prefix..).take_while(|name| name.starts_with(prefix));
        (members.next() == Some(&bias) && members.next().is_none())
            .then(|| (format!("{prefix}weight"), change))
    }
}

/// How a right matrix differs from the weight of a `Linear`, which multiplies by its transpose.
fn linear_change(candidate: &Candidate<'_>, one: &Use<'_>) -> Option<Change> {
    (candidate.rank() == 2).then_some(if one.is_transposed {
        Change::None
    } else {
        Change::Transposed
    })
}

/// The name of the `Gemm` that onnxruntime replaced with this node.
fn replaced_gemm<'g>(node: Node<'g>) -> Option<&'g str> {
    let name = node.name().strip_suffix("_quant").unwrap_or(node.name()).strip_suffix("_MatMul")?;
    let last = name.rsplit('/').next()?;
    (last.starts_with("Gemm") || last.starts_with("node_")).then_some(last)
}

fn member(module: &str, name: &str) -> String {
    [module, name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}
