//! Names that are harmless as the members of an archive.

use crate::base::text;

/// `name` as a relative path that stays inside the folder it is unpacked in, on any system.
pub fn archive_path(name: &str) -> String {
    let harmless = |part: &str| {
        let is_dots = part.chars().all(|c| c == '.' || c == ' ');
        let is_drive = part.as_bytes().first().is_some_and(u8::is_ascii_alphabetic);
        let replace = |(at, c)| match c {
            ':' if is_drive && at == 1 => '_',
            _ if is_dots || c == '\\' || crate::escape::is_unsafe(c) => '_',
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
