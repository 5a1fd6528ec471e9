//! Finds the input projections of a `MultiheadAttention` that TorchScript exported.
//!
//! If queries, keys and values are not one tensor, `in_proj_weight` and `in_proj_bias` are split in
//! two or three. The module is known by its `out_proj.weight`, which it uses itself.

use std::collections::BTreeMap;

use super::Torch;
use super::modules::number_in_module;
use crate::base::error::Result;
use crate::tensor::Region;
use crate::weights::onnx::NameClaim;
use crate::weights::onnx::candidate::Candidate;
use crate::weights::onnx::ops::{Layer, Slot};
use crate::weights::{Description, RowRun};

/// The constants of one module. Candidates go by their positions, in the order of their products.
#[derive(Default)]
struct Projections<'g> {
    /// The module's path with a final dot, and its width.
    owner: Option<(&'g str, u64)>,
    matrices: BTreeMap<u64, usize>,
    biases: BTreeMap<u64, usize>,
}

impl Torch<'_> {
    /// Proposes each parameter, with the position of its first candidate.
    pub(in crate::weights::onnx) fn name_attentions(
        &self,
        candidates: &[Candidate<'_>],
        propose: &mut impl FnMut(usize, NameClaim) -> Result<()>,
    ) -> Result<()> {
        let mut modules = BTreeMap::<usize, Projections<'_>>::new();
        for (position, candidate) in candidates.iter().enumerate() {
            if candidate.is_open_to_naming() && candidate.dtype().is_float() {
                self.note_projections(position, candidate, &mut modules);
            }
        }
        let parameters = modules.values().filter_map(|module| module.parameters(candidates));
        parameters.flatten().try_for_each(|(position, weight)| {
            let weight = Description { assumed_layer: Some("MultiheadAttention"), ..weight };
            propose(position, NameClaim { weight, is_exact: true })
        })
    }

    fn note_projections<'g>(
        &self,
        position: usize,
        candidate: &Candidate<'g>,
        modules: &mut BTreeMap<usize, Projections<'g>>,
    ) {
        let Candidate { name, .. } = *candidate;
        let owner = name.strip_suffix("out_proj.weight");
        let owner = owner.filter(|path| path.is_empty() || path.ends_with('.'));
        for usage in &candidate.uses {
            let node = usage.biased_layer().unwrap_or(usage.node);
            let (Some(id), Some(number)) = (self.modules.id(node), number_in_module(node)) else {
                continue;
            };
            let is_matrix = usage.slot == Slot::Weight(Layer::Product);
            match (owner, candidate.shape()) {
                (Some(path), &[width, _]) if is_matrix => {
                    modules.entry(id).or_default().owner = Some((path, width));
                }
                (_, [_, _]) if is_matrix && !usage.is_transposed && name.starts_with("onnx::") => {
                    modules.entry(id).or_default().matrices.insert(number, position);
                }
                // One that equals a parameter is stored under that one's name.
                (_, [_]) if usage.biased_layer().is_some() && usage.name.starts_with("onnx::") => {
                    modules.entry(id).or_default().biases.insert(number, position);
                }
                _ => {}
            }
        }
    }
}

impl Projections<'_> {
    fn parameters(&self, candidates: &[Candidate<'_>]) -> Option<Vec<(usize, Description)>> {
        let (path, width) = self.owner.filter(|_| self.matrices.len() <= 3)?;
        let shapes = Vec::from_iter(self.matrices.values().map(|&at| candidates[at].shape()));
        let outputs = shapes.iter().try_fold(0u64, |sum, shape| sum.checked_add(shape[1]))?;
        (outputs == width.checked_mul(3)?).then_some(())?;
        let join = |member: &str, positions: &[usize]| {
            let first = &candidates[*positions.first()?];
            let runs = positions.iter().map(|&position| {
                let mut source = candidates[position].exported.clone();
                if first.rank() == 2 {
                    source.arrangement.permute(&[1, 0]);
                }
                let region = Region::whole(source.shape());
                (candidates[position].dtype() == first.dtype()).then_some(RowRun { source, region })
            });
            let (name, runs) = (format!("{path}{member}"), runs.collect::<Option<Vec<_>>>()?);
            let weight = match &runs[..] {
                [only] => only.source.clone().renamed(name),
                _ => Description::joining(name, first.rank(), runs)?,
            };
            Some((positions[0], weight))
        };
        let matrices = Vec::from_iter(self.matrices.values().copied());
        let mut found = Vec::new();
        if shapes.iter().all(|shape| shape[0] == width) {
            found.extend(join("in_proj_weight", &matrices));
        } else if shapes.iter().all(|shape| shape[1] == width) {
            // Keys and values of other widths have matrices of their own.
            let members = ["q_proj_weight", "k_proj_weight", "v_proj_weight"].into_iter();
            found.extend(members.zip(matrices).filter_map(|(member, at)| join(member, &[at])));
        }
        let biases = Vec::from_iter(self.biases.values().copied());
        let fits = |(&bias, shape): (&usize, &&[u64])| candidates[bias].shape() == [shape[1]];
        if self.biases.keys().eq(self.matrices.keys()) && biases.iter().zip(&shapes).all(fits) {
            found.extend(join("in_proj_bias", &biases));
        }
        Some(found)
    }
}
