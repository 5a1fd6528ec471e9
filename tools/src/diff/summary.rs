//! What a comparison says about two models as a whole.

use super::finding::Status;

/// The answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Everything was compared, and nothing differs.
    Equal,
    /// Everything was compared, and something differs.
    Different,
    /// Something could not be compared.
    Incomplete,
}

/// The result of a comparison, apart from its findings.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// In the order of [`Status::ALL`].
    counts: [u64; Status::ALL.len()],
    differs: bool,
}

impl Summary {
    pub(super) fn add(&mut self, status: Status, is_difference: bool) {
        self.counts[status as usize] += 1;
        self.differs |= is_difference;
    }

    /// How many findings have this status.
    pub fn count(&self, status: Status) -> u64 {
        self.counts[status as usize]
    }

    /// Every status, with its count.
    pub fn counts(&self) -> impl Iterator<Item = (Status, u64)> + use<> {
        Status::ALL.into_iter().zip(self.counts)
    }

    /// Whether the models are equal.
    pub fn verdict(&self) -> Verdict {
        match self.count(Status::Unreadable) + self.count(Status::Undecided) {
            0 if self.differs => Verdict::Different,
            0 => Verdict::Equal,
            _ => Verdict::Incomplete,
        }
    }
}
