use tensorwire::{Model, Result};

use crate::Item;

/// A model, with its entries or else its weights by position: what a binding's handle holds.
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
    pub fn items(&self) -> impl ExactSizeIterator<Item = Item<'_>> + Clone {
        (0..self.len).map(|position| self.get(position).expect("there are so many"))
    }

    /// The item at `position`, if there are that many.
    pub fn get(&self, position: usize) -> Option<Item<'_>> {
        match self.weights {
            true => self.model.weights().ok()?.nth(position).map(Item::from),
            false => self.model.get(position).map(Item::from),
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
