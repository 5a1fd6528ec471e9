//! Writes arrays that are in no model.

use std::collections::HashSet;
use std::path::Path;

use super::Converter;
use super::plan::{OutputTensor, ValueSource};
use crate::base::error::error;
use crate::base::text::Name;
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

/// Writes `arrays` as [`Converter`] writes tensors. It refuses what the format cannot hold as it
/// is, where that would widen, skip or rename.
pub fn save(out: &Path, arrays: &[NamedArray<'_>], progress: &dyn Progress) -> Result<()> {
    let (converter, mut names, mut plan) = (Converter::new(out)?, HashSet::new(), Vec::new());
    let target = converter.target;
    for array @ &NamedArray { name, dtype, shape, .. } in arrays {
        let size = dtype.size().map(|it| element_count(shape).saturating_mul(it as u64));
        let (bytes, fits) = match array.values {
            ArrayValues::Numbers(bytes) => (bytes.size(), size == Some(bytes.size())),
            ArrayValues::Strings(all) => {
                (all.iter().map(|it| it.len() as u64).sum(), dtype == DType::String)
            }
        };
        let is_packed = matches!(target.bits(dtype), Some(..8));
        let refusal = match target.objection(dtype, shape, true) {
            _ if !fits => Some(format!("its values are not {dtype} of shape {shape:?}")),
            None if is_packed => Some(format!("{dtype} is only saved in a checkpoint")),
            _ if target.legal_name(name) != name => Some("the format forbids this name".into()),
            _ if !names.insert(name) => Some("another array has this name".into()),
            reason => reason.map(|reason| reason.to_string()),
        };
        if let Some(refusal) = refusal {
            return Err(error!(Mismatch, "cannot save {}: {refusal}", Name(name)).in_file(out));
        }
        plan.push(OutputTensor {
            name: name.into(),
            dtype,
            bytes,
            values: ValueSource::Array(array),
        });
    }
    converter.write_plan(plan, None, &mut Vec::new(), progress)
}
