//! Batches of `tf.train.Example` from one file.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tensorwire::DType;
use tensorwire::tf::{Column, ExampleParser, FeatureSpec, FeatureValues, RecordStream};

use crate::array::{self, dtype_of};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::interrupt::{attach, run_unless};
use crate::target::Target;

/// A name, a dtype, a shape unless it is ragged, and a default: its strings, or all its numbers
/// as one.
#[derive(FromPyObject)]
struct Feature(
    String,
    #[pyo3(from_py_with = dtype_of)] DType,
    Option<Vec<u64>>,
    Option<Vec<PyBackedBytes>>,
);

#[pyclass(frozen, module = "tensorwire._native")]
pub struct Features(Arc<ExampleParser>);

#[pymethods]
impl Features {
    #[new]
    fn new(features: Vec<Feature>) -> Result<Self> {
        Ok(Self(Arc::new(ExampleParser::new(features.iter().map(Feature::spec))?)))
    }
}

impl Feature {
    fn spec(&self) -> FeatureSpec {
        let Self(name, dtype, shape, default) = self;
        let spec = match shape {
            Some(shape) => FeatureSpec::fixed(name, *dtype, shape),
            None => FeatureSpec::ragged(name, *dtype),
        };
        let default = default.iter().map(|all| match (dtype, &all[..]) {
            (DType::F32, [bytes]) => FeatureValues::Float(bytemuck::pod_collect_to_vec(bytes)),
            (DType::I64, [bytes]) => FeatureValues::Int64(bytemuck::pod_collect_to_vec(bytes)),
            _ => FeatureValues::Bytes(all.iter().map(|it| &**it).collect()),
        });
        default.fold(spec, FeatureSpec::with_default)
    }
}

#[pyclass(frozen, module = "tensorwire._native")]
pub struct ExampleReader {
    batches: Arc<Mutex<RecordStream>>,
    is_local: bool,
}

/// The values, and the row splits if the feature is ragged.
type Parsed = (Py<PyAny>, Option<Py<PyAny>>);

#[pymethods]
impl ExampleReader {
    #[new]
    fn new(py: Python<'_>, target: Target) -> Result<Self> {
        let is_local = target.input.is_on_disk();
        let open = move |_: &_| {
            Ok(RecordStream::open(target.input, &target.limits)?.checksums(target.checksums))
        };
        Ok(Self { batches: Arc::new(Mutex::new(run_unless(py, is_local, open)?)), is_local })
    }

    /// Up to `len` more records as one column for each feature, unless none is left.
    fn read(&self, py: Python<'_>, features: &Features, len: usize) -> Result<Option<Vec<Parsed>>> {
        let (batches, parser) = (self.batches.clone(), features.0.clone());
        run_unless(py, self.is_local, move |_| {
            let mut batches = batches.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(columns) = batches.parse(&parser, len)? else { return Ok(None) };
            attach(|py| columns.into_iter().map(|it| arrays(py, it)).collect()).map(Some)
        })
    }
}

fn arrays(py: Python<'_>, Column { values, shape, row_splits, .. }: Column<'_>) -> Result<Parsed> {
    let values = match values {
        FeatureValues::Int64(all) => array::of_buffer(py, Buffer::of_vec(all), DType::I64, &shape),
        FeatureValues::Float(all) => array::of_buffer(py, Buffer::of_vec(all), DType::F32, &shape),
        FeatureValues::Bytes(all) => array::of_strings(py, &all, &shape),
    };
    let row_splits = row_splits.map(|splits| {
        let len = splits.len() as u64;
        array::of_buffer(py, Buffer::of_vec(splits), DType::I64, &[len]).map(Bound::unbind)
    });
    Ok((values?.unbind(), row_splits.transpose()?))
}
