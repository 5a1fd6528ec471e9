//! The names of shards: `P.data-00001-of-00002` in a V2 checkpoint, `P-00001-of-00002` in V1.

use std::path::PathBuf;

use memchr::memmem::rfind;

use crate::io::listing::path_from;

#[derive(Clone, Copy)]
pub(super) struct Shard<'a> {
    pub prefix: &'a [u8],
    /// What stands between the prefix and the number.
    marker: &'static str,
    number: u32,
    count: u32,
}

impl<'a> Shard<'a> {
    pub(super) fn of_data(name: &'a [u8]) -> Option<Self> {
        Self::parse(name, ".data-")
    }

    pub(super) fn of_v1(name: &'a [u8]) -> Option<Self> {
        Self::parse(name, "-")
    }

    fn parse(name: &'a [u8], marker: &'static str) -> Option<Self> {
        let split = |text: &'a [u8], mark: &str| {
            let at = rfind(text, mark.as_bytes())?;
            let digits = &text[at + mark.len()..];
            let is_number = digits.len() >= 5 && digits.iter().all(u8::is_ascii_digit);
            let number = str::from_utf8(digits).ok().filter(|_| is_number)?.parse().ok()?;
            Some((&text[..at], number))
        };
        let (rest, count) = split(name, "-of-")?;
        let (prefix, number) = split(rest, marker)?;
        Some(Self { prefix, marker, number, count })
    }

    pub(super) fn is_of_same_save(self, other: Self) -> bool {
        (self.prefix, self.count) == (other.prefix, other.count)
    }

    /// The name of a V2 shard's index.
    pub(super) fn index(self) -> PathBuf {
        path_from(&[self.prefix, super::INDEX.as_bytes()].concat())
    }

    /// Whether it is the first that is left of a V2 checkpoint with no index.
    pub(super) fn is_first_without_index(self, is_there: impl Fn(PathBuf) -> bool) -> bool {
        !is_there(self.index()) && !self.previous().is_some_and(is_there)
    }

    pub(super) fn previous(self) -> Option<PathBuf> {
        self.number.checked_sub(1).map(|number| self.name(number))
    }

    pub(super) fn others(self) -> impl Iterator<Item = PathBuf> {
        (0..self.count).filter(move |&i| i != self.number).map(move |i| self.name(i))
    }

    fn name(self, number: u32) -> PathBuf {
        let suffix = format!("{}{number:05}-of-{:05}", self.marker, self.count);
        path_from(&[self.prefix, suffix.as_bytes()].concat())
    }
}

/// Whether a name has what a data shard's ends with, as a copy's or a temporary file's does.
pub(crate) fn resembles_data(name: &[u8]) -> bool {
    rfind(name, b".data-").is_some_and(|at| rfind(&name[at..], b"-of-").is_some())
}

/// Whether `name` fits a V1 pattern, such as `model-?????-of-00002` or `model-*`.
pub(super) fn matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    // Where to go on if the last `*` has to take one more byte.
    let mut retry: Option<(&[u8], &[u8])> = None;
    while let [next, after @ ..] = name {
        (pattern, name) = match (pattern, retry) {
            ([b'*', rest @ ..], _) => {
                retry = Some((rest, name));
                (rest, name)
            }
            ([wanted, rest @ ..], _) if wanted == next || *wanted == b'?' => (rest, after),
            (_, Some((rest, [_, later @ ..]))) => *retry.insert((rest, later)),
            _ => return false,
        };
    }
    pattern.iter().all(|&c| c == b'*')
}

#[test]
fn patterns_match_as_in_a_shell() {
    let fits = |pattern: &&str| matches(pattern.as_bytes(), b"m-00001-of-00002");
    assert!(["m-?????-of-00002", "m-*", "*", "m*0*-of-*2", "m-00001-of-00002*"].iter().all(fits));
    assert!(!["", "m", "m-????-of-00002", "*1", "m-00001-of-00002?", "n*"].iter().any(fits));
}
