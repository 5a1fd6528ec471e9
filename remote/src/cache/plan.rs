//! The ranges that are going to be read and have not been asked for, in the order of reading.

use std::collections::BTreeMap;
use std::ops::Range;

use super::blocks::{Blocks, Place};

/// A position in one row of blocks that are read after each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// Whether the row is only thought to be read.
    pub is_guess: bool,
    pub row: u64,
    pub position: u64,
}

#[derive(Default)]
pub struct Plan {
    pub blocks: Blocks<Turn>,
    turns: BTreeMap<Turn, Place>,
    rows: u64,
}

impl Plan {
    pub fn new_row(&mut self, is_guess: bool) -> Turn {
        /// What was announced and never read must not pile up.
        const MOST_BLOCKS: usize = 1 << 20;
        if self.turns.len() > MOST_BLOCKS {
            (self.blocks, self.turns) = Default::default();
        }
        self.rows += 1;
        Turn { is_guess, row: self.rows, position: 0 }
    }

    pub fn add(&mut self, object: usize, range: Range<u64>, turn: Turn) {
        self.blocks.0.insert((object, range.start), (range.end, turn));
        self.turns.insert(turn, (object, range.start));
    }

    /// Takes out the block that starts at `place`, and gives its end and its turn.
    pub fn take(&mut self, place: Place) -> Option<(u64, Turn)> {
        self.blocks.0.remove(&place).inspect(|(_, turn)| _ = self.turns.remove(turn))
    }

    /// Where the next block of the same row starts.
    pub fn after(&self, turn: Turn) -> Option<Place> {
        self.turns.range(turn..).next().filter(|(next, _)| next.row == turn.row).map(|it| *it.1)
    }

    pub fn forget_guesses(&mut self, object: usize) {
        let guesses = self.turns.range(Turn { is_guess: true, row: 0, position: 0 }..);
        let places: Vec<_> = guesses.map(|(_, &place)| place).filter(|it| it.0 == object).collect();
        places.into_iter().for_each(|place| _ = self.take(place));
    }
}
