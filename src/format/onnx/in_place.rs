//! Which of the tensors inside a model's file onnxruntime can use where they lie.
//!
//! Its kernels expect what its allocator gives: 64 bytes of alignment. With less, a kernel may
//! crash, or add in another order. So such a tensor is left in place only for the ops, the dtypes and
//! the processor with which `scripts/onnxruntime_alignment.py` has shown equal results.

use std::collections::BTreeSet;

use super::schema;
use crate::catalog::graph::{AttributeValue, Graph, Node, ScopeKind, Value};
use crate::catalog::index::{Plan, Run};
use crate::io::{Extent, FileId};
use crate::proto::writer::ALIGNMENT;
use crate::tensor::{DType, Packing};

/// onnxruntime maps each tensor by itself, so a smaller one would take more memory in place.
const PAGE: u64 = 4096;

/// The values of those tensors. onnx's checker refuses a file with hard links, and onnxruntime runs
/// it on subgraphs.
pub(super) fn find(graph: &Graph<'_>, has_hard_links: bool) -> BTreeSet<Extent> {
    let (mut usable, mut refused) = (BTreeSet::new(), BTreeSet::new());
    for value in graph.values() {
        let Some(entry) = value.entry() else { continue };
        let Plan::Run(run @ Run { packing: Packing::Elements(_), .. }) = entry.numbered().row.plan
        else {
            continue;
        };
        let extent = run.extent();
        if extent.file == FileId::ROOT && extent.len >= PAGE {
            let is_usable = (!has_hard_links || value.scope().kind() == ScopeKind::Main)
                && (extent.offset.is_multiple_of(ALIGNMENT as u64)
                    || cfg!(target_arch = "x86_64") && needs_no_alignment(value, entry.dtype()));
            if is_usable { &mut usable } else { &mut refused }.insert(extent);
        }
    }
    &usable - &refused
}

/// Each step takes a node's first input to its output, so no value is met twice.
fn needs_no_alignment(constant: Value<'_>, dtype: DType) -> bool {
    let mut pending = vec![constant];
    while let Some(value) = pending.pop() {
        for (node, index) in value.uses() {
            match op(node) {
                // These can hand on the very memory, or be removed by the optimizer.
                "Identity" | "Reshape" | "Transpose" | "Unsqueeze" | "Squeeze" | "Slice"
                    if index == 0 =>
                {
                    pending.extend(node.outputs().next());
                }
                "Cast" if is_cast_from_floats(node, dtype) => {}
                op if is_tested(op, dtype) => {}
                _ => return false,
            }
        }
        if value.is_output() {
            return false;
        }
    }
    true
}

/// A cast that a second one undoes is removed together with that.
fn is_cast_from_floats(cast: Node<'_>, dtype: DType) -> bool {
    if cast.outputs().flat_map(|output| output.uses()).any(|(next, _)| op(next) == "Cast") {
        return false;
    }
    let to = cast.attribute("to").map(|to| to.value());
    matches!(dtype, DType::F32 | DType::F16)
        && matches!(to, Some(Ok(AttributeValue::Int(to))) if schema::dtype(to as i32) != dtype)
}

fn op<'g>(node: Node<'g>) -> &'g str {
    match node.short_op() {
        ("", op) | ("com.microsoft", op @ "MatMulNBits") if node.function().is_none() => op,
        _ => "",
    }
}

fn is_tested(op: &str, dtype: DType) -> bool {
    use DType::{F16, F32, I8, I64, U8};
    match op {
        "Gather" => matches!(dtype, F32 | F16 | I64 | I8 | U8),
        "MatMul" | "Gemm" | "Conv" | "ConvTranspose" | "Add" | "Mul" => matches!(dtype, F32 | F16),
        "LayerNormalization" | "LSTM" | "GRU" => dtype == F32,
        "DequantizeLinear" | "MatMulInteger" | "ConvInteger" => matches!(dtype, I8 | U8),
        "QLinearMatMul" | "QLinearConv" => matches!(dtype, I8 | U8),
        "MatMulNBits" => matches!(dtype, U8 | F32),
        _ => false,
    }
}
