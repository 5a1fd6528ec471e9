//! Names and counts, as people read them. Text from a file stays text in a terminal.

use std::fmt::{self, Display};

use super::escape::Safe;

/// The most bytes of one name that a table or a message shows.
pub const LONGEST: usize = 1000;

/// The start of `text`: at most `len` bytes.
pub fn prefix(text: &str, len: usize) -> &str {
    let end = (0..=len.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// A name from a file: [`Safe`], of bounded length, and visible even if it is empty.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len() {
            0 => f.write_str("\"\""),
            1..=LONGEST => Safe(self.0).fmt(f),
            _ => write!(f, "{}...", Safe(prefix(self.0, LONGEST))),
        }
    }
}

/// A number with its thousands apart: `1,234,567`.
#[derive(Clone, Copy, Debug)]
pub struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            small @ ..1000 => write!(f, "{small}"),
            large => write!(f, "{},{:03}", Count(large / 1000), large % 1000),
        }
    }
}

/// A count and its noun: `1 tensor`, `2 tensors`.
#[derive(Clone, Copy, Debug)]
pub struct Plural(pub u64, pub &'static str);

impl Display for Plural {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", Count(self.0), self.1, if self.0 == 1 { "" } else { "s" })
    }
}

#[test]
fn names_cannot_steer_a_terminal() {
    let name = Name("a\u{1b}[2J\n\u{9b}\u{202e}\u{200f}é/重み").to_string();
    assert_eq!(name, r"a\u{1b}[2J\n\u{9b}\u{202e}\u{200f}é/重み");
}
