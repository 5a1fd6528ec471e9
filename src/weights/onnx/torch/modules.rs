//! The modules of a model that TorchScript exported, from node names like `/layer.0/dense/MatMul`.
//!
//! A scope is a call of `forward`, so it is close to a module's path, but not the same:
//!
//! | Node | Module | Why |
//! | --- | --- | --- |
//! | `/body/body.0/Conv` | `body.0` | A child of a `Sequential` repeats its parent's name |
//! | `/fc_1/MatMul` | `fc`, or `fc_1` | A second call is numbered |
//! | `/q_1/MatMul` | `other.q` | Two modules of one name are numbered like two calls |
//! | `/q/MatMul` | `heads.q` | A `ModuleDict`, or a module whose method is called, has no scope |
//!
//! Parameters that kept their names show the true paths. Where they show that a level is missing,
//! and not what it is, there is no path.

use std::collections::HashMap;

use crate::base::error::Result;
use crate::catalog::graph::{Graph, Node};
use crate::weights::onnx::ops::{self, Layer};
use crate::weights::{Inventory, LONGEST_NAME, strip_number, unnumbered};

pub(super) struct Modules<'g> {
    all: Vec<Module<'g>>,
    children: HashMap<(usize, &'g str), usize>,
    /// By the position of the node.
    of_node: Vec<Option<u32>>,
    /// The paths of lists, by the module that runs them and their name. `None` if there are several.
    lists: HashMap<(usize, &'g str), Option<&'g str>>,
}

#[derive(Default)]
pub(super) struct Module<'g> {
    parent: Option<usize>,
    name: &'g str,
    /// As the name of a parameter shows it.
    path: Option<&'g str>,
    /// Whether a level is missing between it and some child.
    hides_levels: bool,
    /// Whether a sibling with another weight has the same name, but for a number.
    has_namesake: bool,
    has_children: bool,
    /// Whether it has nodes or children that a `Sequential` would not.
    is_custom: bool,
    /// Whether it has ops that neither `Linear` nor `Embedding` has.
    has_other_ops: bool,
    layers: [u32; 3],
    pub has_instance_norm: bool,
    /// The exported name of its layer's weight.
    weight: Option<&'g str>,
}

impl Module<'_> {
    pub(super) fn has_one(&self, layer: Layer) -> bool {
        self.layers[layer as usize] == 1
    }

    /// Whether it computes one layer and nothing else.
    pub(super) fn is_only(&self, layer: Layer) -> bool {
        self.has_one(layer)
            && self.layers.iter().sum::<u32>() == 1
            && self.is_leaf()
            && !self.has_other_ops
    }

    /// Whether it has no child, and no product or convolution.
    pub(super) fn has_no_layers(&self) -> bool {
        let [products, convolutions, _] = self.layers;
        self.is_leaf() && products + convolutions == 0
    }

    /// Whether a module at `path` would have its name.
    pub(super) fn may_be_at(&self, path: &str) -> bool {
        let last = |name| str::rsplit(name, '.').next().unwrap_or_default();
        [last(self.name), unnumbered(last(self.name))].contains(&last(path))
    }

    pub(super) fn is_leaf(&self) -> bool {
        !self.has_children
    }
}

impl<'g> Modules<'g> {
    pub(super) fn read(graph: &'g Graph<'g>, inventory: &mut Inventory) -> Result<Self> {
        // Each subgraph has a root of its own: the branches of an `If` may hold the same modules.
        let all = graph.scopes().map(|_| Module::default()).collect();
        let (children, lists) = (HashMap::new(), HashMap::new());
        let mut modules = Self { all, children, of_node: Vec::new(), lists };
        for node in graph.nodes() {
            let before = modules.all.len();
            let module = modules.add(node);
            modules.of_node.push(module.map(|id| id as u32));
            inventory.budget.spend((modules.all.len() - before) * 2 * size_of::<Module<'_>>())?;
        }
        Ok(modules)
    }

    fn add(&mut self, node: Node<'g>) -> Option<usize> {
        let (names, op) = split_name(node)?;
        let mut id = node.scope().position();
        for name in names {
            let parent = &mut self.all[id];
            parent.has_children = true;
            parent.is_custom |= index_within(name, parent.name).is_none();
            let parent = Some(id);
            id = *self.children.entry((id, name)).or_insert(self.all.len());
            if id == self.all.len() {
                self.all.push(Module { parent, name, ..Module::default() });
            }
        }
        // A quantizer's nodes are named after the node that they serve.
        let op = op.split('_').next()?;
        let module = &mut self.all[id];
        module.is_custom |= op != "Constant";
        module.has_other_ops |= !matches!(
            op,
            "MatMul"
                | "Gemm"
                | "Add"
                | "Gather"
                | "Transpose"
                | "Cast"
                | "Constant"
                | "QuantizeLinear"
                | "DequantizeLinear"
        );
        module.has_instance_norm |= op == "InstanceNormalization";
        if let Some((layer, ..)) = ops::layer(node) {
            module.layers[layer as usize] += 1;
        }
        Some(id)
    }

    pub(super) fn id(&self, node: Node<'_>) -> Option<usize> {
        self.of_node[node.position()].map(|id| id as usize)
    }

    pub(super) fn module(&self, node: Node<'_>) -> Option<&Module<'g>> {
        self.id(node).map(|id| &self.all[id])
    }

    pub(super) fn note_weight(&mut self, node: Node<'_>, name: &'g str) {
        if let Some(id) = self.id(node) {
            self.all[id].weight = Some(name);
        }
    }

    /// The sibling `fc` of the module `fc_1`.
    fn first_call(&self, module: &Module<'g>) -> Option<usize> {
        self.children.get(&(module.parent?, strip_number(module.name, "_")?)).copied()
    }

    /// Marks each `en` and `en_1` that have different weights: they may be one key of two
    /// `ModuleDict`s. The usual words for a layer are taken for attributes that were numbered by hand.
    pub(super) fn mark_namesakes(&mut self) {
        for id in 0..self.all.len() {
            let Some(first) = self.first_call(&self.all[id]) else { continue };
            let pair = [&self.all[first], &self.all[id]];
            if pair.iter().all(|module| module.path.is_none() && module.weight.is_some())
                && pair[0].weight != pair[1].weight
                && strip_number(pair[0].name, ".").is_none()
                && !matches!(pair[0].name, "fc" | "linear" | "dense" | "conv" | "proj" | "layer")
            {
                (self.all[first].has_namesake, self.all[id].has_namesake) = (true, true);
            }
        }
    }

    /// Whether PEFT keeps the module in a `ModuleDict`, under the name of an adapter.
    fn is_adapter(&self, parent: usize, name: &str) -> bool {
        let name = unnumbered(name);
        name == "default"
            || name != "base_layer" && self.children.contains_key(&(parent, "base_layer"))
    }

    /// The parent, the matrix and the adapter's name, if the module is one of LoRA's two matrices.
    /// Both have the adapter's name, so the second is numbered like a second call.
    fn lora(&self, module: &Module<'g>) -> Option<(usize, &'static str, &'g str)> {
        let parent = module.parent.filter(|&parent| self.is_adapter(parent, module.name))?;
        let is_matrix = |name: &str| {
            let sibling = self.children.get(&(parent, name));
            sibling.is_some_and(|&id| self.all[id].is_only(Layer::Product))
        };
        let first = module.name.strip_suffix("_1").filter(|name| is_matrix(name));
        let (matrix, adapter) = first.map_or(("lora_A", module.name), |name| ("lora_B", name));
        let is_pair = is_matrix(adapter) && is_matrix(&format!("{adapter}_1"));
        let is_wrapper = self.children.contains_key(&(parent, "base_layer"));
        (is_pair && is_wrapper && unnumbered(adapter) != "base_layer")
            .then_some((parent, matrix, adapter))
    }

    /// Learns paths from a parameter that `node` uses, if its name runs through all the scopes.
    pub(super) fn learn(&mut self, node: Node<'_>, parameter: &'g str) -> Option<()> {
        let mut id = self.id(node).filter(|&id| self.all[id].path.is_none())?;
        (parameter.len() <= LONGEST_NAME).then_some(())?;
        let mut path = parameter.rsplit_once('.')?.0;
        let called = self.all[id].name;
        let mut name = [Some(called), strip_number(called, "_")]
            .into_iter()
            .flatten()
            .find(|name| before(path, name).is_some())?;
        let mut paths = Vec::new();
        while let Some(parent) = self.all[id].parent {
            let above = self.all[parent].name;
            let mut rest = before(path, name)?;
            if let (None, Some(index)) = (before(rest, above), index_within(name, above)) {
                rest = before(path, index)?;
            }
            let full = rest.len();
            while self.all[parent].parent.is_some() && before(rest, above).is_none() {
                rest = rest.rsplit_once('.')?.0;
            }
            let is_root = self.all[parent].parent.is_none();
            let is_level_missing = if is_root { full > 0 } else { rest.len() < full };
            paths.push((id, name, path, parent, is_level_missing));
            (id, name, path) = (parent, above, rest);
        }
        for (id, name, path, parent, is_level_missing) in paths {
            self.all[id].path.get_or_insert(path);
            self.all[parent].hides_levels |= is_level_missing;
            if let Some((list, index)) = name.split_once('.') {
                let found = Some(before(path, index)?);
                let known = self.lists.entry((parent, list)).or_insert(found);
                *known = found.filter(|_| *known == found);
            }
        }
        Some(())
    }

    /// The path of the module of `node`, as in the `state_dict`.
    ///
    /// `are_copies_merged` tells that a second call would have the same constant as the first.
    pub(super) fn path(&self, node: Node<'_>, are_copies_merged: bool) -> Option<String> {
        let mut id = self.id(node)?;
        let module = &self.all[id];
        if let (None, Some((parent, matrix, adapter))) = (module.path, self.lora(module)) {
            return self.path_from(parent, vec![adapter, matrix]);
        }
        if module.path.is_none()
            && let Some(first) = self.first_call(module)
        {
            let is_indexed = strip_number(self.all[first].name, ".").is_some();
            if is_indexed || module.weight.is_some() && module.weight == self.all[first].weight {
                id = first;
            } else if !are_copies_merged || module.weight.is_none() {
                return None;
            }
        }
        if are_copies_merged && self.all[id].has_namesake {
            return None;
        }
        self.path_from(id, Vec::new())
    }

    /// The path of a module, followed by `names` in reverse.
    fn path_from(&self, mut id: usize, mut names: Vec<&'g str>) -> Option<String> {
        while let Module { parent: Some(parent_id), name, path, .. } = self.all[id] {
            let parent = &self.all[parent_id];
            let list = name
                .split_once('.')
                .and_then(|(list, index)| Some((index, *self.lists.get(&(parent_id, list))?)));
            match (path, list, index_within(name, parent.name)) {
                (Some(path), ..) => names.push(path),
                (None, Some((index, list)), _) => names.extend([index, list?]),
                // Its parent is a `Sequential`, or else has a list with its own name.
                (None, None, Some(index)) if !parent.is_custom => names.push(index),
                (None, None, None) if !parent.hides_levels && !self.is_adapter(parent_id, name) => {
                    names.push(name)
                }
                (None, None, _) => return None,
            }
            if path.is_some() || list.is_some() {
                break;
            }
            id = parent_id;
        }
        names.reverse();
        Some(names.join("."))
    }
}

/// The scopes in a node's name, and its own last part.
fn split_name(node: Node<'_>) -> Option<(impl Iterator<Item = &str>, &str)> {
    let name = node.name().strip_prefix('/').filter(|name| name.len() <= LONGEST_NAME)?;
    // onnxruntime's optimizer adds the name of each rule that it applies.
    let mut names = name.split('/').filter(|name| !name.is_empty());
    let op = names.rfind(|name| !name.ends_with("Fusion"))?;
    Some((names, op))
}

/// How many nodes of the same op its module ran before it: 2 for `/lstm/LSTM_2`.
pub(super) fn number_in_module(node: Node<'_>) -> Option<u64> {
    let number = split_name(node)?.1.split('_').nth(1);
    Some(number.and_then(|number| number.parse().ok()).unwrap_or(0))
}

/// What comes before the last parts of a dotted `path`, if those are `end`.
fn before<'a>(path: &'a str, end: &str) -> Option<&'a str> {
    let rest = path.strip_suffix(end).filter(|_| !end.is_empty())?;
    if rest.is_empty() { Some(rest) } else { rest.strip_suffix('.') }
}

/// `2` for `body.2` within `body`.
fn index_within<'a>(name: &'a str, parent: &str) -> Option<&'a str> {
    name.strip_prefix(parent)?.strip_prefix('.')
}
