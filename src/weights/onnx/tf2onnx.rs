//! Names and layouts as in TensorFlow, for models that tf2onnx converted.
//!
//! It names constants after the tensors of the frozen graph, and moves a kernel's channels first.

use super::candidate::{Candidate, Use};
use super::ops::{self, Layer, Slot};
use crate::catalog::graph::Node;
use crate::weights::keras::{self, Read};
use crate::weights::{
    Arrangement, Description, Granularity, LONGEST_NAME, WeightNote, last_part, strip_number,
    unnumbered,
};

/// Whether tf2onnx named this constant.
pub(super) fn is_source(name: &str) -> bool {
    node_name(name).is_some() || name.contains(';') || is_made_up(name)
}

fn is_made_up(name: &str) -> bool {
    name.starts_with("const_fold_opt") || name.ends_with("_fused_bn")
}

/// What each candidate was in TensorFlow, if the graph tells.
pub(super) fn restore(candidates: &[&Candidate<'_>]) -> Vec<Option<Description>> {
    let reads: Vec<_> = candidates.iter().map(|candidate| read(candidate)).collect();
    let names = keras::variable_names(&reads);
    let restore = |(candidate, name): (&&Candidate<'_>, Option<String>)| {
        let mut weight = candidate.exported.clone();
        let is_kernel = |usage: &Use<'_>| usage.slot == Slot::Weight(Layer::Convolution);
        match name.or_else(|| tf1_variable(candidate).map(String::from)) {
            Some(name) => weight = weight.renamed(name),
            // A kernel that TensorFlow had has a known layout, whatever its name was.
            None if node_name(candidate.name).is_some()
                && candidate.uses.first().is_some_and(is_kernel) =>
            {
                weight.note = weight.note.or(Some(WeightNote::Unnamed));
            }
            None => return None,
        }
        if is_folded(candidate) {
            weight.note = Some(WeightNote::Computed);
        }
        match candidate.uses.first() {
            Some(usage) if is_kernel(usage) => kernel(weight, candidate, usage),
            _ if is_made_up(candidate.name) && candidate.rank() > 1 => weight.into_vector(),
            _ => Some(weight),
        }
    };
    candidates.iter().zip(names).map(restore).collect()
}

/// Whether arithmetic went into it. tf2onnx multiplies a batch norm's scale into a kernel without
/// renaming that, and only the bias, which is then the norm's offset, shows it.
pub(super) fn is_folded(candidate: &Candidate<'_>) -> bool {
    let has_norms_offset = |usage: &Use<'_>| {
        usage.slot == Slot::Weight(Layer::Convolution)
            && bias_of(usage.node).is_some_and(|bias| bias.contains("/batchnorm/sub"))
    };
    node_name(candidate.name).is_some_and(keras::is_folded)
        || candidate.uses.iter().any(has_norms_offset)
}

/// The name of a convolution's bias, if that is a constant.
fn bias_of<'g>(convolution: Node<'g>) -> Option<&'g str> {
    let bias = convolution.input(ops::layer(convolution)?.2?)?.entry()?;
    Some(bias.name()).filter(|name| name.len() <= LONGEST_NAME)
}

/// The name of the TensorFlow node that gave the constant.
pub(super) fn node_name(name: &str) -> Option<&str> {
    // TensorFlow Lite joins the names of all the nodes that it fused, and can repeat one.
    let unfused = || name.split_once(';').filter(|(a, b)| a == b).map(|(name, _)| name);
    strip_number(name, ":").or_else(unfused)
}

/// A TF1 variable keeps its name in a frozen graph, and is used through `name/read`.
fn tf1_variable<'g>(candidate: &Candidate<'g>) -> Option<&'g str> {
    let name = node_name(candidate.name)?;
    if let Some((variable, _)) = name.rsplit_once("/read/_") {
        return Some(variable);
    }
    // Ops begin with a capital, or have a well-known name; variables do not.
    let is_variable = matches!(
        unnumbered(last_part(name)),
        "kernel"
            | "depthwise_kernel"
            | "pointwise_kernel"
            | "weights"
            | "depthwise_weights"
            | "weight"
            | "bias"
            | "biases"
            | "gamma"
            | "beta"
            | "moving_mean"
            | "moving_variance"
            | "embeddings"
    );
    name.strip_suffix("/read").or(is_variable.then_some(name))
}

/// Where TensorFlow read the variable: by the constant's name, or else by its node's.
fn read<'g>(candidate: &Candidate<'g>) -> Option<Read<'g>> {
    let usage = candidate.uses.first()?;
    let name = node_name(candidate.name);
    (name.is_some() || is_made_up(candidate.name)).then_some(())?;
    match usage.slot {
        Slot::Weight(Layer::Lookup) => Read::of_table(usage.node.name())
            .filter(|_| candidate.rank() == 2 && tf1_variable(candidate).is_none()),
        _ if name.is_some_and(|name| name.contains("ReadVariableOp")) => Read::parse(name?),
        _ if tf1_variable(candidate).is_some() => None,
        Slot::Weight(Layer::Convolution) if is_depthwise(candidate, usage) => {
            Some(layer_of(usage.node)?.by("depthwise"))
        }
        Slot::Weight(Layer::Convolution) => match name {
            Some(name) => Read::by_op(name).filter(|read| read.op().ends_with("ExpandDims_1")),
            None => Some(layer_of(usage.node)?.by("Conv2D")),
        },
        Slot::Bias(Layer::Convolution) if name.is_none() => {
            Some(layer_of(usage.node)?.by("BiasAdd"))
        }
        Slot::Bias(Layer::Convolution) => squeezed_bias(name?),
        Slot::Addend if name.is_none() && !usage.node.name().contains(';') => {
            Read::by_op(usage.node.name()).filter(|read| read.op() == "BiasAdd")
        }
        Slot::Weight(_) | Slot::Bias(_) | Slot::Norm | Slot::Slope | Slot::Factor => None,
        Slot::Addend | Slot::Setting | Slot::Other => None,
    }
}

/// A read in the layer of a convolution. A depthwise one loses its name, but its bias does not.
fn layer_of<'g>(convolution: Node<'g>) -> Option<Read<'g>> {
    let name = Some(convolution.name()).filter(|name| !name.contains(';'));
    name.and_then(Read::by_op).or_else(|| {
        let bias = node_name(bias_of(convolution)?)?;
        Read::parse(bias).or_else(|| squeezed_bias(bias))
    })
}

/// Keras 3 reshapes a convolution's bias, and squeezes it again.
fn squeezed_bias(name: &str) -> Option<Read<'_>> {
    Read::by_op(name).filter(|read| matches!(read.op(), "Reshape" | "Squeeze"))
}

/// tf2onnx reshapes a depthwise kernel, which costs it its name, but only transposes others.
fn is_depthwise(candidate: &Candidate<'_>, usage: &Use<'_>) -> bool {
    let is_grouped =
        ops::int(usage.node, "group", 1) > Some(1) || usage.node.name().starts_with("Conv__");
    candidate.name.starts_with("const_fold_opt")
        && is_grouped
        && matches!(candidate.shape(), [_, 1, _, _])
}

/// From `[out, in, spatial…]` to `[spatial…, in, out]`.
fn kernel(
    mut weight: Description,
    candidate: &Candidate<'_>,
    usage: &Use<'_>,
) -> Option<Description> {
    let rank =
        Some(candidate.rank()).filter(|&rank| rank >= 3 && !weight.arrangement.is_permuted())?;
    if is_depthwise(candidate, usage) {
        let groups = u64::try_from(ops::int(usage.node, "group", 1)?).ok()?;
        let &[out, _, height, width] = weight.arrangement.stored() else { return None };
        let multiplier = out.checked_div(groups).filter(|multiplier| multiplier * groups == out)?;
        let is_splittable = weight.scheme.is_none_or(|scheme| {
            scheme.fields.is_none()
                && (multiplier == 1 || scheme.granularity == Granularity::Tensor)
        });
        is_splittable.then_some(())?;
        weight.arrangement =
            Arrangement::permuted(&[groups, multiplier, height, width], &[2, 3, 0, 1]);
        return Some(weight);
    }
    weight.arrangement.permute(&(2..rank).chain([1, 0]).collect::<Vec<_>>());
    // `Conv1D` runs as a convolution of height 1.
    let is_line = candidate.name.contains("ExpandDims");
    if is_line { weight.squeezed(|axis| axis != 2) } else { Some(weight) }
}
