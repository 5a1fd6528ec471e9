//! Digests of 128 bits. The keys are random, so no file can be made to collide.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use crate::{Entry, Result};

pub(super) type Digest = [u64; 2];

#[derive(Default)]
pub(super) struct Keys([RandomState; 2]);

impl Keys {
    pub fn digest(&self, value: impl Hash) -> Digest {
        self.0.each_ref().map(|key| key.hash_one(&value))
    }

    /// The same for the items in any order.
    pub fn digest_unordered(&self, items: impl Iterator<Item: Hash>) -> Digest {
        let mut digests: Vec<_> = items.map(|item| self.digest(item)).collect();
        digests.sort_unstable();
        self.digest(digests)
    }

    pub fn digest_values(&self, entry: Entry<'_>) -> Result<Digest> {
        let mut hashers = self.0.each_ref().map(RandomState::build_hasher);
        let stream = entry.stream()?;
        let mut cursor = stream.cursor()?;
        while let Some(bytes) = cursor.next_bytes()? {
            hashers.iter_mut().for_each(|hasher| hasher.write(bytes));
        }
        Ok(self.digest((entry.dtype(), entry.shape(), hashers.map(|hasher| hasher.finish()))))
    }
}
