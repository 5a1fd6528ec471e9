//! Fields with no schema, printed by number as [`tensorwire::RawFields`] prints them.

use super::printer::Printer;
use crate::Limits;
use crate::jobs::protobuf::check;
use crate::jobs::protobuf::error::{Error, Result};
use crate::jobs::protobuf::pages::Span;
use crate::jobs::protobuf::scan::{Depth, Value};

/// Past this many levels, a payload is no longer tried as a message.
const GUESS_LEVELS: usize = 100;
/// A short name often parses as a message by chance, so below this length text is tried first.
/// Trying a long payload as text first would read its innermost bytes again at each level.
const SHORT: u64 = 128;

impl Printer<'_> {
    /// Prints whole fields that have been checked.
    pub fn unknown_fields(&mut self, mut rest: Span) -> Result<()> {
        while !rest.is_empty() {
            match self.pages.take_token(&mut rest)? {
                (number, Value::Varint(bits) | Value::Fixed64(bits)) => self.scalar(number, bits),
                (number, Value::Fixed32(bits)) => self.scalar(number, bits),
                (number, Value::Delimited(payload)) => self.unknown_payload(number, payload),
                (number, Value::GroupStart) => self.open(number),
                (_, Value::GroupEnd) => self.close(),
            }?;
        }
        Ok(())
    }

    fn unknown_payload(&mut self, number: u32, payload: Span) -> Result<()> {
        let is_name = payload.len() < SHORT && self.is_plain_text(payload)?;
        if !is_name && self.level() < GUESS_LEVELS && self.is_message(payload)? {
            self.open(number)?;
            self.unknown_fields(payload)?;
            return self.close();
        }
        if self.elide(number, payload.len())? {
            return Ok(());
        }
        let is_text = is_name || self.is_plain_text(payload)?;
        self.string(number, payload, is_text)
    }

    fn is_message(&mut self, payload: Span) -> Result<bool> {
        match check::fields(self.pages, payload, Depth::new(&Limits::new())) {
            Err(Error::Malformed(_) | Error::Limit(..)) => Ok(false),
            checked => checked.map(|()| true),
        }
    }

    fn is_plain_text(&mut self, mut rest: Span) -> Result<bool> {
        while !rest.is_empty() {
            let text = self.pages.take_text(&mut rest)?;
            if text.is_empty() || text.contains(|c| c < ' ') {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
