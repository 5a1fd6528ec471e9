//! The names of tensors and scopes, in one string.

use super::Span;
use crate::base::budget::Budget;
use crate::base::error::Result;

#[derive(Default)]
pub(super) struct Text {
    text: String,
    /// The stored bytes of each name that is not UTF-8, in the order of the names.
    originals: Vec<(Span, Vec<u8>)>,
}

impl Text {
    /// Appends a name that is joined from pieces. Bytes that are not UTF-8 become U+FFFD.
    #[inline(always)]
    pub(super) fn push(&mut self, pieces: &[&[u8]], budget: &mut Budget) -> Result<Span> {
        let start = self.text.len();
        for piece in pieces {
            let Ok(piece) = str::from_utf8(piece) else {
                self.text.truncate(start);
                return self.push_lossy(pieces, budget);
            };
            budget.push_str(&mut self.text, piece)?;
        }
        Ok(Span::new(start..self.text.len()))
    }

    #[cold]
    fn push_lossy(&mut self, pieces: &[&[u8]], budget: &mut Budget) -> Result<Span> {
        let start = self.text.len();
        for chunk in pieces.iter().flat_map(|piece| piece.utf8_chunks()) {
            budget.push_str(&mut self.text, chunk.valid())?;
            if !chunk.invalid().is_empty() {
                budget.push_str(&mut self.text, "\u{fffd}")?;
            }
        }
        let span = Span::new(start..self.text.len());
        budget.spend(pieces.iter().map(|piece| piece.len()).sum())?;
        budget.push(&mut self.originals, (span, pieces.concat())).map(|()| span)
    }

    /// Lets `reserve` change the capacity.
    pub(super) fn with_bytes<R>(&mut self, reserve: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        let result = reserve(&mut bytes);
        self.text = String::from_utf8(bytes).expect("the bytes are unchanged");
        result
    }

    #[inline]
    pub(super) fn get(&self, name: Span) -> &str {
        &self.text[name.range()]
    }

    /// The name as the file has it.
    pub(super) fn stored(&self, name: Span) -> &[u8] {
        match self.originals.binary_search_by_key(&name, |&(span, _)| span) {
            Ok(found) => &self.originals[found].1,
            Err(_) => self.get(name).as_bytes(),
        }
    }
}
