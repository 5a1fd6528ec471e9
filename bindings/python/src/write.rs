//! Writes files, from a model or from arrays.

use std::path::PathBuf;

use pyo3::prelude::*;
use tensorwire::jobs::convert::{self as job, ArrayValues, Converter, NamedArray};

use crate::array::{Elements, Given};
use crate::error::{Result, parse};
use crate::interrupt::{hand_over, run};
use crate::target::{Chosen, Target};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Changes {
    dtype: Option<String>,
    human_names: bool,
    keep_dtypes: bool,
    rename: Vec<String>,
    max_shard_size: Option<u64>,
    allow_loss: bool,
}

#[pyfunction]
#[pyo3(signature = (target, out, chosen, changes, progress))]
pub fn convert(
    py: Python<'_>,
    target: Target,
    out: PathBuf,
    chosen: Chosen,
    changes: Changes,
    progress: Option<Bound<'_, PyAny>>,
) -> Result<Py<PyAny>> {
    let converter = Converter::new(out)?
        .human_names(changes.human_names)
        .keep_dtypes(changes.keep_dtypes)
        .allow_loss(changes.allow_loss)
        .renames(changes.rename.iter().map(|rule| parse(rule)).collect::<PyResult<_>>()?)
        .dtype(changes.dtype.as_deref().map(parse).transpose()?)?
        .max_shard_size(changes.max_shard_size)?;
    run(py, progress.as_ref(), move |meter| {
        let model = target.open()?;
        hand_over(&converter.write(&model, &chosen.filter(), meter)?)
    })
}

#[pyfunction]
#[pyo3(signature = (out, arrays, progress))]
pub fn save(
    py: Python<'_>,
    out: PathBuf,
    arrays: Vec<(String, Given)>,
    progress: Option<Bound<'_, PyAny>>,
) -> Result<()> {
    run(py, progress.as_ref(), move |meter| {
        let strings = Vec::from_iter(arrays.iter().map(|(_, given)| match &given.2 {
            Elements::Strings(strings) => strings.iter().map(|it| &**it).collect(),
            Elements::Numbers(_) => Vec::new(),
        }));
        let named =
            arrays.iter().zip(&strings).map(|((name, Given(dtype, shape, elements)), strings)| {
                let values = match elements {
                    Elements::Numbers(bytes) => ArrayValues::Numbers(bytes),
                    Elements::Strings(_) => ArrayValues::Strings(strings),
                };
                NamedArray { name, dtype: *dtype, shape, values }
            });
        Ok(job::save(&out, &Vec::from_iter(named), meter)?)
    })
}
