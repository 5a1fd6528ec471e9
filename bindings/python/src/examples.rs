//! Batches of `tf.train.Example` from one file.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use tensorwire::DType;
use tensorwire::tf::{Column, ExampleParser, FeatureSpec, FeatureValues, RecordStream};

use crate::array::{self, Elements, Given, dtype_of};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::interrupt::run_unless;
use crate::target::Target;

/// A name, a dtype, a shape unless it is ragged, and a default.
#[derive(FromPyObject)]
struct Feature(String, #[pyo3(from_py_with = dtype_of)] DType, Option<Vec<u64>>, Option<Given>);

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
        let default = default.iter().map(|Given(dtype, _, elements)| match elements {
            Elements::Strings(all) => FeatureValues::Bytes(all.iter().map(|it| &**it).collect()),
            Elements::Numbers(bytes) if *dtype == DType::F32 => {
                FeatureValues::Float(bytemuck::pod_collect_to_vec(bytes.as_ref()))
            }
            Elements::Numbers(bytes) => {
                FeatureValues::Int64(bytemuck::pod_collect_to_vec(bytes.as_ref()))
            }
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
type Parsed<'py> = (Bound<'py, PyAny>, Option<Bound<'py, PyAny>>);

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
    fn read<'py>(
        &self,
        py: Python<'py>,
        features: &Features,
        len: usize,
    ) -> Result<Option<Vec<Parsed<'py>>>> {
        let (batches, parser) = (self.batches.clone(), features.0.clone());
        let columns = run_unless(py, self.is_local, move |_| {
            let mut batches = batches.lock().unwrap_or_else(PoisonError::into_inner);
            Ok(batches
                .parse(&parser, len)?
                .map(|all| Vec::from_iter(all.into_iter().map(Owned::new))))
        })?;
        Ok(columns
            .map(|all| all.into_iter().map(|it| it.into_arrays(py)).collect::<PyResult<_>>())
            .transpose()?)
    }
}

/// A column that no longer borrows from its batch.
struct Owned {
    values: OwnedValues,
    shape: Vec<u64>,
    row_splits: Option<Vec<i64>>,
}

enum OwnedValues {
    Numbers(Buffer, DType),
    Strings(Vec<Box<[u8]>>),
}

impl Owned {
    fn new(Column { values, shape, row_splits, .. }: Column<'_>) -> Self {
        let values = match values {
            FeatureValues::Int64(values) => {
                OwnedValues::Numbers(Buffer::of_vec(values), DType::I64)
            }
            FeatureValues::Float(values) => {
                OwnedValues::Numbers(Buffer::of_vec(values), DType::F32)
            }
            FeatureValues::Bytes(all) => {
                OwnedValues::Strings(all.into_iter().map(Box::from).collect())
            }
        };
        Self { values, shape, row_splits }
    }

    fn into_arrays(self, py: Python<'_>) -> PyResult<Parsed<'_>> {
        let values = match self.values {
            OwnedValues::Numbers(buffer, dtype) => array::of_buffer(py, buffer, dtype, &self.shape),
            OwnedValues::Strings(strings) => array::of_strings(py, &strings, &self.shape),
        };
        let row_splits = self.row_splits.map(|splits| {
            let len = splits.len() as u64;
            array::of_buffer(py, Buffer::of_vec(splits), DType::I64, &[len])
        });
        Ok((values?, row_splits.transpose()?))
    }
}
