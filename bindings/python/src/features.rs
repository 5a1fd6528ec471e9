//! The features of Examples, and their batches as NumPy's arrays.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tensorwire::DType;
use tensorwire::dataset::Recycler;
use tensorwire::tf::{Batch, BatchColumn, BatchValues, ExampleParser, FeatureSpec, FeatureValues};

use crate::array::{self, Elements, Given, dtype_of};
use crate::buffer::Buffer;
use crate::error::Result;

/// `tensorwire._features.Spec`.
#[derive(FromPyObject)]
struct Spec {
    name: String,
    #[pyo3(from_py_with = dtype_of)]
    dtype: DType,
    shape: Option<Vec<Option<u64>>>,
    encoding: String,
    /// Its strings, or all its numbers as one.
    default: Option<Vec<PyBackedBytes>>,
    allows_missing_list: Option<bool>,
    padding: Option<(Option<u64>, PyBackedBytes)>,
}

#[pyclass(frozen, module = "tensorwire._native")]
pub struct Features {
    pub parser: ExampleParser,
    /// Whether each holds tensors or raw bytes, and not a list of values.
    is_encoded: Vec<bool>,
}

/// The values, the row splits, and the lengths if it is padded.
pub type Arrays = (Py<PyAny>, Vec<Py<PyAny>>, Option<Py<PyAny>>);
pub type GivenColumn = (Given, Vec<Vec<i64>>, Option<Vec<i64>>);

#[pymethods]
impl Features {
    #[new]
    fn new(specs: Vec<Spec>) -> Result<Self> {
        let parser = ExampleParser::new(specs.iter().map(Spec::build))?;
        Ok(Self { parser, is_encoded: specs.iter().map(|it| it.encoding != "plain").collect() })
    }
}

impl Features {
    /// Copies arrays of Python's into a batch.
    pub fn batch(&self, len: usize, columns: Vec<GivenColumn>) -> Batch {
        let column = |(given, &is_encoded): (GivenColumn, &bool)| {
            let (Given(dtype, shape, elements), row_splits, lengths) = given;
            let values = match (elements, dtype) {
                (Elements::Strings(all), _) => {
                    BatchValues::Strings(all.iter().map(|it| Box::from(&**it)).collect())
                }
                (Elements::Numbers(bytes), DType::I64) if !is_encoded => {
                    BatchValues::Int64(bytes.to_vec())
                }
                (Elements::Numbers(bytes), DType::F32) if !is_encoded => {
                    BatchValues::Float(bytes.to_vec())
                }
                (Elements::Numbers(bytes), _) => BatchValues::Numbers(dtype, bytes.to_vec()),
            };
            BatchColumn { values, shape, row_splits, lengths }
        };
        Batch { len, columns: columns.into_iter().zip(&self.is_encoded).map(column).collect() }
    }
}

impl Spec {
    fn build(&self) -> FeatureSpec {
        let spec = match &self.shape {
            Some(shape) => FeatureSpec::shaped(&self.name, self.dtype, shape),
            None => FeatureSpec::ragged(&self.name, self.dtype),
        };
        let spec = match &*self.encoding {
            "serialized" => spec.serialized(),
            "raw" => spec.raw(),
            _ => spec,
        };
        let default = self.default.iter().map(|all| match (self.dtype, &all[..]) {
            (DType::F32, [bytes]) => FeatureValues::Float(bytemuck::pod_collect_to_vec(bytes)),
            (DType::I64, [bytes]) => FeatureValues::Int64(bytemuck::pod_collect_to_vec(bytes)),
            _ => FeatureValues::Bytes(all.iter().map(|it| &**it).collect()),
        });
        let spec = default.fold(spec, FeatureSpec::with_default);
        let spec = self.allows_missing_list.into_iter().fold(spec, FeatureSpec::feature_list);
        self.padding.iter().fold(spec, |spec, (length, value)| spec.padded(*length, value))
    }
}

pub fn arrays(py: Python<'_>, batch: Batch, recycler: Option<Recycler>) -> PyResult<Vec<Arrays>> {
    let integers = |all: Vec<i64>| {
        let len = all.len() as u64;
        array::of_buffer(py, Buffer::of_vec(all), DType::I64, &[len]).map(Bound::unbind)
    };
    let column = |(position, BatchColumn { values, shape, row_splits, lengths })| {
        let (dtype, home) = (BatchValues::dtype(&values), recycler.clone().zip(Some(position)));
        let values = match values {
            BatchValues::Strings(all) => array::of_strings(py, &all, &shape),
            numbers => array::of_buffer(py, Buffer::of_column(numbers, home), dtype, &shape),
        };
        let row_splits = row_splits.into_iter().map(integers).collect::<PyResult<_>>()?;
        Ok((values?.unbind(), row_splits, lengths.map(integers).transpose()?))
    };
    batch.columns.into_iter().enumerate().map(column).collect()
}
