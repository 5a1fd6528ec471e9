use alloc::vec::Vec;

use super::Fields;
use crate::base::error::Result;
use crate::base::limits::{Limit, Limits};

/// A singular message field. Each occurrence is a part, and the parts merge as if joined.
///
/// Nearly every message has one part, which costs no allocation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts<'a> {
    first: Option<Fields<'a>>,
    later: Vec<Fields<'a>>,
}

impl<'a> Parts<'a> {
    #[inline]
    pub(crate) fn push(&mut self, part: Fields<'a>, limits: &Limits) -> Result<()> {
        if self.first().is_empty() {
            self.first = Some(part);
        } else if !part.rest().is_empty() {
            let count = self.later.len() as u64 + 2;
            let checked = limits.check(Limit::Slices, count, "the parts of one merged message");
            checked.map_err(|e| e.at(part.rest()))?;
            self.later.push(part);
        }
        Ok(())
    }

    /// The occurrences of a field of `message`.
    pub(crate) fn of_field(message: Fields<'a>, number: u32, limits: &Limits) -> Result<Self> {
        let mut parts = Self::default();
        Self::from(message).for_each(number, |part| parts.push(part, limits))?;
        Ok(parts)
    }

    /// Calls `visit` with each occurrence of a message field.
    pub(crate) fn for_each(
        &self,
        number: u32,
        mut visit: impl FnMut(Fields<'a>) -> Result<()>,
    ) -> Result<()> {
        for mut part in self.iter() {
            while let Some(item) = part.next_message(number)? {
                visit(item)?;
            }
        }
        Ok(())
    }

    /// Whether the field occurred at all.
    #[inline]
    pub(crate) fn is_present(&self) -> bool {
        self.first.is_some()
    }

    /// The bytes of the first part.
    #[inline]
    pub(crate) fn first(&self) -> &'a [u8] {
        self.first.map_or(&[], |part| part.rest())
    }

    /// The parts after the first.
    #[inline]
    pub(crate) fn later(&self) -> &[Fields<'a>] {
        &self.later
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Fields<'a>> {
        self.first.iter().chain(&self.later).copied()
    }
}

impl<'a> From<Fields<'a>> for Parts<'a> {
    #[inline]
    fn from(whole: Fields<'a>) -> Self {
        Self { first: Some(whole), later: Vec::new() }
    }
}
