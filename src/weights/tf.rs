//! Finds the weights among a checkpoint's variables, or among a frozen graph's constants.

use std::collections::{HashMap, HashSet};

use super::keras::{self, Read};
use super::{Description, Inventory, WeightNote, is_number, last_part, unnumbered};
use crate::base::error::Result;
use crate::catalog::graph::{Graph, Node, Value};
use crate::catalog::{Catalog, Entry, MissingKind};
use crate::format::tf::checkpoint::object_graph::{self, VARIABLE_SUFFIX};
use crate::format::tf::{needs, nodes};
use crate::tensor::DType;
use crate::weights;

/// What Keras calls the state of its metrics.
const METRICS: &[&str] = &[
    "total",
    "count",
    "true_positives",
    "true_negatives",
    "false_positives",
    "false_negatives",
    "total_confusion_matrix",
];

/// Its variables; or, if it was frozen and has none, its constants.
pub(super) fn saved_model(catalog: &Catalog, inventory: &mut Inventory) -> Result<()> {
    if catalog.entries().any(|entry| entry.is_in_checkpoint()) {
        return variables(catalog, inventory);
    }
    let mut missing = needs::saved_model(catalog)?.into_iter();
    match missing.find(|missing| missing.kind() != MissingKind::LostAsset) {
        Some(variables) => Err(variables.error().clone()),
        None => constants(&nodes::saved_model(catalog)?, inventory),
    }
}

/// The variables that belong to the model, each under its human name unless another has that too.
pub(super) fn variables<'m>(catalog: &'m Catalog, inventory: &mut Inventory) -> Result<()> {
    object_graph::check(catalog)?;
    let entries = catalog.entries().filter(Entry::is_in_checkpoint);
    let mut variables: Vec<_> = entries.filter(|&entry| is_model_variable(entry)).collect();
    // Some releases of Keras 3 export each variable a second time.
    let is_copy = |entry: &Entry<'_>| entry.name().starts_with("_all_variables/");
    let identity = |entry: &Entry<'m>| Some((entry.human_name()?, entry.shape()));
    let originals: HashSet<_> =
        variables.iter().filter(|e| !is_copy(e)).filter_map(identity).collect();
    variables.retain(|entry| {
        !is_copy(entry) || identity(entry).is_none_or(|id| !originals.contains(&id))
    });

    let mut counts = HashMap::<&str, usize>::new();
    for entry in &variables {
        for name in entry.human_name().into_iter().chain([entry.name()]) {
            *counts.entry(name).or_default() += 1;
        }
    }
    variables.into_iter().try_for_each(|entry| {
        let name = entry.human_name().filter(|name| counts[name] == 1).unwrap_or(entry.name());
        inventory.push(Description { name: name.into(), ..Description::of(entry) })
    })
}

fn is_model_variable(entry: Entry<'_>) -> bool {
    let (key, dtype) = (entry.name(), entry.dtype());
    let path = key.strip_suffix(VARIABLE_SUFFIX);
    let own_name = unnumbered(last_part(entry.human_name().unwrap_or_default()));
    // Other attributes are the contents of tables and the positions of iterators.
    let is_variable = path.is_some() || !key.contains("/.ATTRIBUTES/");
    let is_counter = dtype.is_integer() && entry.shape().is_empty();
    let is_seed = matches!(own_name, "seed_generator_state" | "StateVar");
    let is_metric = METRICS.contains(&own_name) || path.is_some_and(is_in_metric);
    // One that cannot be read stays, so that reading the weights reports it.
    let is_numeric = dtype.size().is_some() || dtype == DType::Unknown;
    is_variable && is_numeric && !(is_counter || is_seed || is_metric || entry.is_optimizer_state())
}

/// Whether the path leads through one of the lists in which Keras keeps metrics.
fn is_in_metric(path: &str) -> bool {
    let is_list = |part| matches!(part, "_metrics" | "_compile_metrics" | "_loss_tracker");
    path.contains("keras_api/metrics/") || path.split('/').any(is_list)
}

/// The constants that were variables, or that stand where one would.
pub(super) fn constants<'g>(graph: &'g Graph<'g>, inventory: &mut Inventory) -> Result<()> {
    let (mut constants, mut reads) = (Vec::new(), Vec::new());
    for value in graph.values() {
        let Some(entry) = value.entry() else { continue };
        let mut usage = Usage::of(value);
        if let Some(weight) = usage.describe(entry) {
            inventory.charge_for(&weight)?;
            constants.push(weight);
            reads.push(usage.table.and_then(Read::of_table).or(usage.read.and_then(Read::parse)));
        }
    }
    let names: Vec<Option<String>> = keras::variable_names(&reads);
    // A name must not be taken from a constant that has it, nor be given twice.
    let mut counts = HashMap::<String, usize>::new();
    for name in names.iter().flatten().chain(constants.iter().map(|weight| &weight.name)) {
        *counts.entry(name.clone()).or_default() += 1;
    }
    constants.into_iter().zip(names).try_for_each(|(weight, name)| {
        inventory.push(match name.filter(|name| counts[name] == 1) {
            Some(name) => Description { note: None, ..weight.renamed(name) },
            None => weight,
        })
    })
}

/// What a graph does with a constant.
#[derive(Default)]
struct Usage<'g> {
    /// Whether it is read like a TF1 variable, whose name it then has.
    is_tf1_variable: bool,
    /// The `ReadVariableOp` that a TF2 variable left behind.
    read: Option<&'g str>,
    /// The node that looks rows up in it.
    table: Option<&'g str>,
    is_in_layer: bool,
    is_quantized: bool,
    is_initial_value: bool,
}

impl<'g> Usage<'g> {
    fn of(constant: Value<'g>) -> Self {
        let (mut usage, name) = (Self::default(), constant.name());
        let mut pending = Vec::from([constant]);
        // Each step takes a node's first input to its output, so no value is met twice.
        while let Some(value) = pending.pop() {
            for (node, index) in value.uses().filter(|&(node, index)| node.input(index).is_some()) {
                if let ("Identity" | "Cast", 0) = (node.short_op().1, index) {
                    pending.extend(node.outputs());
                }
                usage.add(node, index, name);
            }
        }
        usage
    }

    fn add(&mut self, node: Node<'g>, index: usize, constant: &str) {
        let suffix = node.name().strip_prefix(constant);
        match (node.short_op().1, index) {
            ("Identity", 0) if matches!(suffix, Some("/read" | "/Read/ReadVariableOp")) => {
                self.is_tf1_variable = true;
            }
            ("Identity", 0) if keras::is_read(node.name()) => {
                self.read.get_or_insert(node.name());
            }
            ("Gather" | "GatherV2" | "ResourceGather", 0) => self.table = Some(node.name()),
            ("MatMul" | "BatchMatMulV2" | "BiasAdd" | "Conv2D" | "Conv3D" | "Einsum", 1)
            | ("DepthwiseConv2dNative" | "Conv2DBackpropInput", 1)
            | ("FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3", 1..) => {
                self.is_in_layer = true
            }
            ("Assign" | "AssignVariableOp", 1) => self.is_initial_value = true,
            (op, _) => self.is_quantized |= op == "Dequantize" || op.starts_with("Quantized"),
        }
    }

    fn describe(&mut self, entry: Entry<'_>) -> Option<Description> {
        let (name, dtype, shape) = (entry.name(), entry.dtype(), entry.shape());
        // TF2 names the constant after its reader. Another name is the variable's own.
        let is_named_after_op = name.ends_with("/resource") || is_number(last_part(name));
        if !is_named_after_op {
            self.is_tf1_variable |= self.read.take().is_some();
            self.table = self.table.filter(|_| !self.is_tf1_variable);
        }
        let is_variable = self.is_tf1_variable || self.read.is_some();
        let is_float = dtype.is_float() || dtype.is_complex();
        let is_parameter = match () {
            () if self.is_initial_value || shape.contains(&0) => false,
            () if is_variable => is_float || dtype.is_real() && !shape.is_empty(),
            () if self.is_in_layer || self.table.is_some() && shape.len() > 1 => is_float,
            () => is_float && !weights::is_single(shape) && !keras::is_literal(name),
        };
        let note = match () {
            () if self.is_quantized => Some(WeightNote::UnknownQuantization),
            () if !is_variable && keras::is_folded(name) => Some(WeightNote::Computed),
            () if is_named_after_op => Some(WeightNote::Unnamed),
            () => None,
        };
        self.table = self.table.filter(|_| is_named_after_op);
        (is_parameter || self.is_quantized || dtype == DType::Unknown)
            .then(|| Description { note, ..Description::of(entry) })
    }
}
