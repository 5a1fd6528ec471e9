//! Digests of 128 bits. The keys are random, so no file can be made to collide.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use crate::io::Window;
use crate::jobs::assets;
use crate::{Entry, Model, Pass, Result};

pub(super) type Digest = [u64; 2];

#[derive(Default)]
pub(super) struct DigestKeys([RandomState; 2]);

impl DigestKeys {
    pub fn digest(&self, value: impl Hash) -> Digest {
        self.0.each_ref().map(|key| key.hash_one(&value))
    }

    /// The same for the items in any order.
    pub fn digest_unordered(&self, items: impl Iterator<Item: Hash>) -> Digest {
        let mut digests: Vec<_> = items.map(|item| self.digest(item)).collect();
        digests.sort_unstable();
        self.digest(digests)
    }

    /// Of the bytes that `read` hands to its argument.
    pub fn digest_bytes(
        &self,
        read: impl FnOnce(&mut dyn FnMut(&[u8])) -> Result<()>,
    ) -> Result<Digest> {
        let mut hashers = self.0.each_ref().map(RandomState::build_hasher);
        read(&mut |bytes| hashers.iter_mut().for_each(|hasher| hasher.write(bytes)))?;
        Ok(hashers.map(|hasher| hasher.finish()))
    }

    /// Of the values of each tensor whose name another has too, by its position.
    pub fn digest_namesakes(&self, model: &Model) -> Result<HashMap<usize, Digest>> {
        let mut entries = Vec::from_iter(model.entries());
        entries.sort_unstable_by_key(Entry::name_bytes);
        let groups = entries.chunk_by(|a, b| a.name_bytes() == b.name_bytes());
        let namesakes = groups.filter(|group| group.len() > 1).flatten().copied();
        model.check_work(namesakes.clone(), Pass::Expanded)?;
        let digest = |entry: Entry<'_>| {
            let values = self.digest_bytes(|add| {
                let stream = entry.stream()?;
                let mut cursor = stream.cursor()?;
                while let Some(bytes) = cursor.next_bytes()? {
                    add(bytes);
                }
                Ok(())
            })?;
            Ok((entry.position(), self.digest((entry.dtype(), entry.shape(), values))))
        };
        namesakes.map(digest).collect()
    }

    pub fn digest_assets(&self, model: &Model) -> Result<Digest> {
        self.digest_bytes(|add| {
            assets::for_each(model, |name, file| {
                add(format!("{name:?} {}:", file.size()).as_bytes());
                Window::new(file, file.size()).for_each_chunk(0, file.size(), &mut *add)
            })
        })
    }
}
