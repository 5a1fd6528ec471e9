//! TFRecord files of Examples: in batches, by position, and written.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use tensorwire::dataset::{self, Epoch, RecordFiles};

use crate::error::{Failure, Result};
use crate::features::{Arrays, Features, GivenColumn, arrays};
use crate::interrupt::{run, run_unless};
use crate::target::Target;

const POLL: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "tensorwire._native")]
pub struct Files {
    files: RecordFiles,
    /// The names of the files that each target stands for.
    names: Vec<Vec<OsString>>,
}

#[pymethods]
impl Files {
    #[new]
    fn new(py: Python<'_>, targets: Vec<Bound<'_, PyAny>>) -> Result<Self> {
        let targets = Target::of_patterns(&targets)?;
        run(py, None, move |_| {
            let (mut inputs, mut names) = (Vec::new(), Vec::new());
            for target in &targets {
                let own = RecordFiles::new([target.input.clone()])?;
                names.push(own.inputs().iter().map(|input| input.name().into()).collect());
                inputs.extend_from_slice(own.inputs());
            }
            let files = RecordFiles::exactly(inputs);
            let with_options =
                |files: RecordFiles, it: &Target| files.checksums(it.checksums).limits(it.limits);
            Ok(Self { files: targets.iter().take(1).fold(files, with_options), names })
        })
    }

    fn names(&self) -> Vec<Vec<OsString>> {
        self.names.clone()
    }
}

/// The arguments of `read_examples`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    batch_size: u64,
    shuffle: Option<u64>,
    shuffle_buffer: u64,
    shard: (u64, u64),
    worker: (u64, u64),
    equal_batches: bool,
    drop_remainder: bool,
    skips_damaged: bool,
    threads: usize,
}

#[pyclass(module = "tensorwire._native")]
pub struct Batches(dataset::Batches);

#[pymethods]
impl Batches {
    #[new]
    fn new(
        py: Python<'_>,
        files: &Files,
        features: &Features,
        how: Settings,
        start: Option<Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let epoch = Epoch::new(how.batch_size)
            .shuffle_buffer(how.shuffle_buffer)
            .rank(how.shard.0, how.shard.1)
            .worker(how.worker.0, how.worker.1)
            .equal_batches(how.equal_batches)
            .drop_remainder(how.drop_remainder)
            .skip_damaged(how.skips_damaged)
            .threads(how.threads);
        let epoch = how.shuffle.into_iter().fold(epoch, Epoch::shuffle);
        let (files, parser) = (files.files.clone(), features.parser.clone());
        let Some(start) = start else { return Ok(Self(epoch.start(files, parser)?)) };
        let state = pythonize::depythonize(&start)
            .map_err(|cause| PyValueError::new_err(format!("start is no state: {cause}")))?;
        run(py, None, move |_| Ok(Self(epoch.resume(files, parser, &state)?)))
    }

    /// Waits a little while for the next batch. It tells whether that is ready, and gives the errors
    /// of the records that have been skipped.
    fn wait(&mut self, py: Python<'_>) -> (bool, Vec<PyErr>) {
        // Taking the GIL back can take milliseconds if another thread wants it.
        let is_ready = self.0.wait(Duration::ZERO) || py.detach(|| self.0.wait(POLL));
        let skipped = self.0.take_skipped().into_iter();
        (is_ready, skipped.map(|error| Failure::from(error).into()).collect())
    }

    /// The columns of the batch that is ready.
    fn next(&mut self, py: Python<'_>) -> Result<Option<Vec<Arrays>>> {
        let Some(batch) = self.0.next().transpose()? else { return Ok(None) };
        Ok(Some(arrays(py, batch, Some(self.0.recycler()))?))
    }

    fn state<'py>(&mut self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let state = py.detach(|| self.0.state())?;
        Ok(pythonize::pythonize(py, &state).map_err(PyErr::from)?)
    }

    fn close(&mut self) {
        self.0.stop();
    }
}

#[pyclass(frozen, module = "tensorwire._native")]
pub struct RecordIndex {
    index: Arc<dataset::RecordIndex>,
    is_local: bool,
}

#[pymethods]
impl RecordIndex {
    #[new]
    fn new(py: Python<'_>, files: &Files, saved: Option<PyBackedBytes>) -> Result<Self> {
        let files = files.files.clone();
        let is_local = files.inputs().iter().all(|input| input.is_on_disk());
        let index = run(py, None, move |_| match saved {
            None => Ok(dataset::RecordIndex::new(files)?),
            Some(saved) => {
                let numbers = saved.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
                Ok(dataset::RecordIndex::from_numbers(files, &Vec::from_iter(numbers))?)
            }
        })?;
        Ok(Self { index: Arc::new(index), is_local })
    }

    fn __len__(&self) -> usize {
        self.index.len() as usize
    }

    fn saved<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        let numbers = Vec::from_iter(self.index.to_numbers().into_iter().map(u64::to_le));
        PyBytes::new(py, bytemuck::cast_slice(&numbers))
    }

    fn read(&self, py: Python<'_>, positions: Vec<u64>) -> Result<Vec<Vec<u8>>> {
        let index = self.index.clone();
        run_unless(py, self.is_local, move |_| Ok(index.read(&positions)?))
    }

    fn parse(
        &self,
        py: Python<'_>,
        features: Py<Features>,
        positions: Vec<u64>,
    ) -> Result<Vec<Arrays>> {
        let index = self.index.clone();
        let parse = move |_: &_| Ok(index.parse(&features.get().parser, &positions)?);
        Ok(arrays(py, run_unless(py, self.is_local, parse)?, None)?)
    }
}

/// `batches` gives the features, the number of records and the columns of each. It is gone through
/// on the calling thread, which may have a generator's state.
#[pyfunction]
pub fn write_examples(
    py: Python<'_>,
    path: PathBuf,
    gzip: bool,
    batches: Py<PyAny>,
) -> Result<u64> {
    let next = |py: Python<'_>| -> PyResult<_> {
        py.check_signals()?;
        let Some(given) = batches.bind(py).try_iter()?.next().transpose()? else { return Ok(None) };
        let (features, len, columns): (Py<Features>, usize, Vec<GivenColumn>) = given.extract()?;
        Ok(Some((features.get().batch(len, columns), features)))
    };
    py.detach(|| {
        dataset::write_examples(&path, gzip, |writer| {
            while let Some((batch, features)) = Python::attach(next)? {
                writer.write(&features.get().parser, &batch)?;
            }
            Ok(())
        })
    })
}
