use alloc::{borrow::Cow, string::String, vec::Vec};
use core::mem;

use super::RawFields;
use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::proto;
use crate::proto::{Fields, Value};

/// What becomes of a `string` field that is not UTF-8.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BadText {
    /// It is an error, as in proto3.
    Refuse,
    /// It is kept among the unknown fields: proto2 allows it, but a `str` cannot hold it.
    Keep,
    /// Its bad bytes become U+FFFD, which suits a description that is never encoded.
    Replace,
}

/// A position in a tree of messages, and the memory that decoding them may still take.
pub(crate) struct Decoder<'a> {
    fields: Fields<'a>,
    bad_text: BadText,
    pub budget: Budget,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(message: &'a [u8], limits: &Limits, bad_text: BadText) -> Self {
        let budget = Budget::for_task("the decoded message", limits, message.len());
        Self { fields: Fields::new(message, limits), bad_text, budget }
    }

    /// Runs `read` with `message`, a field of the current message, as the current one.
    pub(super) fn nested(
        &mut self,
        message: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let inner = self.fields.nested(message)?;
        let outer = mem::replace(&mut self.fields, inner);
        read(self).map_err(|error| error.at(message))?;
        self.fields = outer;
        Ok(())
    }

    /// Offers each field of the current message to `read`, and keeps those that it declines.
    pub(crate) fn read_fields(
        &mut self,
        unknown: &mut RawFields<'a>,
        mut read: impl FnMut(&mut Self, u32, Value<'a>) -> Result<bool>,
    ) -> Result<()> {
        // Unknown fields that follow each other are kept as one run, so they can stay borrowed.
        let mut run = self.fields.rest();
        loop {
            let here = self.fields.rest();
            let Some((number, value)) = self.fields.next()? else {
                return self.keep(unknown, run);
            };
            if read(self, number, value).map_err(|error| error.at(here))? {
                self.keep(unknown, &run[..run.len() - here.len()])?;
                run = self.fields.rest();
            }
        }
    }

    /// Offers each field of the current message to `read`, and skips those that it declines.
    pub(crate) fn pick(
        &mut self,
        mut read: impl FnMut(&mut Self, u32, Value<'a>) -> Result<bool>,
    ) -> Result<()> {
        while let Some((number, value)) = self.fields.next()? {
            read(self, number, value)?;
        }
        Ok(())
    }

    /// As [`Self::pick`], inside `value`. Returns false if that is no message.
    pub(crate) fn pick_in(
        &mut self,
        value: Value<'a>,
        read: impl FnMut(&mut Self, u32, Value<'a>) -> Result<bool>,
    ) -> Result<bool> {
        let Value::Bytes(message) = value else { return Ok(false) };
        self.nested(message, |decoder| decoder.pick(read)).map(|()| true)
    }

    fn keep(&mut self, unknown: &mut RawFields<'a>, run: &'a [u8]) -> Result<()> {
        if unknown.0.is_empty() {
            unknown.0 = Cow::Borrowed(run);
        } else if !run.is_empty() {
            let growth = grow(&mut unknown.0, run.len())?;
            self.budget.spend(growth).map_err(|error| error.at(run))?;
            unknown.0.to_mut().extend_from_slice(run);
        }
        Ok(())
    }

    /// Whether `bytes` can be read as a string, or refused as one.
    pub(super) fn accepts_text(&self, bytes: &[u8]) -> bool {
        self.bad_text != BadText::Keep || str::from_utf8(bytes).is_ok()
    }

    pub(super) fn text(&mut self, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
        match proto::text(bytes) {
            Err(_) if self.bad_text == BadText::Replace => {
                // Each byte may become three, in a string that doubles as it grows.
                self.budget.spend(bytes.len().saturating_mul(6))?;
                Ok(String::from_utf8_lossy(bytes))
            }
            text => text.map(Cow::Borrowed),
        }
    }

    /// Adds an empty element to `list`, within the memory limit.
    pub(crate) fn push<'l, T: Default>(&mut self, list: &'l mut Vec<T>) -> Result<&'l mut T> {
        let len = list.len();
        self.budget
            .spend((capacity_for(list, 1) - list.capacity()).saturating_mul(size_of::<T>()))?;
        reserve(list, 1)?;
        list.push(T::default());
        Ok(&mut list[len])
    }
}

/// Makes `list` an owned one with room for `more`, and returns the elements of capacity gained.
pub(super) fn grow<T: Copy>(list: &mut Cow<'_, [T]>, more: usize) -> Result<usize> {
    let before = match list {
        Cow::Owned(owned) => owned.capacity(),
        Cow::Borrowed(borrowed) => {
            let mut owned = Vec::new();
            reserve(&mut owned, borrowed.len() + more)?;
            owned.extend_from_slice(borrowed);
            *list = Cow::Owned(owned);
            0
        }
    };
    let owned = list.to_mut();
    reserve(owned, more)?;
    Ok(owned.capacity() - before)
}

/// Growing by a quarter keeps time linear, and wastes less of the limit than doubling would.
fn capacity_for<T>(list: &Vec<T>, more: usize) -> usize {
    match (list.len() + more, list.capacity()) {
        (needed, capacity) if needed <= capacity => capacity,
        (needed, capacity) => needed.max(capacity + capacity / 4),
    }
}

fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    let capacity = capacity_for(list, more);
    list.try_reserve_exact(capacity - list.len())
        .map_err(|_| error!(OutOfMemory, "there is no memory for a list of {capacity} values"))
}
