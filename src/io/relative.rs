//! The relative paths by which a model names its other files. Knows no file system.

use crate::base::error::{Excerpt, Result, error};

/// A `/`-separated `path` in its normal form, if it stays inside the model's folder. `what` is
/// the format's word for it.
pub(crate) fn contained(path: &str, what: &str) -> Result<String> {
    /// Linux's `PATH_MAX`.
    const LONGEST: usize = 4096;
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
    let has_root = |path: &str| matches!(path.as_bytes(), [b'/' | b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..]);
    !has_root(path) && normalize(path, &['/', '\\']).is_some_and(|normal| !has_root(&normal))
}

/// The path without `.` and `..`, unless it climbs out or names nothing.
fn normalize(path: &str, separators: &[char]) -> Option<String> {
    let mut components = Vec::new();
    for component in path.split(separators) {
        match component {
            "" | "." => {}
            ".." => _ = components.pop()?,
            // Windows trims trailing dots and spaces, which could turn this into `..`.
            _ if component.trim_matches(['.', ' ']).is_empty() => return None,
            _ => components.push(component),
        }
    }
    (!components.is_empty()).then(|| components.join("/"))
}
