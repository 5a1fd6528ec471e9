//! Gives each tensor a name of its own that is harmless in the output.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::text;

/// Makes repeated names distinct: `w`, `w#2`, `w#3`. A name that occurs once never changes.
pub fn distinct(names: &[Cow<'_, str>]) -> Vec<String> {
    let given: HashSet<&str> = names.iter().map(|name| &**name).collect();
    let mut last_numbers = HashMap::<&str, u64>::new();
    let mut distinct = Vec::with_capacity(names.len());
    for name in names {
        let number = last_numbers.entry(name).or_default();
        distinct.push(loop {
            *number += 1;
            if *number == 1 {
                break name.to_string();
            }
            let numbered = format!("{name}#{number}");
            if !given.contains(&*numbered) {
                break numbered;
            }
        });
    }
    distinct
}

/// `name` as a relative path that stays inside the folder it is unpacked in, on any system.
pub fn archive_path(name: &str) -> String {
    let harmless = |part: &str| {
        let is_dots = part.chars().all(|c| c == '.' || c == ' ');
        let is_drive = part.as_bytes().first().is_some_and(u8::is_ascii_alphabetic);
        let replace = |(at, c)| match c {
            ':' if is_drive && at == 1 => '_',
            _ if is_dots || c == '\\' || text::is_unsafe(c) => '_',
            _ => c,
        };
        part.char_indices().map(replace).collect::<String>()
    };
    let parts = text::prefix(name, text::LONGEST).split('/').filter(|part| !part.is_empty());
    let path = parts.map(harmless).collect::<Vec<_>>().join("/");
    // NumPy would find `a`, whose member is `a.npy`, when asked for `a.npy`.
    path.strip_suffix(".npy").map(|stem| format!("{stem}_npy")).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_made_up_name_never_takes_a_real_one() {
        let names = ["w", "w", "w#2", "w", "w#2"].map(Cow::from);
        assert_eq!(distinct(&names), ["w", "w#3", "w#2", "w#4", "w#2#2"]);
    }

    #[test]
    fn no_path_climbs_out() {
        let cases = [
            ("dense/.ATTRIBUTES/kernel:0", "dense/.ATTRIBUTES/kernel:0"),
            ("../../etc/passwd", "__/__/etc/passwd"),
            ("//root/./a/.. /b/", "root/_/a/___/b"),
            ("C:\\..\\x", "C__.._x"),
            ("a\0b\n", "a_b_"),
            ("a.npy", "a_npy"),
        ];
        for (name, path) in cases {
            assert_eq!(archive_path(name), path);
        }
    }
}
