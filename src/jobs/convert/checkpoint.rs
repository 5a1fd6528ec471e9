//! A TensorFlow V2 checkpoint: an index, and shards beside it.

use std::io::Write;
use std::iter::Flatten;
use std::path::Path;
use std::result;

use super::{Planned, WriteValues};
use crate::jobs::output::{Failure, Outputs};
use crate::tf::{CheckpointWriter, ShardWriter};
use crate::{DType, Model, Result, Selection, Stream, Strings};

type Shard<'c, 'w> = ShardWriter<'c, &'w mut dyn Write>;

/// Whether `item` is the object graph of a checkpoint, and no constant of that name.
pub fn is_object_graph(item: &Selection<'_>) -> bool {
    item.name() == CheckpointWriter::OBJECT_GRAPH && is_variable(item)
}

/// Whether `item` comes from a checkpoint, and would be stored under another key than it has there.
pub fn changes_key(planned: &Planned<Selection<'_>>) -> bool {
    is_variable(&planned.item) && planned.name != planned.item.entry().name()
}

/// Of a SavedModel's tensors, only those of its checkpoint have checksums.
fn is_variable(item: &Selection<'_>) -> bool {
    item.layout().is_ok_and(|layout| layout.has_checksum())
}

/// Cuts `plan` into at least one shard. A tensor of over `most_bytes` has one to itself.
pub fn shards<'p, 'm>(
    plan: &'p [Planned<Selection<'m>>],
    most_bytes: u64,
) -> Vec<&'p [Planned<Selection<'m>>]> {
    let (mut shards, mut start, mut end) = (Vec::new(), 0, 0_u64);
    for (at, planned) in plan.iter().enumerate() {
        end = end.checked_next_multiple_of(64).unwrap_or(end).saturating_add(planned.bytes);
        if end > most_bytes && at > start {
            shards.push(&plan[start..at]);
            (start, end) = (at, planned.bytes);
        }
    }
    shards.push(&plan[start..]);
    shards
}

/// Writes the shards, and then `index`. An object graph must be the last tensor.
pub fn write<T>(
    outputs: &Outputs<'_>,
    index: &Path,
    shards: &[&[Planned<T>]],
    mut add: impl FnMut(&mut Shard<'_, '_>, &Planned<T>) -> Result<(), Failure>,
) -> Result<()> {
    outputs.check(index)?;
    let (prefix, mut checkpoint) = (index.with_extension(""), CheckpointWriter::new());
    let mut files = Vec::new();
    for (number, tensors) in shards.iter().enumerate() {
        let path = CheckpointWriter::shard_path(&prefix, number, shards.len());
        let (file, ()) = outputs.stage(&path, |out| {
            let mut shard = checkpoint.shard(out as &mut dyn Write);
            tensors.iter().try_for_each(|planned| add(&mut shard, planned))
        })?;
        files.push(file);
    }
    files.push(outputs.stage(index, |out| Ok(checkpoint.write_index(out)?))?.0);
    outputs.commit(files)
}

pub fn add<'m>(
    shard: &mut Shard<'_, '_>,
    model: &Model,
    planned: &Planned<Selection<'m>>,
    payload: &mut WriteValues<'_, Selection<'m>>,
) -> Result<(), Failure> {
    let (item, shape) = (&planned.item, &planned.shape);
    // A key need not be UTF-8.
    let key = if planned.name == item.name() { item.name_bytes() } else { planned.name.as_bytes() };
    match planned.dtype {
        _ if is_object_graph(item) => shard.add_object_graph(model)?,
        DType::String => {
            shard.add_strings(key, Rereadable::new(&Stream::always_checking(item)?)?, shape)?
        }
        DType::Variant => {
            shard.add_variants(key, Stream::always_checking(item)?.strings()?, shape)?
        }
        dtype => shard.add_with(key, dtype, shape, |out| payload(out, planned))?,
    }
    Ok(())
}

/// Strings that can be gone through more than once.
#[derive(Clone)]
struct Rereadable<'s>(&'s Stream<'s>);

impl<'s> Rereadable<'s> {
    fn new(stream: &'s Stream<'s>) -> crate::Result<Self> {
        stream.strings().map(|_| Self(stream))
    }
}

impl<'s> IntoIterator for Rereadable<'s> {
    type Item = &'s [u8];
    type IntoIter = Flatten<result::IntoIter<Strings<'s>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.strings().into_iter().flatten()
    }
}
