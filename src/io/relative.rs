//! The relative paths by which a model or an archive names files. Knows no file system.

use crate::base::error::{Excerpt, Result, error};

/// Linux's `PATH_MAX`.
pub(crate) const LONGEST: usize = 4096;
/// The separators of Unix and of Windows.
pub(super) const ANY_SEPARATOR: &[char] = &['/', '\\'];

/// A `/`-separated `path` in its normal form, if it stays inside the model's folder. `what` is
/// the format's word for it.
pub(crate) fn contained(path: &str, what: &str) -> Result<String> {
    if path.len() > LONGEST {
        return Err(error!(Malformed, "{what} is too long for a path"));
    }
    // Normalising can bring a root to the front, as in `./C:/w`, or drop one, as in `/w`.
    let is_contained = |normal: &String| stays_inside(path) && stays_inside(normal);
    normalize(path, &['/']).filter(is_contained).ok_or_else(|| {
        error!(Forbidden, "{what} \"{}\" is not inside the model's folder", Excerpt(path))
    })
}

/// Whatever the host, a path must be harmless on Windows too.
fn stays_inside(path: &str) -> bool {
    // Windows trims trailing dots and spaces, which could turn such a name into `..`.
    let is_blank =
        |it: &str| !matches!(it, "" | "." | "..") && it.trim_matches(['.', ' ']).is_empty();
    !has_root(path)
        && !path.split(ANY_SEPARATOR).any(is_blank)
        && normalize(path, ANY_SEPARATOR).is_some_and(|it| !it.is_empty() && !has_root(&it))
}

pub(super) fn has_root(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
}

/// The path without `.`, `..` and a leading separator, unless it climbs out.
pub(super) fn normalize(path: &str, separators: &[char]) -> Option<String> {
    let mut components = Vec::new();
    for component in path.split(separators) {
        match component {
            "" | "." => {}
            ".." => _ = components.pop()?,
            _ => components.push(component),
        }
    }
    Some(components.join("/"))
}
