//! Takes the inputs of `LSTM`, `GRU` and `RNN` apart into PyTorch's parameters.
//!
//! ```text
//! W   [directions, gates * hidden, inputs]    weight_ih_l0, weight_ih_l0_reverse
//! R   [directions, gates * hidden, hidden]    weight_hh_l0, weight_hh_l0_reverse
//! B   [directions, 2 * gates * hidden]        bias_ih_l0, bias_hh_l0, and the two reverse ones
//! ```

use std::iter::successors;

use super::Torch;
use super::metadata::Fold;
use super::modules::number_in_module;
use crate::catalog::graph::Node;
use crate::tensor::Region;
use crate::weights::onnx::candidate::{Candidate, Use};
use crate::weights::onnx::ops;
use crate::weights::{Description, LONGEST_NAME, RowRun, strip_number};

/// The class in `torch.nn` that the node comes from, and the place of each of its gates in ONNX.
pub(super) fn class(node: Node<'_>) -> Option<(&'static str, &'static [u64])> {
    match ops::op(node) {
        "LSTM" | "DynamicQuantizeLSTM" => Some(("LSTM", &[0, 2, 3, 1])),
        "GRU" => Some(("GRU", &[1, 0, 2])),
        "RNN" => Some(("RNN", &[0])),
        _ => None,
    }
}

/// Whether it is called like `lstm.weight_ih_l0` or `bias_hh_l1_reverse`.
pub(super) fn is_of_gates(name: &&str) -> bool {
    let member = name.rsplit('.').next().unwrap_or(name).trim_end_matches("_reverse");
    let kind = strip_number(member, "_l").filter(|_| name.len() <= LONGEST_NAME);
    matches!(kind, Some("weight_ih" | "weight_hh" | "bias_ih" | "bias_hh"))
}

impl Torch<'_> {
    /// The parameters that a constant holds, if it goes into a recurrent node.
    pub(super) fn recurrent_parameters(
        &self,
        candidate: &Candidate<'_>,
        usage: &Use<'_>,
    ) -> Option<Vec<Description>> {
        if let Some(Fold::Gates { names, lists_arithmetic }) = self.metadata.fold(candidate.name) {
            // dynamo's optimizer leaves the last steps undone if their inputs are large.
            let nodes = successors(Some(usage.node), |&node| {
                let is_stacking = matches!(ops::op(node), "Unsqueeze" | "Concat");
                Some(ops::only_user(node).filter(|_| is_stacking)?.0)
            });
            let node = nodes.take(3).find(|&node| class(node).is_some())?;
            let call = self.metadata.call(node);
            call.map_or(!lists_arithmetic, |call| call.has_plain_gates).then_some(())?;
            let mut names = Vec::from_iter(names.into_iter().filter(|name| !name.is_empty()));
            names.sort_by_key(|name| (name.ends_with("_reverse"), is_of_hidden(name)));
            return unstack(candidate, node, names.into_iter().map(Into::into).collect(), None);
        }
        let (layer, _) = class(usage.node).filter(|_| candidate.name.starts_with("onnx::"))?;
        let members: &[&str] = match usage.index {
            1 => &["weight_ih"],
            2 => &["weight_hh"],
            3 => &["bias_ih", "bias_hh"],
            _ => return None,
        };
        self.modules.module(usage.node).filter(|module| module.has_no_layers())?;
        let path = self.modules.path(usage.node, candidate.value.input_position().is_none())?;
        let (dot, depth) = (if path.is_empty() { "" } else { "." }, number_in_module(usage.node)?);
        let names = ["", "_reverse"].get(..usize::try_from(*candidate.shape().first()?).ok()?)?;
        let names = names.iter().flat_map(|direction| {
            members.iter().map(move |member| format!("{member}_l{depth}{direction}"))
        });
        let names = names.map(|member| format!("{path}{dot}{member}"));
        unstack(candidate, usage.node, names.collect(), Some(layer))
    }
}

fn is_of_hidden(name: &str) -> bool {
    name.rsplit('.').next().is_some_and(|member| member.contains("_hh_"))
}

/// Cuts a constant into parameters with these names, which lie in it in this order.
fn unstack(
    candidate: &Candidate<'_>,
    node: Node<'_>,
    names: Vec<String>,
    assumed_layer: Option<&'static str>,
) -> Option<Vec<Description>> {
    let (shape, gates) = (candidate.shape(), class(node)?.1);
    let hidden = u64::try_from(ops::int(node, "hidden_size", 0)?).ok()?;
    let rank = if names.first()?.rsplit('.').next()?.starts_with("bias") { 1 } else { 2 };
    let (outer, own) = shape.split_at(shape.len().checked_sub(rank).filter(|&outer| outer <= 1)?);
    let directions = outer.first().copied().unwrap_or(1);
    let each = (names.len() as u64).checked_div(directions)?;
    let rows = hidden.checked_mul(gates.len() as u64)?;
    let fits = each * directions == names.len() as u64 && rows.checked_mul(each) == Some(own[0]);
    (fits && candidate.dtype().is_float()).then_some(())?;
    let parameter = |(position, name): (u64, String)| {
        let (mut whole, direction) = (Region::whole(shape), position / each);
        if !outer.is_empty() {
            whole = whole.narrow(0, direction..direction + 1);
        }
        let runs = gates.iter().map(|gate| {
            let start = position % each * rows + gate * hidden;
            let region = whole.narrow(outer.len(), start..start + hidden);
            RowRun { source: candidate.exported.clone(), region }
        });
        Some(Description { assumed_layer, ..Description::joining(name, rank, runs.collect())? })
    };
    (0..).zip(names).map(parameter).collect()
}
