//! Finds the weights of an ONNX model.
//!
//! `candidate` undoes quantization and follows each constant to its uses. The exporter's rules then
//! claim names for it. A name is given only if no other constant has as good a claim.

mod candidate;
mod ops;
mod quantized;
mod tf2onnx;
mod torch;

use std::collections::{BTreeMap, HashSet};

use self::candidate::Candidate;
use self::ops::{Layer, Slot};
use self::torch::Torch;
use super::{Description, Inventory, WeightNote};
use crate::base::error::Result;
use crate::catalog::graph::Graph;
use crate::tensor::DType;
use crate::weights;

/// A name and a layout for a candidate.
struct NameClaim {
    weight: Description,
    /// Whether the candidate has the parameter's values, so that an exact rival is only a copy.
    is_exact: bool,
}

pub(super) fn find<'g>(graph: &'g Graph<'g>, inventory: &mut Inventory) -> Result<()> {
    let candidates = candidate::find(graph, inventory)?;
    let torch = Torch::study(graph, &candidates, inventory)?;
    let mut claims = BTreeMap::<String, Vec<(usize, NameClaim)>>::new();
    let mut add = |position: usize, claim: NameClaim| {
        inventory.charge_for(&claim.weight)?;
        let rivals = claims.entry(claim.weight.name.clone()).or_default();
        if rivals.last().is_none_or(|&(last, _)| last != position) {
            rivals.push((position, claim));
        }
        Ok(())
    };
    let (mut converted, mut positions) = (Vec::new(), Vec::new());
    for (position, candidate) in candidates.iter().enumerate() {
        if !candidate.is_open_to_naming() || !is_trainable(candidate) {
            continue;
        }
        if tf2onnx::is_source(candidate.name) {
            converted.push(candidate);
            positions.push(position);
        } else if !torch.is_constant(candidate) && !is_lone_number(candidate) {
            torch.name(candidate, |claim| add(position, claim))?;
        }
    }
    for (position, weight) in positions.into_iter().zip(tf2onnx::restore(&converted)) {
        weight.map_or(Ok(()), |weight| add(position, NameClaim { weight, is_exact: false }))?;
    }
    torch.name_attentions(&candidates, &mut add)?;

    let (mut is_named, mut joined) = (vec![false; candidates.len()], HashSet::new());
    for rivals in claims.into_values() {
        for weight in settle(rivals, &candidates, &mut is_named) {
            joined.extend(weight.runs().iter().map(|run| run.source.entry));
            inventory.push(weight)?;
        }
    }
    // A quantizer can leave behind the floats that it replaced.
    let is_quantized = |candidate: &&Candidate<'_>| candidate.exported.scheme.is_some();
    let replaced: HashSet<_> = candidates.iter().filter(is_quantized).map(|c| c.name).collect();
    for (candidate, is_named) in candidates.into_iter().zip(is_named) {
        let is_left_over = !is_quantized(&&candidate)
            && candidate.value.uses().next().is_none()
            && replaced.contains(candidate.name);
        if !is_named && !is_left_over && !joined.contains(&candidate.entry.position()) {
            unnamed(candidate, &torch).map_or(Ok(()), |weight| inventory.push(weight))?;
        }
    }
    Ok(())
}

/// Gives one name to the best of the candidates that claim it, and marks its copies as named too.
/// If claims conflict, only a candidate that is stored under the name gets it.
fn settle(
    mut rivals: Vec<(usize, NameClaim)>,
    candidates: &[Candidate<'_>],
    is_named: &mut [bool],
) -> Vec<Description> {
    let is_own =
        |(position, claim): &(usize, NameClaim)| candidates[*position].name == claim.weight.name;
    // Of copies, the best is the one that is stored as it was trained.
    rivals.sort_by_key(|rival| {
        let weight = &rival.1.weight;
        (!is_own(rival), weight.assumed_layer.is_some(), weight.is_name_inferred)
    });
    let (first, best) = (&candidates[rivals[0].0], &rivals[0].1);
    let is_copy = |(position, claim): &(usize, NameClaim)| {
        let other = &candidates[*position];
        // Subgraphs can each have a constant of their own under one name.
        let is_same_name = other.name == first.name;
        let is_twin = is_same_name && other.entry.name() != first.entry.name();
        let is_same_shape = claim.weight.shape() == best.weight.shape();
        // TorchScript stores equal constants once, so two that only seem to be one layer's are not.
        let are_guessed = [claim, best].iter().all(|it| it.weight.assumed_layer.is_some());
        let are_exact = claim.is_exact && best.is_exact && !are_guessed;
        *position == rivals[0].0 || is_same_shape && (is_twin || !is_same_name && are_exact)
    };
    let copies: HashSet<usize> = rivals.iter().filter(|r| is_copy(r)).map(|r| r.0).collect();
    if !is_own(&rivals[0]) && copies.len() < rivals.len() {
        return Vec::new();
    }
    copies.iter().for_each(|&position| is_named[position] = true);
    let mut rivals = rivals.into_iter();
    let best = rivals.next();
    let namesakes = rivals.filter(|rival| is_own(rival) && !copies.contains(&rival.0));
    let winners = best.into_iter().chain(namesakes);
    winners.inspect(|winner| is_named[winner.0] = true).map(|winner| winner.1.weight).collect()
}

/// Whether training could have given it: a float, or integers that are looked up like a buffer.
fn is_trainable(candidate: &Candidate<'_>) -> bool {
    let dtype = candidate.entry.dtype();
    if candidate.exported.scheme.is_some() || dtype.is_float() || dtype.is_complex() {
        return candidate.uses.is_empty()
            || candidate.uses.iter().any(|usage| usage.slot != Slot::Setting);
    }
    let is_dotted = candidate.name.contains('.') && !candidate.name.contains('/');
    let is_buffer = is_dotted && candidate.uses.iter().any(|usage| usage.index == 0);
    let is_matrix = candidate.uses.iter().any(|usage| usage.slot == Slot::Weight(Layer::Product));
    dtype.is_real() && !candidate.is_single() && (is_buffer || is_matrix)
}

/// Whether it is one number that no layer owns, such as an epsilon.
fn is_lone_number(candidate: &Candidate<'_>) -> bool {
    let is_parameter = |usage: &candidate::Use<'_>| matches!(usage.slot, Slot::Norm | Slot::Slope);
    let is_literal = candidate.value.producer().is_some() || candidate.entry.shape().contains(&0);
    is_literal
        && candidate.is_single()
        && !candidate.is_in_layer()
        && !candidate.uses.iter().any(is_parameter)
}

/// Describes a candidate that won no name under its stored one. Mere constants are left out.
fn unnamed(candidate: Candidate<'_>, torch: &Torch<'_>) -> Option<Description> {
    // One that cannot be read stays, so that reading the weights reports it.
    if !candidate.is_open_to_naming() || candidate.entry.dtype() == DType::Unknown {
        return Some(candidate.exported);
    }
    let is_variable = tf2onnx::node_name(candidate.name).map(weights::keras::is_read);
    let is_number = candidate.is_single() && !candidate.is_in_layer() && is_variable != Some(true);
    let is_literal = tf2onnx::node_name(candidate.name).is_some_and(weights::keras::is_literal)
        && !candidate.is_in_layer();
    if !is_trainable(&candidate) || is_number || is_literal || torch.is_constant(&candidate) {
        return None;
    }
    let note = match torch.is_computed(&candidate) || tf2onnx::is_folded(&candidate) {
        true => WeightNote::Computed,
        false => candidate.exported.note.unwrap_or(WeightNote::Unnamed),
    };
    Some(Description { note: Some(note), ..candidate.exported })
}
