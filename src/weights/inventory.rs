use super::{Description, WeightNote};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::names::distinct_names;

/// A model's weights while they are being found, within the memory limit.
pub(crate) struct Inventory {
    weights: Vec<Description>,
    /// Pays for all memory that the search takes.
    pub budget: Budget,
}

impl Inventory {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { weights: Vec::new(), budget: Budget::for_task("finding the weights", limits, 0) }
    }

    /// Counts a description that the search holds.
    pub(crate) fn charge_for(&mut self, weight: &Description) -> Result<()> {
        let axes = 3 * size_of_val(weight.arrangement.stored());
        weight.runs().iter().try_for_each(|run| self.charge_for(&run.source))?;
        self.budget.spend(size_of::<Description>() + weight.name.len() + axes)
    }

    pub(crate) fn push(&mut self, weight: Description) -> Result<()> {
        self.charge_for(&weight)?;
        self.weights.push(weight);
        Ok(())
    }

    /// The weights in the order of their entries, with distinct names. A computed one's ends in
    /// `#computed`, so that no loader takes it for the trained parameter.
    pub(crate) fn finish(mut self) -> Vec<Description> {
        self.weights.sort_by_key(|weight| weight.entry);
        self.number_repeats();
        let mut is_any_computed = false;
        for weight in self.weights.iter_mut().filter(|w| w.note == Some(WeightNote::Computed)) {
            weight.name += "#computed";
            (weight.is_name_inferred, is_any_computed) = (true, true);
        }
        if is_any_computed {
            // The file may have such a name already.
            self.number_repeats();
        }
        self.weights
    }

    /// A repeated name becomes `w#2`, `w#3` and so on.
    fn number_repeats(&mut self) {
        let names: Vec<&str> = self.weights.iter().map(|weight| &*weight.name).collect();
        for (name, weight) in distinct_names(&names).into_iter().zip(&mut self.weights) {
            weight.name = name;
        }
    }
}
