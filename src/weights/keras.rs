//! The names of Keras variables that were frozen into constants.
//!
//! Freezing drops a variable's name. The constant is called after the op that read it, inside the
//! scopes of the model and the layer: `model/dense/MatMul/ReadVariableOp`. Each kind of layer reads
//! its variables in its own way, so the reads of a scope together tell the layer and the names.

use std::collections::HashMap;

use super::{LONGEST_NAME, last_part, strip_number, unnumbered};

/// Where a variable was read.
#[derive(Clone, Copy)]
pub(crate) struct Read<'a> {
    /// With the model's scope before it.
    layer: &'a str,
    /// The op that needed the variable, within the layer.
    op: &'a str,
    /// Which of that op's reads it is: empty, `_1`, `_2`.
    ordinal: &'a str,
}

/// The reads that stand for a variable, each an op and an ordinal; and the variable's name.
type Variable = (&'static [&'static str], &'static str);

const KERNEL: &[&str] = &[
    "MatMul",
    "Tensordot",
    "einsum/Einsum",
    "Cast",
    "Conv2D",
    "Conv3D",
    "convolution",
    "conv2d_transpose",
    "conv3d_transpose",
    "conv_transpose",
    "Conv1D/ExpandDims_1",
    "conv1d/ExpandDims_1",
    "convolution/ExpandDims_1",
];
const BIAS: Variable = (&["BiasAdd", "Reshape", "Squeeze", "add", "Add"], "bias");
const DEPTHWISE: &str = "depthwise_kernel";
const TABLE: &str = "embedding_lookup";
const MEAN: &str = "moving_mean";
const VARIANCE: &str = "moving_variance";

const LAYERS: &[&[Variable]] = &[
    &[(KERNEL, "kernel")],
    &[(KERNEL, "kernel"), BIAS],
    &[(&["depthwise"], DEPTHWISE)],
    &[(&["depthwise"], DEPTHWISE), BIAS],
    &[(&["separable_conv2d"], DEPTHWISE), (&["separable_conv2d_1"], "pointwise_kernel")],
    &[(&["separable_conv2d"], DEPTHWISE), (&["separable_conv2d_1"], "pointwise_kernel"), BIAS],
    &[(&[TABLE], "embeddings")],
    // Layer normalization, then batch normalization: fused, not fused, and as in Keras 3.
    &[(&["mul"], "gamma"), (&["add", "add_1"], "beta")],
    &[(&["batchnorm/mul"], "gamma"), (&["batchnorm"], "beta")],
    &[
        (&[""], "gamma"),
        (&["_1"], "beta"),
        (&["FusedBatchNormV3"], MEAN),
        (&["FusedBatchNormV3_1"], VARIANCE),
    ],
    &[(&[""], "beta"), (&["FusedBatchNormV3"], MEAN), (&["FusedBatchNormV3_1"], VARIANCE)],
    &[
        (&["batchnorm/mul"], "gamma"),
        (&["batchnorm_2"], "beta"),
        (&["batchnorm_1"], MEAN),
        (&["batchnorm"], VARIANCE),
    ],
    &[(&["Cast_2"], "gamma"), (&["Cast_3"], "beta"), (&["Cast"], MEAN), (&["Cast_1"], VARIANCE)],
];

/// Ops by which only Keras 3 reads a variable.
const KERAS_3: &[&str] = &["Cast", "convolution", "conv_transpose", "convolution/ExpandDims_1"];

impl<'a> Read<'a> {
    /// From the name of a `ReadVariableOp`.
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (reader, last) = name.rsplit_once('/')?;
        let ordinal = last.strip_prefix("ReadVariableOp")?;
        let read = Self::by_op(reader)?;
        // Batch normalization reads its scale and offset in the layer's own scope.
        let is_op = known_ops().any(|op| op == read.op)
            || strip_number(read.op, "_").is_some_and(|op| known_ops().any(|known| known == op));
        Some(if is_op { Self { ordinal, ..read } } else { Self { layer: reader, op: "", ordinal } })
    }

    /// From the name of the op that needed the variable.
    pub(crate) fn by_op(name: &'a str) -> Option<Self> {
        (name.len() <= LONGEST_NAME).then_some(())?;
        let mut nested = known_ops().filter(|op| op.contains('/'));
        let layer = nested.find_map(|op| name.strip_suffix(op)?.strip_suffix('/'));
        let layer = layer.or_else(|| Some(name.rsplit_once('/')?.0))?;
        Some(Self { layer, op: &name[layer.len() + 1..], ordinal: "" })
    }

    /// From the name of the op that looks rows up in the variable.
    pub(crate) fn of_table(name: &'a str) -> Option<Self> {
        // A layer of someone's own that calls `tf.gather` has an op named `Gather`.
        Self::by_op(name)
            .filter(|read| [TABLE, "GatherV2"].contains(&read.op))
            .map(|read| read.by(TABLE))
    }

    /// The read of another op of the same layer.
    pub(crate) fn by(self, op: &'a str) -> Self {
        Self { op, ordinal: "", ..self }
    }

    pub(crate) fn op(&self) -> &'a str {
        self.op
    }

    fn is(&self, (reads, _): &Variable) -> bool {
        reads.iter().any(|read| read.strip_suffix(self.ordinal) == Some(self.op))
    }
}

fn known_ops() -> impl Iterator<Item = &'static str> {
    LAYERS.iter().copied().flatten().flat_map(|(reads, _)| reads.iter().copied())
}

/// For each read, the layer's path within the model and the variable's name, if they are decided.
pub(crate) fn variable_names(reads: &[Option<Read<'_>>]) -> Vec<Option<String>> {
    let mut layers = HashMap::<&str, Vec<(usize, Read<'_>)>>::new();
    for (position, read) in reads.iter().enumerate() {
        if let Some(read) = *read {
            layers.entry(read.layer).or_default().push((position, read));
        }
    }
    let mut names = vec![None; reads.len()];
    let is_keras_3 = reads.iter().flatten().any(|read| KERAS_3.contains(&read.op));
    // Earlier releases of Keras 3 number every scope, so `dense_1` may be the layer `dense`.
    let is_numbered = |scope| strip_number(scope, "_").is_some();
    if is_keras_3 && layers.keys().flat_map(|layer| scopes(layer)).all(is_numbered) {
        return names;
    }
    for (layer, reads) in layers {
        let fits = |kind: &&&[Variable]| {
            kind.len() == reads.len()
                && kind.iter().all(|variable| reads.iter().any(|(_, read)| read.is(variable)))
        };
        let (Some(kind), Some(path)) = (LAYERS.iter().find(fits), path(layer, is_keras_3)) else {
            continue;
        };
        for (position, read) in &reads {
            names[*position] = kind.iter().find(|variable| read.is(variable)).map(|&(_, name)| {
                let is_renamed = is_keras_3 && read.op == "depthwise";
                format!("{path}/{}", if is_renamed { "kernel" } else { name })
            });
        }
    }
    names
}

/// The scopes of the model and its layers, without those of inlined calls.
fn scopes(layer: &str) -> impl Iterator<Item = &str> {
    layer.split('/').filter(|scope| !scope.contains("PartitionedCall"))
}

fn path(layer: &str, is_keras_3: bool) -> Option<String> {
    let scopes: Vec<&str> = scopes(layer).collect();
    let [model, .., last] = scopes[..] else { return None };
    // Keras 3 builds the layers of a `Sequential` within its scope.
    let keeps_model = is_keras_3 && unnumbered(model) == "sequential";
    let is_op = last != "depthwise" && known_ops().any(|op| op == last);
    (!is_op).then(|| scopes[usize::from(!keeps_model)..].join("/"))
}

/// Whether a node of this name reads a variable.
pub(crate) fn is_read(name: &str) -> bool {
    last_part(name).starts_with("ReadVariableOp")
}

/// Whether a constant of this name holds the result of arithmetic that an optimizer did in advance.
pub(crate) fn is_folded(name: &str) -> bool {
    let last = unnumbered(last_part(name));
    matches!(last, "mul" | "sub" | "add" | "truediv" | "Rsqrt" | "merged_input" | "Conv2D_weights")
        || last.ends_with("_bn_offset")
}

/// Whether TensorFlow gives this name to a value that a program wrote out, as in `x * 0.5`.
pub(crate) fn is_literal(name: &str) -> bool {
    let last = unnumbered(last_part(name));
    matches!(last, "x" | "y" | "Const" | "zeros" | "ones" | "initial_value")
        || name.contains("/Initializer/")
}
