//! Goes through a JSON object member by member, so that only the budget decides what is kept.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::base::error::{Error, Excerpt, Result, error};

/// Text without the byte order mark that editors on Windows put in front.
pub(super) fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Calls `visit` with each key of `object` and the text of its value. `what` names the object.
pub(super) fn for_each_member<'a>(
    object: &'a [u8],
    what: &str,
    visit: impl FnMut(String, &'a [u8]) -> Result<()>,
) -> Result<()> {
    let mut members = Members { visit, refusal: None };
    let mut parser = serde_json::Deserializer::from_slice(object);
    let parsed = parser.deserialize_map(&mut members).and_then(|()| parser.end());
    parsed.map_err(|cause| members.refusal.unwrap_or_else(|| malformed(object, what, &cause)))
}

/// Parses a value of bounded size.
pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a [u8], what: &str) -> Result<T> {
    serde_json::from_slice(text).map_err(|cause| malformed(text, what, &cause))
}

#[cold]
fn malformed(text: &[u8], what: &str, cause: &serde_json::Error) -> Error {
    let (line, column) = (cause.line(), cause.column());
    let earlier_lines = text.split_inclusive(|&byte| byte == b'\n').take(line.saturating_sub(1));
    let position = earlier_lines.map(<[u8]>::len).sum::<usize>() + column.saturating_sub(1);
    let cause = std::format!("{cause}");
    // Its line and column count from the start of `text`, which is not that of the file.
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    error!(Malformed, "{what} is not valid: {}", Excerpt(cause))
        .at(&text[position.min(text.len())..])
}

struct Members<F> {
    visit: F,
    refusal: Option<Error>,
}

impl<'a, F: FnMut(String, &'a [u8]) -> Result<()>> Visitor<'a> for &mut Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.refusal = (self.visit)(key, value.get().as_bytes()).err();
            if self.refusal.is_some() {
                return Err(de::Error::custom("refused"));
            }
        }
        Ok(())
    }
}
