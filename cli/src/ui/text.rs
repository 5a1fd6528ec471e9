//! Names, counts and sizes, as people read them.

use std::fmt::Display;
use std::io;

pub use tensorwire::escape::{Safe, is_unsafe};
pub use tensorwire::text::{Count, LONGEST, Name, Plural, prefix};

/// `message` as a string of bounded length.
pub fn message(message: impl Display) -> String {
    let whole = message.to_string();
    if whole.len() > 8 * LONGEST { format!("{}...", prefix(&whole, 8 * LONGEST)) } else { whole }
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

/// `only 20 of its 40 elements (50.0%) are stored`.
pub fn coverage(stored: u64, shape: &[u64]) -> String {
    let all = shape.iter().copied().fold(1, u64::saturating_mul);
    let share = share(stored, all);
    format!("only {} of its {} elements ({share}) are stored", Count(stored), Count(all))
}

pub fn joined(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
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

/// Ends a line with the counts that are not zero.
pub fn print_counts(
    out: &mut impl io::Write,
    counts: impl IntoIterator<Item = (u64, &'static str)>,
) -> io::Result<()> {
    for (count, what) in counts.into_iter().filter(|&(count, _)| count > 0) {
        write!(out, "; {} {what}", Count(count))?;
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use super::*;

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
