//! Writes arrays that are in no model.

use std::io::{self, Write};
use std::path::Path;

use super::target::Target;
use super::{Planned, checkpoint, npz, safetensors};
use crate::base::error::error;
use crate::base::progress;
use crate::base::text::Name;
use crate::jobs::output::{Failure, Outputs};
use crate::tensor::element_count;
use crate::{DType, Progress, Result, Source};

/// An array for [`save`].
#[expect(missing_docs, missing_debug_implementations)]
pub struct NamedArray<'a> {
    pub name: &'a str,
    pub dtype: DType,
    pub shape: &'a [u64],
    pub values: ArrayValues<'a>,
}

/// The row-major values of a [`NamedArray`].
#[expect(missing_debug_implementations)]
pub enum ArrayValues<'a> {
    /// Its [canonical bytes](crate::Cursor::next_bytes).
    Numbers(&'a dyn Source),
    /// Its strings.
    Strings(&'a [&'a [u8]]),
}

/// Writes `arrays`, whose names differ, as [`Converter`](super::Converter) writes tensors. It
/// refuses what the format cannot hold as it is, where that would widen, skip or rename.
pub fn save(out: &Path, arrays: &[NamedArray<'_>], progress: &dyn Progress) -> Result<()> {
    let target = Target::of(out)?;
    let mut plan =
        arrays.iter().map(|array| plan(array, target, out)).collect::<Result<Vec<_>>>()?;
    let bytes = plan.iter().map(|planned| planned.bytes).sum();
    let outputs = Outputs::new(std::iter::empty(), progress);
    progress::during(progress, "saving", bytes, || match target {
        Target::Safetensors => {
            outputs.write(out, |out| safetensors::write(out, &mut plan, &mut copy))
        }
        Target::Npz => outputs.write(out, |out| npz::write(out, &plan, &mut copy)),
        Target::Checkpoint => checkpoint::write(&outputs, out, &[&plan], |shard, planned| {
            let Planned { item, name, dtype, shape, .. } = planned;
            match item.values {
                ArrayValues::Strings(strings) => Ok(shard.add_strings(name, strings, shape)?),
                ArrayValues::Numbers(_) => {
                    shard.add_with(name, *dtype, shape, |out| copy(out, planned))
                }
            }
        }),
    })
}

fn plan<'a>(
    array: &'a NamedArray<'a>,
    target: Target,
    out: &Path,
) -> Result<Planned<&'a NamedArray<'a>>> {
    let &NamedArray { name, dtype, shape, .. } = array;
    let refuse =
        |reason: String| error!(Mismatch, "cannot save {}: {reason}", Name(name)).in_file(out);
    let len = element_count(shape);
    let (bytes, fits) = match array.values {
        ArrayValues::Numbers(bytes) => (
            bytes.size(),
            dtype.size().map(|it| len.saturating_mul(it as u64)) == Some(bytes.size()),
        ),
        ArrayValues::Strings(strings) => {
            (strings.iter().map(|it| it.len() as u64).sum(), dtype == DType::String)
        }
    };
    match target {
        _ if !fits => Err(refuse(format!("its values are not {dtype} of shape {shape:?}"))),
        _ if !target.has(dtype) => Err(refuse(format!("{} has no {dtype}", target.name()))),
        _ if target.bits(dtype).is_some_and(|bits| bits < 8) => {
            Err(refuse(format!("{dtype} is only saved in a checkpoint")))
        }
        _ if target.legal_name(name) != name => {
            Err(refuse(format!("{} cannot have this name", target.name())))
        }
        Target::Npz if shape.len() > npz::MAX_RANK => Err(refuse("it has too many axes".into())),
        _ => Ok(Planned { item: array, name: name.into(), dtype, shape: shape.into(), bytes }),
    }
}

fn copy(out: &mut dyn Write, planned: &Planned<&NamedArray<'_>>) -> Result<(), Failure> {
    let ArrayValues::Numbers(source) = planned.item.values else { return Ok(()) };
    let (mut buffer, mut offset) = (vec![0; source.size().min(512 << 10) as usize], 0);
    while offset < source.size() {
        let wanted = (source.size() - offset).min(buffer.len() as u64) as usize;
        match source.read_at(&mut buffer[..wanted], offset)? {
            0 => return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
            len => offset += out.write_all(&buffer[..len]).map(|()| len as u64)?,
        }
    }
    Ok(())
}
