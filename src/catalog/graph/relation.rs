use crate::base::budget::Budget;
use crate::base::error::Result;

/// Pairs of ids, looked up by the first of each.
#[derive(Default)]
pub(super) struct Relation(Vec<(u32, u32)>);

impl Relation {
    pub(super) fn add(&mut self, key: u32, id: u32, budget: &mut Budget) -> Result<()> {
        budget.push(&mut self.0, (key, id))
    }

    /// Makes what was added ready for [`get`](Self::get).
    pub(super) fn sort(&mut self) {
        self.0.sort_unstable();
        self.0.dedup();
    }

    pub(super) fn get<'r>(&'r self, key: u32) -> handles!('r, u32) {
        let rest = &self.0[self.0.partition_point(|pair| pair.0 < key)..];
        rest[..rest.partition_point(|pair| pair.0 == key)].iter().map(|pair| pair.1)
    }
}
