//! Names, counts and sizes, as people read them.

use std::fmt::{self, Display, Write};

/// Whether `c` could move a terminal's cursor, reorder its text, or hide in it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// The most bytes of one name that a table or a message shows.
pub const LONGEST: usize = 1000;

/// The start of `text`: at most `len` bytes.
pub fn prefix(text: &str, len: usize) -> &str {
    let end = (0..=len.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// Text from a file, with [unsafe](is_unsafe) characters escaped.
pub struct Safe<'a>(pub &'a str);

impl Display for Safe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((at, c)) = rest.char_indices().find(|&(_, c)| is_unsafe(c)) {
            write!(f, "{}{}", &rest[..at], c.escape_default())?;
            rest = &rest[at + c.len_utf8()..];
        }
        f.write_str(rest)
    }
}

/// A name from a file: [`Safe`], of bounded length, and visible even if it is empty.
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

/// `message` as a string of bounded length.
pub fn message(message: impl Display) -> String {
    struct Bounded(String);

    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fitting = prefix(text, 8 * LONGEST - self.0.len());
            self.0.push_str(fitting);
            if fitting.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut out = Bounded(String::new());
    if write!(out, "{message}").is_err() {
        out.0.push_str("...");
    }
    out.0
}

/// A number with its thousands apart: `1,234,567`.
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
pub struct Plural(pub u64, pub &'static str);

impl Display for Plural {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", Count(self.0), self.1, if self.0 == 1 { "" } else { "s" })
    }
}

/// A number of bytes: `12 B`, `1.50 KiB`.
pub use indicatif::BinaryBytes as Size;

/// `part` as a percentage of `whole`. Only none is 0%, and only all is 100%.
pub fn share(part: u64, whole: u64) -> String {
    match part {
        0 => "0%".into(),
        _ if part == whole => "100%".into(),
        _ => format!("{:.1}%", (100.0 * part as f64 / whole as f64).clamp(0.1, 99.9)),
    }
}

/// A measurement to four significant digits.
pub fn rounded(value: f64) -> String {
    let scientific = format!("{value:.3e}");
    match scientific.parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-4..1e4).contains(&short.abs()) => short.to_string(),
        Ok(_) if (1e3..1e7).contains(&value.abs()) => format!("{value:.0}"),
        _ => scientific,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_steer_a_terminal() {
        let name = Name("a\u{1b}[2J\n\u{9b}\u{202e}\u{200f}é/重み").to_string();
        assert_eq!(name, r"a\u{1b}[2J\n\u{9b}\u{202e}\u{200f}é/重み");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let long = "重".repeat(5000);
        assert_eq!(Name(&long).to_string(), "重".repeat(333) + "...");
        assert_eq!(message(&long), "重".repeat(2666) + "...");
    }

    #[test]
    fn numbers_read_well() {
        assert_eq!(Count(1_002_030).to_string(), "1,002,030");
        let shares = [share(0, 0), share(1, 1 << 20), share(1, 3), share(99_999, 100_000)];
        assert_eq!(shares, ["0%", "0.1%", "33.3%", "99.9%"]);
        let values = [0.0, -0.012_345_6, 2.5, 123_456.7, 1e-9, f64::MAX, f64::INFINITY];
        let expected = ["0", "-0.01235", "2.5", "123457", "1.000e-9", "1.798e308", "inf"];
        assert_eq!(values.map(rounded), expected);
    }
}
