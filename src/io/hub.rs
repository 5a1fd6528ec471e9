//! The layout of a Hugging Face cache that has a shared store of blobs.
//!
//! ```text
//! hub/models--owner--name/snapshots/<revision>/model.onnx    a link to
//! hub/models--owner--name/blobs/<hash>                       a small file, or a link to
//! hub/blobs/<2 hex digits>/<hash>                            a large file
//! hub/blobs/.huggingface-shared-blobs
//! ```
//!
//! Only paths whose links are resolved are judged. So a stranger who plants this layout gains no
//! more than the blobs in a real folder that the marker was put into.

use std::ffi::OsStr;
use std::path::Path;

const BLOBS: &str = "blobs";
const MARKER: &str = ".huggingface-shared-blobs";

/// Whether `file` is a blob that a model in `folder` may use. Neither path has links.
pub(super) fn shares_blob(folder: &Path, file: &Path) -> bool {
    let Some(cache) = file.ancestors().nth(3) else { return false };
    let under_cache = |path| Path::strip_prefix(path, cache).into_iter().flatten().collect();
    let (folder, file): (Vec<&OsStr>, Vec<&OsStr>) = (under_cache(folder), under_cache(file));
    let is_shared =
        |store: &OsStr, group: &OsStr| store == BLOBS && group.len() == 2 && is_hex(group);
    let ([owner, kind, ..], [first, second, name]) = (&folder[..], &file[..]) else { return false };
    let in_repository = is_repository(owner) && (*kind == "snapshots" || *kind == BLOBS);
    let may_use = match is_shared(first, second) {
        true => in_repository || is_shared(owner, kind),
        false => in_repository && first == owner && *second == BLOBS,
    };
    let marker = || cache.join(BLOBS).join(MARKER).symlink_metadata();
    may_use && is_hex(name) && marker().is_ok_and(|marker| marker.is_file())
}

/// Such as `models--owner--name` or `datasets--name`.
fn is_repository(name: &OsStr) -> bool {
    memchr::memmem::find(name.as_encoded_bytes(), b"s--").is_some()
}

fn is_hex(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
}
