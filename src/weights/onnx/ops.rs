//! What each op does with its inputs. A quantized op counts as the op that it replaced.

use crate::catalog::graph::{AttributeValue, Node, Value};

/// The kinds of op that take a layer's weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layer {
    Product,
    Convolution,
    Lookup,
}

/// What an input is to its node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot {
    /// The right matrix, the kernel or the table.
    Weight(Layer),
    Bias(Layer),
    /// A scale, offset or statistic of a normalization.
    Norm,
    /// The slope of a `PRelu`.
    Slope,
    Factor,
    Addend,
    /// A size, a bound or another setting, which is never trained.
    Setting,
    Other,
}

/// The node's op if it is ONNX's or onnxruntime's, else nothing.
pub(super) fn op<'g>(node: Node<'g>) -> &'g str {
    match node.short_op() {
        ("" | "com.microsoft", op) if node.function().is_none() => op,
        _ => "",
    }
}

/// The kind of layer, and the positions of its weight and its bias among the inputs.
pub(super) fn layer(node: Node<'_>) -> Option<(Layer, usize, Option<usize>)> {
    Some(match op(node) {
        "MatMul" | "FusedMatMul" | "MatMulInteger" | "MatMulBnb4" => (Layer::Product, 1, None),
        "Gemm" | "FusedGemm" => (Layer::Product, 1, Some(2)),
        "DynamicQuantizeMatMul" => (Layer::Product, 1, Some(4)),
        "MatMulNBits" => (Layer::Product, 1, Some(5)),
        "MatMulIntegerToFloat" => (Layer::Product, 1, Some(6)),
        "QLinearMatMul" => (Layer::Product, 3, None),
        "QGemm" => (Layer::Product, 3, Some(6)),
        "Conv" | "ConvTranspose" | "FusedConv" => (Layer::Convolution, 1, Some(2)),
        "ConvInteger" => (Layer::Convolution, 1, None),
        "QLinearConv" => (Layer::Convolution, 3, Some(8)),
        "Gather" | "GatherBlockQuantized" => (Layer::Lookup, 0, None),
        _ => return None,
    })
}

pub(super) fn slot(node: Node<'_>, index: usize) -> Slot {
    match (layer(node), op(node), index) {
        (Some((layer, weight, _)), ..) if index == weight => Slot::Weight(layer),
        (Some((layer, _, Some(bias))), ..) if index == bias => Slot::Bias(layer),
        (_, op, 1..=4) if op.ends_with("Normalization") && !op.starts_with('Q') => Slot::Norm,
        (_, "PRelu", 1) => Slot::Slope,
        (_, "Mul", 0 | 1) | (_, "QLinearMul", 0 | 3) => Slot::Factor,
        (_, "Add", 0 | 1) | (_, "QLinearAdd", 0 | 3) => Slot::Addend,
        (_, "Resize" | "Upsample" | "Clip" | "Pad" | "Dropout" | "OneHot", 1..)
        | (_, "QuantizeLinear" | "DequantizeLinear", 1..)
        | (_, "Range" | "ConstantOfShape", _) => Slot::Setting,
        _ => Slot::Other,
    }
}

/// Whether the op takes or gives quantized values.
pub(super) fn is_quantized(node: Node<'_>) -> bool {
    let op = op(node);
    let marks = ["Quantize", "Dequantize", "Integer", "NBits", "Bnb4"];
    op.starts_with('Q') && op != "QuickGelu" || marks.iter().any(|mark| op.contains(mark))
}

/// An integer attribute, or its default. Nothing if the attribute is something else.
pub(super) fn int(node: Node<'_>, name: &str, default: i64) -> Option<i64> {
    match node.attribute(name).map(|attribute| attribute.value()) {
        None => Some(default),
        Some(Ok(AttributeValue::Int(value))) => Some(value),
        Some(_) => None,
    }
}

/// Whether a `Gemm` leaves its product as it is.
pub(super) fn has_unit_alpha(node: Node<'_>) -> bool {
    let alpha = node.attribute("alpha").map(|attribute| attribute.value());
    matches!(alpha, None | Some(Ok(AttributeValue::Float(1.0))))
}

/// Whether a `Transpose` swaps two axes.
pub(super) fn swaps_two_axes(node: Node<'_>) -> bool {
    match node.attribute("perm").map(|attribute| attribute.value()) {
        None => true,
        Some(perm) => matches!(perm, Ok(AttributeValue::Ints(axes)) if axes == [1, 0]),
    }
}

pub(super) fn output<'g>(node: Node<'g>) -> Option<Value<'g>> {
    node.outputs().next()
}

/// The one node that takes this node's result, and as which input.
pub(super) fn only_user<'g>(node: Node<'g>) -> Option<(Node<'g>, usize)> {
    let mut uses = output(node)?.uses();
    uses.next().filter(|_| uses.next().is_none())
}

/// The product or convolution to whose result input `index` of an `Add` is added.
pub(super) fn biased_layer<'g>(add: Node<'g>, index: usize) -> Option<Node<'g>> {
    let other = if op(add) == "Add" { 1 - index } else { 3 - index };
    let mut node = add.input(other)?.producer()?;
    // Quantizers put two nodes between them.
    for _ in 0..2 {
        let is_scaling = op(node) == "Mul"
            && node.input(0)?.producer().is_some_and(|before| op(before) == "Cast");
        if is_scaling || matches!(op(node), "Cast" | "QuantizeLinear" | "DequantizeLinear") {
            node = node.input(0)?.producer()?;
        }
    }
    layer(node).is_some_and(|(layer, ..)| layer != Layer::Lookup).then_some(node)
}
