//! The list of a model's weights. It is built on first use.

use std::fmt::Debug;

use super::{Model, Weight};
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::base::names;
use crate::weights::Description;

pub(super) struct WeightTable {
    pub descriptions: Vec<Description>,
    /// Their positions, sorted by name.
    by_name: Vec<usize>,
}

impl Model {
    /// The parameters as the training framework had them: under its names, in its layouts and as
    /// floats, in the order of their entries, and without constants,
    /// optimizer state, metrics and counters.
    ///
    /// The first call walks the graph. None reads a value.
    ///
    /// ```
    /// let model = tensorwire::Model::read("testdata/weights/script.onnx")?;
    /// for weight in model.weights()? {
    ///     let mut values = vec![0f32; weight.len() as usize];
    ///     weight.convert_to(&mut values)?;
    ///     println!("{} {:?} is stored as {}", weight.name(), weight.shape(), weight.entry().name());
    /// }
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the graph or a checkpoint's object graph is damaged or past a limit, or a SavedModel has
    /// lost its variables.
    pub fn weights(
        &self,
    ) -> Result<impl ExactSizeIterator<Item = Weight<'_>> + DoubleEndedIterator + Clone + Debug>
    {
        let all = &self.weight_table()?.descriptions;
        Ok((0..all.len()).map(|position| Weight::new(self, all, position)))
    }

    /// The weight at a position among the [`weights`](Self::weights), if there are that many.
    pub(super) fn weight_at(&self, position: usize) -> Option<Weight<'_>> {
        let all = &self.weight_table().ok()?.descriptions;
        (position < all.len()).then(|| Weight::new(self, all, position))
    }

    /// The weight with this name.
    ///
    /// # Errors
    ///
    /// As [`weights`](Self::weights), or if none has the name. The error suggests near ones.
    pub fn weight(&self, name: &str) -> Result<Weight<'_>> {
        let names = self.weights()?.map(|weight| weight.name());
        let not_found = || self.locate(names::not_found(names, name).in_tensor(name));
        self.weight_named(name).ok_or_else(not_found)
    }

    pub(super) fn weight_named(&self, name: &str) -> Option<Weight<'_>> {
        let WeightTable { descriptions, by_name } = self.weight_table().ok()?;
        let found = by_name.binary_search_by_key(&name, |&position| &descriptions[position].name);
        self.weight_at(by_name[found.ok()?])
    }

    fn weight_table(&self) -> Result<&WeightTable> {
        let build = || self.find_weights().map_err(|e| self.locate(e));
        self.weights.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    fn find_weights(&self) -> Result<WeightTable> {
        let descriptions = crate::weights::find(&self.catalog, self.format)?;
        self.check_repeats(&descriptions)?;
        let mut by_name: Vec<usize> = (0..descriptions.len()).collect();
        by_name.sort_unstable_by_key(|&position| &descriptions[position].name);
        Ok(WeightTable { descriptions, by_name })
    }

    /// A few bytes of graph give an entry one more name, and each name costs a pass over it.
    fn check_repeats(&self, descriptions: &[Description]) -> Result<()> {
        let repeats = (1..descriptions.len())
            .filter(|&at| descriptions[at - 1].entry == descriptions[at].entry);
        let bytes = repeats.map(|position| {
            let weight = Weight::new(self, descriptions, position);
            weight.len().saturating_mul(weight.dtype().size().unwrap_or(1) as u64)
        });
        let what = "reading tied weights under each of their names";
        self.limits().check(Limit::Work, bytes.fold(0, u64::saturating_add), what)
    }
}
