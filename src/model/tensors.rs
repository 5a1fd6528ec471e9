use super::{Model, Selection};
use crate::base::error::{Remedy, Result};
use crate::catalog::MissingKind;

/// A model, with its entries or else its weights by position, as a binding's handle holds them.
#[derive(Debug)]
pub struct Tensors {
    model: Model,
    weights: bool,
    len: usize,
}

impl Tensors {
    /// Fails as [`Model::weights`] does, if `weights` are asked for.
    pub fn new(model: Model, weights: bool) -> Result<Self> {
        let len = if weights { model.weights()?.len() } else { model.len() };
        Ok(Self { model, weights, len })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Every item, in order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Selection<'_>> + Clone {
        (0..self.len).map(|position| self.get(position).expect("there are so many"))
    }

    /// The item at `position`, if there are that many.
    pub fn get(&self, position: usize) -> Option<Selection<'_>> {
        match self.weights {
            true => self.model.weight_at(position).map(Selection::from),
            false => self.model.get(position).map(Selection::from),
        }
    }

    /// Fails if the tensors are not all of the model: it has lost its variables, or it is a graph
    /// whose variables are in a checkpoint. `allows_loss` accepts the latter.
    pub fn check_complete(&self, allows_loss: bool) -> Result<()> {
        let missing = self.model.missing_only(MissingKind::HARMLESS)?;
        match missing.iter().find(|it| it.kind() == MissingKind::SeparateVariables) {
            Some(it) if !allows_loss => Err(it.error().clone().with_remedy(Remedy::AllowLoss)),
            _ => Ok(()),
        }
    }

    /// Run `number` of the `count` runs of items that have about as many bytes each.
    pub fn share(&self, number: u64, count: u64) -> Vec<Selection<'_>> {
        let weight = |item: &Selection<'_>| u128::from(item.bytes().min(1 << 40)) + 1;
        let (total, mut before) = (self.items().map(|item| weight(&item)).sum::<u128>(), 0);
        let is_ours = |item: &Selection<'_>| {
            let middle = before + weight(item) / 2;
            before += weight(item);
            middle * u128::from(count) / total == u128::from(number)
        };
        self.items().filter(is_ours).collect()
    }

    /// Whether [`find`](Self::find) would give anything but "not found". It takes logarithmic time,
    /// where that error has to look for near names.
    pub fn knows(&self, name: &str) -> bool {
        match self.weights {
            true => self.model.weight_named(name).is_some(),
            false => self.model.catalog.look_up(name).is_some(),
        }
    }

    /// The position of what [`Model::find`] or [`Model::weight`] finds.
    pub fn find(&self, name: &str) -> Result<usize> {
        match self.weights {
            true => self.model.weight(name).map(|weight| weight.position()),
            false => self.model.find(name).map(|entry| entry.position()),
        }
    }
}
