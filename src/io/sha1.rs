//! The SHA-1 that an ONNX model may declare for a whole file of external data.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sha1::{Digest, Sha1};

use super::{Source, Window};
use crate::base::error::{Result, error};
use crate::base::text::Name;

/// Digests by the address of their source. Links give one file many names, and it is hashed once.
#[derive(Default)]
pub(super) struct Digests(Mutex<HashMap<usize, Arc<OnceLock<Result<String>>>>>);

impl Digests {
    /// Refuses `file` unless each of `declared` is its digest in hexadecimal digits.
    pub(super) fn check(&self, file: &dyn Source, declared: &BTreeSet<Box<[u8]>>) -> Result<()> {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = all().entry(std::ptr::from_ref(file).addr()).or_default().clone();
        let actual = slot.get_or_init(|| digest(file)).clone()?;
        let other = declared.iter().find(|it| !it.eq_ignore_ascii_case(actual.as_bytes()));
        other.map_or(Ok(()), |other| {
            let other = Name(&String::from_utf8_lossy(other));
            Err(error!(Checksum, "the file's SHA-1 is {actual}, but the model declares {other}"))
        })
    }
}

fn digest(file: &dyn Source) -> Result<String> {
    let (mut hasher, size) = (Sha1::new(), file.size());
    Window::new(file, size).for_each_chunk(0, size, |chunk| hasher.update(chunk))?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
