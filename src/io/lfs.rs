//! Knows the pointer that Git LFS leaves in place of a file that was not fetched.

use std::sync::Arc;

use super::siblings::no_model;
use super::{Source, head};
use crate::base::error::Result;

pub(crate) const POINTER_START: &[u8] = b"version https://git-lfs";
pub(crate) const POINTER_IS: &str = "a Git LFS pointer; `git lfs pull` fetches the real file";

/// Keeps the text of a pointer from passing for small values.
///
/// Real values may start as a pointer does. Only a checksum tells them from a damaged pointer, so a
/// file without one is refused for its start alone.
pub(super) fn refuse_pointer(file: &Arc<dyn Source>, has_checksums: bool) -> Result<()> {
    /// The specification of Git LFS keeps pointers below this.
    const LONGEST: u64 = 1024;
    if (POINTER_START.len() as u64..=LONGEST).contains(&file.size()) {
        let bytes = head(file, file.size())?;
        if bytes.starts_with(POINTER_START) && (!has_checksums || has_lines_of_pointer(&bytes)) {
            return Err(no_model(POINTER_IS));
        }
    }
    Ok(())
}

/// The order of the lines is left open, as a merge leaves them.
fn has_lines_of_pointer(file: &[u8]) -> bool {
    file.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
        && file.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"oid "))
}
