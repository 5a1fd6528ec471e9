//! What PyTorch's dynamo exporter writes into metadata: the parameters, and each node's call.

use std::collections::HashMap;

use super::recurrent::is_of_gates;
use super::step::Step;
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::catalog::graph::Node;
use crate::format::onnx::schema::{graph, model, node, string_entry, value_info};
use crate::proto::{Fields, Parts};
use crate::weights::onnx::ops;
use crate::weights::{Inventory, LONGEST_NAME, unnumbered};

const SIGNATURE: &str = "pkg.torch.export.ExportedProgram.graph_signature";
const FOLDED_FROM: &str = "pkg.onnxscript.optimizer.folded_from";

#[derive(Default)]
pub(super) struct Metadata<'m> {
    /// The names in the `state_dict`, by what the traced program calls them.
    targets: HashMap<&'m str, &'m str>,
    /// For each tensor of the traced model, whether it is in the `state_dict`.
    is_saved: HashMap<&'m str, bool>,
    /// By the name of a constant that the optimizer computed.
    folds: HashMap<&'m str, Fold<'m>>,
    /// By the name of a node's first output.
    calls: HashMap<&'m str, TracedCall<'m>>,
}

/// What went into a folded constant, before the last step, which its own name tells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fold<'m> {
    Constants,
    /// One parameter, through casts and transpositions at most.
    Parameter {
        name: &'m str,
        is_transposed: bool,
    },
    /// One parameter, reshaped.
    Reshaped,
    /// These parameters of a recurrent layer, sliced and joined. The layer takes its sizes from its
    /// first state, so arithmetic that is listed may have been on that.
    Gates {
        names: [&'m str; 4],
        lists_arithmetic: bool,
    },
    /// Several parameters, or arithmetic on one.
    Computed,
}

/// The call that a node came from.
#[derive(Default)]
pub(super) struct TracedCall<'m> {
    /// Such as `linear`.
    pub function: &'m str,
    /// The first few tensors that it was given.
    pub arguments: [&'m str; 5],
    /// Whether its last list has nothing but parameters, and no projection, which ONNX's LSTM lacks.
    pub has_plain_gates: bool,
    /// The path and the class of the module that made the call.
    pub module: &'m str,
    pub class: &'m str,
}

impl<'m> Metadata<'m> {
    pub(super) fn read(catalog: &'m Catalog, inventory: &mut Inventory) -> Result<Self> {
        let root = Fields::new(catalog.structure(), catalog.limits());
        let main = Parts::of_field(root, model::GRAPH, catalog.limits())?;
        let mut metadata = Self::default();
        let mut charge = || inventory.budget.spend(2 * size_of::<(&str, TracedCall<'_>)>());
        for part in main.iter() {
            let signature = lookup(part, graph::METADATA_PROPS, SIGNATURE)?;
            for line in signature.unwrap_or_default().lines() {
                metadata.add_input(line).map_or(Ok(()), |()| charge())?;
            }
        }
        main.for_each(graph::VALUE_INFO, |info| {
            if let Some(sources) = lookup(info, value_info::METADATA_PROPS, FOLDED_FROM)? {
                let name = text(info.last_bytes(value_info::NAME)?);
                metadata.folds.insert(name, metadata.read_fold(name, sources));
                charge()?;
            }
            Ok(())
        })?;
        main.for_each(graph::NODE, |mut node| {
            let get = |key| lookup(node, node::METADATA_PROPS, key);
            if let Some(traced) = get("pkg.torch.onnx.fx_node")? {
                // Both lists end with the call itself.
                let innermost = |list: Option<&'m str>| items(list?).rev().nth(1).filter(is_short);
                let module = innermost(get("pkg.torch.onnx.name_scopes")?).unwrap_or_default();
                let class = innermost(get("pkg.torch.onnx.class_hierarchy")?).unwrap_or_default();
                let call =
                    TracedCall { module, class, ..TracedCall::parse(traced).unwrap_or_default() };
                metadata.calls.insert(text(node.next_bytes(node::OUTPUT)?), call);
                charge()?;
            }
            Ok(())
        })?;
        Ok(metadata)
    }

    /// Reads a line like `b_bn_mean: BUFFER target='bn.mean' persistent=True`.
    fn add_input(&mut self, line: &'m str) -> Option<()> {
        let (placeholder, rest) = line.split_once(": ")?;
        let (kind, rest) = rest.split_once(" target='")?;
        let (target, rest) = rest.split_once('\'')?;
        let is_saved = kind == "PARAMETER" || kind == "BUFFER" && !rest.ends_with("=False");
        self.is_saved.insert(target, is_saved);
        self.targets.extend(is_saved.then_some((placeholder, target)));
        Some(())
    }

    /// Reads the list of every value that went into a constant, intermediate ones included.
    fn read_fold(&self, own_name: &'m str, sources: &'m str) -> Fold<'m> {
        let is_parameter = |name: &&str| match self.has_signature() {
            true => self.is_saved(name) == Some(true),
            false => name.contains('.') && !name.contains('/'),
        };
        let mut parameters = items(sources).filter(is_parameter);
        let Some(name) = parameters.next() else { return Fold::Constants };
        // A cast there and back loses what the narrower type cannot hold.
        let is_cast = |name: &&str| matches!(unnumbered(name), "_to_copy" | "to" | "type_as");
        if items(sources).chain([own_name]).filter(is_cast).count() > 1 {
            return Fold::Computed;
        }
        let (mut is_transposed, mut is_reshaped) = (false, false);
        for step in items(sources).filter(|&source| source != name).map(Step::of) {
            match step {
                Step::Copy => {}
                Step::Transpose => is_transposed = !is_transposed,
                Step::Reshape => is_reshaped = true,
                Step::Arithmetic | Step::Unknown => return gates(sources),
            }
        }
        match parameters.next() {
            Some(_) => Fold::Computed,
            None if is_reshaped => Fold::Reshaped,
            None => Fold::Parameter { name, is_transposed },
        }
    }

    pub(super) fn has_signature(&self) -> bool {
        !self.is_saved.is_empty()
    }

    /// Whether the `state_dict` has this tensor, if the traced model had it at all.
    pub(super) fn is_saved(&self, name: &str) -> Option<bool> {
        self.is_saved.get(name).copied()
    }

    pub(super) fn fold(&self, name: &str) -> Option<Fold<'m>> {
        self.folds.get(name).copied()
    }

    pub(super) fn call(&self, node: Node<'_>) -> Option<&TracedCall<'m>> {
        let output = ops::output(node)?.name();
        self.calls.get(output).filter(|_| node.scope().position() == 0 && !output.is_empty())
    }

    /// The name in the `state_dict` of a call's tensor argument.
    pub(super) fn argument(&self, call: &TracedCall<'_>, position: usize) -> Option<&'m str> {
        self.targets.get(call.arguments.get(position)?).copied()
    }
}

impl<'m> TracedCall<'m> {
    /// Reads `%y : … = call_function[target=torch.ops.aten.linear.default](args = (%x, %p_w), …`.
    fn parse(call: &'m str) -> Option<Self> {
        let (target, arguments) = call.split_once("[target=torch.ops.aten.")?.1.split_once("](")?;
        let last_list = arguments.rsplit_once('[').and_then(|(_, list)| list.split(']').next());
        let is_plain = |name: &str| name.starts_with("%p_") && !name.contains("weight_hr_l");
        let has_plain_gates = last_list.is_some_and(|list| items(list).all(is_plain));
        let mut tensors =
            arguments.split('%').skip(1).filter_map(|rest| rest.split([',', ')', ']']).next());
        let arguments =
            std::array::from_fn(|_| tensors.next().filter(is_short).unwrap_or_default());
        Some(Self {
            function: target.split('.').next().filter(is_short)?,
            arguments,
            has_plain_gates,
            ..Self::default()
        })
    }
}

/// What a constant is that is no single parameter.
fn gates(sources: &str) -> Fold<'_> {
    let mut all = items(sources).filter(is_of_gates);
    let names = std::array::from_fn(|_| all.next().unwrap_or_default());
    let lists_arithmetic = items(sources).any(|source| Step::of(source) == Step::Arithmetic);
    match all.next() {
        None if !names[0].is_empty() => Fold::Gates { names, lists_arithmetic },
        _ => Fold::Computed,
    }
}

/// The value of a key among a message's `metadata_props`.
fn lookup<'m>(mut message: Fields<'m>, number: u32, key: &str) -> Result<Option<&'m str>> {
    while let Some(pair) = message.next_message(number)? {
        if pair.last_bytes(string_entry::KEY)? == Some(key.as_bytes()) {
            return Ok(Some(text(pair.last_bytes(string_entry::VALUE)?)));
        }
    }
    Ok(None)
}

fn is_short(name: &&str) -> bool {
    name.len() <= LONGEST_NAME
}

/// Python writes only UTF-8, so other bytes say nothing.
fn text(bytes: Option<&[u8]>) -> &str {
    bytes.and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
}

/// The strings of a list like `['a', 'b']`.
fn items(list: &str) -> impl DoubleEndedIterator<Item = &str> {
    list.split(',').map(|item| item.trim_matches(['[', ']', ' ', '\'']))
}
