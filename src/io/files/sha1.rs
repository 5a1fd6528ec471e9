//! The SHA-1 that an ONNX model may declare for a whole file of external data.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sha1::{Digest, Sha1};

use super::Files;
use crate::base::error::{Result, error};
use crate::base::text::Name;
use crate::io::{FileId, Source, Window};

/// Digests by the address of their source. Links give one file many names, and it is hashed once.
pub(super) type Digests = Mutex<HashMap<usize, Arc<OnceLock<Result<String>>>>>;

impl Files {
    /// Refuses the file unless each checksum that is declared is its digest in hexadecimal digits.
    pub(crate) fn verify_declared(&self, id: FileId) -> Result<()> {
        for declared in self.declared_checksums(id) {
            let actual = self.digest(self.source(id)?).map_err(|e| e.in_file(self.path(id)))?;
            if !declared.eq_ignore_ascii_case(actual.as_bytes()) {
                let other = Name(&String::from_utf8_lossy(declared));
                let error = error!(
                    Checksum,
                    "the file's SHA-1 is {actual}, but the model declares {other}"
                );
                return Err(error.in_file(self.path(id)));
            }
        }
        Ok(())
    }

    fn digest(&self, file: &dyn Source) -> Result<String> {
        let all = || self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = all().entry(std::ptr::from_ref(file).addr()).or_default().clone();
        let digest = slot.get_or_init(|| {
            let (mut hasher, size) = (Sha1::new(), file.size());
            Window::new(file, size).for_each_chunk(0, size, |chunk| hasher.update(chunk))?;
            Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
        });
        digest.clone()
    }
}
