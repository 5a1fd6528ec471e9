//! The op that made a constant, as far as the constant's name tells.
//!
//! A folded constant keeps the name of the value that it replaces: `/fc/Mul_output_0` from
//! TorchScript, `mul_1` from dynamo.

use crate::weights::{last_part, strip_number, unnumbered};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    /// A copy, a cast or a literal: no arithmetic, and no change of layout.
    Copy,
    Transpose,
    Reshape,
    Arithmetic,
    Unknown,
}

/// dynamo's names for arithmetic, but for those that a parameter may well have, such as `mean`.
const ARITHMETIC: &str = "abs add cat clamp clamp_min div exp expand flip getitem log mul neg pow \
    repeat rsqrt rsub select sigmoid slice softmax softplus sqrt stack sub tanh where";

impl Step {
    pub(super) fn of(name: &str) -> Self {
        // onnxslim names what it fuses into a layer after the layer's result.
        let fused = name.strip_suffix("_weight").or(name.strip_suffix("_bias"));
        let value = fused.unwrap_or(name);
        let script_op = strip_number(value, "_output_").map(last_part);
        let op = script_op.unwrap_or(value);
        match unnumbered(op) {
            "MatMul" if fused.is_some() => Self::Transpose,
            "Transpose" | "t" | "numpy_t" | "transpose" | "permute" => Self::Transpose,
            "Cast" | "Identity" | "Constant" | "QuantizeLinear" | "DequantizeLinear" => Self::Copy,
            "_to_copy" | "to" | "type_as" | "clone" | "detach" | "contiguous" | "alias" => {
                Self::Copy
            }
            "scalar_tensor_default" | "zeros" | "ones" => Self::Copy,
            "Reshape" | "Unsqueeze" | "Squeeze" | "unsqueeze" | "squeeze" => Self::Reshape,
            // onnxruntime stores equal small constants once, under this name.
            op if op.starts_with("ortshared") => Self::Copy,
            op if script_op.is_some() || ARITHMETIC.split(' ').any(|known| known == op) => {
                Self::Arithmetic
            }
            _ => Self::Unknown,
        }
    }
}
