//! Hugging Face's safetensors, which [`Model`](crate::Model) opens as one file or as shards.

pub(crate) mod dtype;
mod header;
mod json;
mod shards;
#[cfg(feature = "jobs")]
pub(crate) mod writer;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use crate::base::error::Result;
use crate::catalog::{Claim, Container, Lister, Probe};
use crate::io::listing::{Role, Roles};
use crate::io::{FileId, Source, head};

pub(crate) struct Safetensors;

impl Container for Safetensors {
    fn is_named(&self, file: &Path) -> bool {
        has_suffix(file) || is_index_name(file)
    }

    fn assign_roles(&self, roles: &mut Roles<'_>) -> Result<()> {
        let names = || roles.files.keys().map(Path::new);
        if !names().any(|name| self.is_named(name)) {
            return Ok(());
        }
        let is_index = |name: &Path| is_index_name(name) || name == Path::new("index.json");
        let (indexes, mut named) =
            (Vec::from_iter(names().filter(|it| is_index(it))), HashSet::new());
        // Only the index tells whether a file with no number is one of its shards. Several indexes
        // are several models in any case.
        if let [index] = indexes[..]
            && names().any(|name| has_suffix(name) && !is_one_of_several(name))
            && let Some(file) = roles.tree.file(&roles.folder.join(index))?
        {
            named = shards::names(&*file).map_err(|e| e.in_file(&roles.folder.join(index)))?;
        }
        let has_index = !indexes.is_empty();
        roles.assign(|_, name| match name {
            _ if is_index(name) => Some(Role::Model),
            _ if named.contains(name) => Some(Role::Part),
            _ if !has_suffix(name) => None,
            _ if !is_one_of_several(name) => Some(Role::Model),
            _ if has_index => Some(Role::Part),
            _ => Some(Role::Remnant("a shard with no index.json")),
        });
        Ok(())
    }

    fn is_model(&self) -> bool {
        true
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let (size, head) = (probe.source.size(), probe.start(1024));
        let has = |text: &str| memchr::memmem::find(&head, text.as_bytes()).is_some();
        if is_json(&head) {
            let is_index = has("\"weight_map\"") && has(".safetensors\"");
            return Ok(Claim::Signed.when(is_index || is_index_name(probe.name)));
        }
        let Some((len, text)) = head.split_first_chunk() else { return Ok(Claim::No) };
        let len = u64::from_le_bytes(*len);
        let first_key = text.trim_ascii_start().strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
        Ok(match first_key {
            Some([b'"' | b'}', ..]) if len <= size - header::START => Claim::Signed,
            _ => Claim::Weak.when(first_key.is_some() && len <= u32::MAX.into()),
        })
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        if starts_as_json(lister.source)? {
            return shards::list(lister);
        }
        let tensors = header::read(lister, FileId::ROOT)?;
        tensors.into_iter().try_for_each(|tensor| tensor.add_to(&mut lister.index))
    }

    fn framing(&self, &Probe { source: file, .. }: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        // A shard with no header has been reported by its entries.
        let end = if starts_as_json(file)? { file.size() } else { header::end(file).unwrap_or(0) };
        Ok(Vec::from_iter(Some(0..end)))
    }
}

fn has_suffix(file: &Path) -> bool {
    file.extension().is_some_and(|suffix| suffix == "safetensors")
}

/// `model.safetensors.index.json`, or `model.safetensors.index.fp16.json`.
fn is_index_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.contains(".safetensors.index.") && name.ends_with(".json")
}

/// Whether the name is like `model-00001-of-00002.safetensors`.
fn is_one_of_several(file: &Path) -> bool {
    shards::ShardName::of(&file.to_string_lossy()).is_some_and(|it| it.count > 1)
}

/// The length in front of a header has zeros, which text has not.
fn is_json(head: &[u8]) -> bool {
    json::without_mark(head).trim_ascii_start().starts_with(b"{")
        && !head.iter().take(8).any(|&byte| byte == 0)
}

fn starts_as_json(file: &dyn Source) -> Result<bool> {
    Ok(is_json(&head(file, 1024)?))
}
