//! Works out how a constant was quantized, from the ops that take it.

use super::ops::{self, int, op};
use crate::catalog::Entry;
use crate::catalog::graph::{Node, Value};
use crate::tensor::DType;
use crate::weights::{
    Arrangement, BitFields, Granularity, LONGEST_NAME, Scheme, ZeroPoints, strip_number,
};

pub(super) enum Quantization<'g> {
    None,
    Known(Arrangement, Scheme),
    /// Quantized in a way that is not understood, and taken by these nodes.
    Unknown(Vec<Node<'g>>),
}

/// The name before onnxruntime's quantizers added to it.
pub(super) fn original_name(name: &str) -> &str {
    let strip = |name, separator| strip_number(name, separator);
    // `_Q4`, `_DQ_Q4` or `_Q4G32`: the bits, and the size of a group. The optimizer may add `_T`.
    let rest = name.strip_suffix("_T").unwrap_or(name);
    let rest = strip(rest, "G").unwrap_or(rest);
    let marks = ["_quantized", "_QuantizeLinear_Output"];
    let by_mark = marks.iter().find_map(|mark| rest.strip_suffix(mark));
    by_mark.or(strip(rest, "_DQ_Q")).or(strip(rest, "_Q")).unwrap_or(name)
}

pub(super) fn examine<'g>(constant: Value<'g>, entry: Entry<'g>) -> Quantization<'g> {
    let dtype = entry.dtype();
    let is_narrow = dtype != DType::Bool && matches!(dtype.bits(), Some(..=8));
    if !is_narrow && !matches!(dtype, DType::I16 | DType::U16 | DType::I32) {
        return Quantization::None;
    }
    let (mut takers, mut first, mut do_agree) = (Vec::new(), None, true);
    let mut pending = vec![(constant, false)];
    while let Some((value, is_moved)) = pending.pop() {
        for (node, index) in value.uses() {
            let mut pass = |is_moved| pending.extend(ops::output(node).map(|out| (out, is_moved)));
            match (op(node), index) {
                ("Identity", 0) => pass(is_moved),
                ("Cast", 0) if is_cast_to(node, dtype) => pass(is_moved),
                ("Gather" | "Transpose" | "Reshape" | "Squeeze" | "Unsqueeze", 0)
                | ("Slice" | "Expand" | "Flatten", 0) => pass(true),
                ("Gather" | "GatherBlockQuantized", 1) => {}
                (other, _) if ops::is_quantized(node) || is_narrow && is_scaled(node, other) => {
                    takers.push(node);
                    // Once the values have moved, an axis no longer means what it did.
                    let reading = read(node, index, entry).filter(|(_, scheme)| {
                        !is_moved || scheme.granularity == Granularity::Tensor
                    });
                    if let Some((arrangement, scheme)) = reading {
                        do_agree &= first.get_or_insert((arrangement, scheme)).1 == scheme;
                    }
                }
                _ => {}
            }
        }
    }
    match first {
        None if takers.is_empty() => Quantization::None,
        Some((arrangement, scheme)) if do_agree => Quantization::Known(arrangement, scheme),
        None | Some(_) => Quantization::Unknown(takers),
    }
}

fn is_cast_to(cast: Node<'_>, dtype: DType) -> bool {
    int(cast, "to", 0).and_then(data_type) == Some(dtype)
}

fn data_type(number: i64) -> Option<DType> {
    Some(crate::format::onnx::DataType(number.try_into().ok()?).dtype())
}

/// Whether small integers may become weights here: in someone's own op, or by plain arithmetic.
fn is_scaled(node: Node<'_>, name: &str) -> bool {
    let is_arithmetic = |(user, _)| matches!(op(user), "Mul" | "Sub");
    name.is_empty() || name == "Cast" && ops::only_user(node).is_some_and(is_arithmetic)
}

/// How `node` reads `values`, its input `index`.
fn read(node: Node<'_>, index: usize, values: Entry<'_>) -> Option<(Arrangement, Scheme)> {
    let shape = values.shape();
    let last = shape.len().checked_sub(1);
    let linear = |scales, zero_points, axis| {
        let scales = constant(node, scales)?;
        per_axis(values, scales, optional(node, zero_points)?, axis)
    };
    // A bias has the product of the scales of its layer's input and weight.
    let bias = || {
        let factor = constant(node, 1).filter(|&scale| count(scale) == Some(1))?;
        let scheme = per_axis(values, constant(node, 4)?, None, last)?;
        factor.dtype().is_float().then_some(Scheme { factor: Some(factor.position()), ..scheme })
    };
    let scheme = match (op(node), index) {
        ("DequantizeLinear", 0) => dequantize_linear(node, values)?,
        ("MatMulNBits", 1) => return matmul_n_bits(node, values),
        ("GatherBlockQuantized", 0) => return gather_block_quantized(node, values),
        ("DynamicQuantizeLSTM", 1 | 2) => return lstm(node, 6 + 2 * index, values),
        ("MatMulInteger", 1) => {
            let scales = scales_after(node, values)?;
            let is_by_column = scales.shape().iter().rev().skip(1).all(|&dim| dim == 1);
            per_axis(values, scales, optional(node, 3)?, last.filter(|_| is_by_column))?
        }
        ("MatMulInteger", 0) => {
            per_axis(values, scales_after(node, values)?, optional(node, 2)?, None)?
        }
        ("ConvInteger", 1) => {
            // They are broadcast over the result, whose channels lie before its spatial axes.
            let scales = scales_after(node, values)?;
            let channels = scales.shape().iter().rev().nth(shape.len().checked_sub(2)?);
            per_axis(values, scales, optional(node, 3)?, (channels == shape.first()).then_some(0))?
        }
        ("DynamicQuantizeMatMul", 1) => linear(2, 3, last)?,
        ("MatMulIntegerToFloat", 1) => linear(3, 5, last)?,
        ("QAttention", 1) => linear(4, 7, last)?,
        ("QEmbedLayerNormalization", 2..=6) => linear(index + 6, index + 11, None)?,
        ("QLinearMatMul", 3) => linear(4, 5, last)?,
        ("QLinearConv", 3) => linear(4, 5, Some(0))?,
        ("QGemm", 3) => linear(4, 5, Some(usize::from(int(node, "transB", 0)? == 0)))?,
        ("QLinearConv", 8) => bias()?,
        ("QGemm", 6) if ops::has_unit_alpha(node) => bias()?,
        ("QLinearMatMul" | "QGemm", 0)
        | ("QLinearAdd" | "QLinearMul", 0 | 3)
        | ("QLinearWhere", 1 | 4) => linear(index + 1, index + 2, None)?,
        ("QLinearConcat", 2..) if index % 3 == 2 => {
            per_axis(values, constant(node, index + 1)?, Some(constant(node, index + 2)?), None)?
        }
        _ => return None,
    };
    Some((Arrangement::new(shape.into()), scheme))
}

/// The entry behind an input. PyTorch stores equal ones once, behind an `Identity`.
fn constant<'g>(node: Node<'g>, index: usize) -> Option<Entry<'g>> {
    let value = node.input(index)?;
    let entry = value.entry();
    entry.or_else(|| value.producer().filter(|&node| op(node) == "Identity")?.input(0)?.entry())
}

/// As [`constant`], for an input that may be left out.
fn optional<'g>(node: Node<'g>, index: usize) -> Option<Option<Entry<'g>>> {
    if is_given(node, index) { constant(node, index).map(Some) } else { Some(None) }
}

/// Takes time in proportion to `index`, so it is not for ops with any number of inputs.
fn is_given(node: Node<'_>, index: usize) -> bool {
    node.inputs().nth(index).is_some_and(|edge| !edge.name().is_empty())
}

fn count(entry: Entry<'_>) -> Option<u64> {
    product(entry.shape())
}

fn product(shape: &[u64]) -> Option<u64> {
    shape.iter().try_fold(1u64, |product, &dim| product.checked_mul(dim))
}

fn axis(node: Node<'_>, name: &str, default: i64, rank: usize) -> Option<usize> {
    let axis = int(node, name, default)?;
    usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&a| a < rank)
}

/// A scheme with these scales and no zero points, if they are floats and as many as it needs.
fn scaled(shape: &[u64], granularity: Granularity, scales: Entry<'_>) -> Option<Scheme> {
    let groups = product(&granularity.groups(shape))?;
    let is_valid = scales.dtype().is_float() && [1, groups].contains(&count(scales)?);
    let is_half = matches!(scales.dtype(), DType::F16 | DType::BF16);
    (is_valid && scales.dtype() != DType::F64 && product(shape).is_some()).then_some(Scheme {
        dtype: if is_half { scales.dtype() } else { DType::F32 },
        granularity,
        scales: scales.position(),
        factor: None,
        zero_points: ZeroPoints::Implied(0),
        fields: None,
    })
}

/// One scale and zero point for all values, or one for each index on `axis`.
fn per_axis(
    values: Entry<'_>,
    scales: Entry<'_>,
    zero_points: Option<Entry<'_>>,
    axis: Option<usize>,
) -> Option<Scheme> {
    let zeros = zero_points.map_or(Some(1), count)?;
    let granularity = match (count(scales)?, zeros) {
        (1, 1) => Granularity::Tensor,
        _ if zeros == 1 || zeros == *values.shape().get(axis?)? => {
            Granularity::Axis(axis.filter(|&axis| axis < values.shape().len())?)
        }
        _ => return None,
    };
    with_zero_points(scaled(values.shape(), granularity, scales)?, values, zero_points)
}

fn with_zero_points(scheme: Scheme, values: Entry<'_>, zeros: Option<Entry<'_>>) -> Option<Scheme> {
    let Some(zeros) = zeros else { return Some(scheme) };
    let zero_points = ZeroPoints::Plain(zeros.position());
    (zeros.dtype() == values.dtype()).then_some(Scheme { zero_points, ..scheme })
}

/// Blocks whose scales and zero points have just the shape that ONNX asks for.
fn blocked(
    values: Entry<'_>,
    scales: Entry<'_>,
    zero_points: Option<Entry<'_>>,
    granularity: Granularity,
) -> Option<Scheme> {
    let groups = granularity.groups(values.shape());
    let fits = scales.shape() == groups && zero_points.is_none_or(|zeros| zeros.shape() == groups);
    let scheme = scaled(values.shape(), granularity, scales).filter(|_| fits)?;
    with_zero_points(scheme, values, zero_points)
}

fn dequantize_linear(node: Node<'_>, values: Entry<'_>) -> Option<Scheme> {
    let (scales, zero_points) = (constant(node, 1)?, optional(node, 2)?);
    let axis = axis(node, "axis", 1, values.shape().len());
    let scheme = match u64::try_from(int(node, "block_size", 0)?).ok()? {
        0 => per_axis(values, scales, zero_points, axis.filter(|_| scales.shape().len() == 1))?,
        size => blocked(values, scales, zero_points, Granularity::Blocks { axis: axis?, size })?,
    };
    let dtype = match int(node, "output_dtype", 0)? {
        0 => scheme.dtype,
        number => data_type(number)?,
    };
    matches!(dtype, DType::F32 | DType::F16 | DType::BF16).then_some(Scheme { dtype, ..scheme })
}

/// The weight's scales in `Cast(integer op) * (input scale * weight scales)`.
fn scales_after<'g>(node: Node<'g>, values: Entry<'g>) -> Option<Entry<'g>> {
    let (mut cast, _) = ops::only_user(node)?;
    if op(cast) == "Add" {
        (cast, _) = ops::only_user(cast)?;
    }
    let (scaling, index) = ops::only_user(cast).filter(|_| op(cast) == "Cast")?;
    let both = scaling.input(1usize.checked_sub(index)?)?.producer()?;
    (op(scaling) == "Mul" && op(both) == "Mul").then_some(())?;
    let is_input_scale = |index| {
        let producer = both.input(index).and_then(|scale| scale.producer());
        producer.is_some() && producer == node.input(0).and_then(|input| input.producer())
    };
    match (constant(both, 0), constant(both, 1)) {
        (None, Some(scales)) => is_input_scale(0).then_some(scales),
        (Some(scales), None) => is_input_scale(1).then_some(scales),
        // Both are stored, as when the input is a row of a quantized table. Only a name tells.
        (Some(first), Some(second)) => {
            (values.name().len() <= LONGEST_NAME).then_some(())?;
            let name = format!("{}_scale", original_name(values.name()));
            [first, second].into_iter().find(|scales| scales.name() == name)
        }
        (None, None) => None,
    }
}

/// Values of `bits` each in the rows of an entry of bytes, with zero points that are packed alike.
fn packed(
    node: Node<'_>,
    shape: &[u64],
    granularity: Granularity,
    fields: BitFields,
) -> Option<Scheme> {
    let (scales, groups) = (constant(node, 2)?, granularity.groups(shape));
    let scheme =
        scaled(shape, granularity, scales).filter(|_| count(scales) == product(&groups))?;
    let zero_points = match optional(node, 3)? {
        None => ZeroPoints::Implied(1 << (fields.bits - 1)),
        Some(zeros) if zeros.dtype() == DType::U8 => {
            let (columns, rows) = groups.split_last()?;
            let row_bytes = columns.div_ceil((8 / fields.bits).into());
            (count(zeros)? == product(rows)?.checked_mul(row_bytes)?).then_some(())?;
            ZeroPoints::Packed(zeros.position(), BitFields { row_bytes, ..fields })
        }
        Some(zeros) if zeros.dtype() == scales.dtype() && count(zeros) == count(scales) => {
            ZeroPoints::Plain(zeros.position())
        }
        Some(_) => return None,
    };
    Some(Scheme { zero_points, fields: Some(fields), ..scheme })
}

fn bits(node: Node<'_>) -> Option<u32> {
    int(node, "bits", 4).filter(|bits| matches!(bits, 2 | 4 | 8)).map(|bits| bits as u32)
}

fn block_size(node: Node<'_>, default: i64) -> Option<u64> {
    let size = u64::try_from(int(node, "block_size", default)?).ok()?;
    (size >= 16 && size.is_power_of_two()).then_some(size)
}

fn matmul_n_bits(node: Node<'_>, values: Entry<'_>) -> Option<(Arrangement, Scheme)> {
    let dim = |name| u64::try_from(int(node, name, -1)?).ok();
    let (shape, bits, size) = ([dim("N")?, dim("K")?], bits(node)?, block_size(node, 0)?);
    let row_bytes = shape[1].div_ceil(size).checked_mul(size / u64::from(8 / bits))?;
    // Input 4 assigns columns to blocks in another order.
    let is_plain = !is_given(node, 4) && int(node, "weight_prepacked", 0)? == 0;
    let fits = values.dtype() == DType::U8 && count(values)? == shape[0].checked_mul(row_bytes)?;
    (is_plain && fits).then_some(())?;
    let blocks = Granularity::Blocks { axis: 1, size };
    let scheme = packed(node, &shape, blocks, BitFields { bits, row_bytes })?;
    // The `MatMul` that it replaced had the transpose.
    Some((Arrangement::permuted(&shape, &[1, 0]), scheme))
}

fn gather_block_quantized(node: Node<'_>, values: Entry<'_>) -> Option<(Arrangement, Scheme)> {
    let mut shape = values.shape().to_vec();
    let axis = axis(node, "quantize_axis", 1, shape.len())?;
    let (blocks, scales) =
        (Granularity::Blocks { axis, size: block_size(node, 128)? }, constant(node, 2)?);
    let scheme = if values.dtype() == DType::U8 {
        let fields = BitFields { bits: bits(node)?, row_bytes: shape.pop()? };
        shape.push(fields.row_bytes.checked_mul((8 / fields.bits).into())?);
        (axis + 1 == shape.len() && scales.shape() == blocks.groups(&shape)).then_some(())?;
        packed(node, &shape, blocks, fields)?
    } else {
        (values.dtype().is_float() || values.dtype().bits() == Some(4)).then_some(())?;
        blocked(values, scales, optional(node, 3)?, blocks)?
    };
    Some((Arrangement::new(shape), scheme))
}

/// Scales by direction, or by direction and gate. The `LSTM` had the last two axes swapped.
fn lstm(node: Node<'_>, scales_at: usize, values: Entry<'_>) -> Option<(Arrangement, Scheme)> {
    let &[directions, size @ (1..), gates] = values.shape() else { return None };
    let (scales, zeros) = (constant(node, scales_at)?, constant(node, scales_at + 1)?);
    let scheme = if scales.shape() == [directions, gates] && zeros.shape() == scales.shape() {
        let scheme = scaled(values.shape(), Granularity::Blocks { axis: 1, size }, scales)?;
        with_zero_points(scheme, values, Some(zeros))?
    } else {
        per_axis(values, scales, Some(zeros), Some(0))?
    };
    Some((Arrangement::permuted(values.shape(), &[0, 2, 1]), scheme))
}
