//! Writes the tensors that `convert` or `save` has planned, in any of the formats.

use std::cmp::Reverse;
use std::io::{self, BufReader, Write};
use std::path::Path;

use super::target::Target;
use super::{ArrayValues, Converter, NamedArray, Note, is_object_graph, values};
use crate::base::progress;
use crate::format::{numpy, safetensors};
use crate::io::reader::SourceReader;
use crate::jobs::output::{Outputs, bad_output};
use crate::proto::writer::ALIGNMENT;
use crate::tf::{CheckpointWriter, ShardWriter};
use crate::{DType, Format, Limit, Model, Progress, Result, Selection, Stream};

/// A tensor as it will be written.
pub struct OutputTensor<'a> {
    pub name: String,
    pub dtype: DType,
    /// Of strings and variants, as they are stored in the input.
    pub bytes: u64,
    pub values: ValueSource<'a>,
}

/// Where the values come from.
pub enum ValueSource<'a> {
    Tensor(Selection<'a>),
    Array(&'a NamedArray<'a>),
}

impl OutputTensor<'_> {
    fn shape(&self) -> &[u64] {
        match &self.values {
            ValueSource::Tensor(item) => item.shape(),
            ValueSource::Array(array) => array.shape,
        }
    }
}

impl Converter {
    /// Writes `plan`, whole or not at all and never over `input`. An object graph must be last.
    pub(super) fn write_plan<'a>(
        &self,
        mut plan: Vec<OutputTensor<'a>>,
        input: Option<&Model>,
        notes: &mut Vec<Note<'a>>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let outputs = Outputs::new(&self.out, input, progress)?;
        let mut numbers = |tensor: &OutputTensor<'a>, out: &mut dyn Write| match tensor.values {
            ValueSource::Tensor(ref item) => values::write(out, item, tensor.dtype, self, notes),
            ValueSource::Array(&NamedArray { values: ArrayValues::Numbers(source), .. }) => {
                let step = source.size().min(512 << 10) as usize;
                io::copy(&mut BufReader::with_capacity(step, SourceReader::new(source)), out)
                    .map(drop)
            }
            _ => unreachable!("only a checkpoint has strings"),
        };
        let activity = if input.is_some() { "converting" } else { "saving" };
        progress::during(progress, activity, total_bytes(&plan), || match self.target {
            Target::Safetensors => outputs.write(|out| {
                // Gaps are not allowed, so only putting the widest elements first aligns them all.
                plan.sort_by_key(|tensor| Reverse(tensor.dtype.size()));
                let tensors = plan.iter().map(|it| (&*it.name, it.dtype, it.shape(), it.bytes));
                safetensors::writer::write_header(out, tensors)?;
                plan.iter().try_for_each(|tensor| numbers(tensor, out))
            }),
            Target::Npz => outputs.write(|out| {
                let arrays = plan.iter().map(|it| (&*it.name, it.dtype, it.shape()));
                numpy::writer::write(out, arrays, |position, out| numbers(&plan[position], out))
            }),
            Target::Checkpoint => {
                let shards = shards(&plan, self.max_shard_size);
                if input.is_some_and(|it| shards.len() as u64 > it.limits().get(Limit::Files)) {
                    let reason = "shards so small would pass the limit on files";
                    return Err(bad_output(&self.out, reason));
                }
                write_checkpoint(&outputs, &self.out, &shards, numbers)
            }
        })
    }
}

pub fn total_bytes(plan: &[OutputTensor<'_>]) -> u64 {
    plan.iter().map(|tensor| tensor.bytes).fold(0, u64::saturating_add)
}

/// Cuts `plan` into at least one shard. A tensor of over `most_bytes` has one to itself.
fn shards<'p, 'a>(plan: &'p [OutputTensor<'a>], most_bytes: u64) -> Vec<&'p [OutputTensor<'a>]> {
    let (mut shards, mut start, mut end) = (Vec::new(), 0, 0_u64);
    for (at, tensor) in plan.iter().enumerate() {
        end = end.checked_next_multiple_of(ALIGNMENT as u64).unwrap_or(end);
        end = end.saturating_add(tensor.bytes);
        if end > most_bytes && at > start {
            shards.push(&plan[start..at]);
            (start, end) = (at, tensor.bytes);
        }
    }
    shards.push(&plan[start..]);
    shards
}

fn write_checkpoint<'a>(
    outputs: &Outputs<'_>,
    index: &Path,
    shards: &[&[OutputTensor<'a>]],
    mut numbers: impl FnMut(&OutputTensor<'a>, &mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let (mut checkpoint, mut files) = (CheckpointWriter::new(), Vec::new());
    for (number, tensors) in shards.iter().enumerate() {
        let path = CheckpointWriter::shard_path(&index.with_extension(""), number, shards.len());
        let (file, ()) = outputs.stage(&path, |out| {
            let mut shard = checkpoint.shard(out);
            tensors.iter().try_for_each(|it| add(&mut shard, it, |out| numbers(it, out)))
        })?;
        files.push(file);
    }
    files.push(outputs.stage(index, |out| Ok(checkpoint.write_index(out)?))?.0);
    outputs.commit(files, || Ok(outputs.old_parts(Format::TfCheckpoint)))
}

fn add(
    shard: &mut ShardWriter<'_, impl Write>,
    tensor @ OutputTensor { name, dtype, values, .. }: &OutputTensor<'_>,
    numbers: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let key = match values {
        // A key need not be UTF-8.
        ValueSource::Tensor(item) if name == item.name() => item.name_bytes(),
        _ => name.as_bytes(),
    };
    let shape = tensor.shape();
    match (values, dtype) {
        (ValueSource::Tensor(item), _) if is_object_graph(item) => {
            shard.add_object_graph_of(item.entry().catalog)?
        }
        (ValueSource::Array(NamedArray { values: ArrayValues::Strings(all), .. }), _) => {
            shard.add_strings(key, *all, shape)?
        }
        (ValueSource::Tensor(item), DType::String) => {
            let stream = Stream::always_checking(item)?;
            shard.add_strings_from(key, [stream.strings()?, stream.strings()?], shape)?;
        }
        (ValueSource::Tensor(item), DType::Variant) => {
            shard.add_variants(key, Stream::always_checking(item)?.strings()?, shape)?;
        }
        _ => shard.add_with(key, *dtype, shape, numbers)?,
    }
    Ok(())
}
