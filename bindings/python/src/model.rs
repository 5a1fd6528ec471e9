//! An open model, whose tensors go by their positions.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyBufferError, PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyTuple};
use tensorwire::jobs::describe;
use tensorwire::{Array, DType, Loader, Selection, Store, Tensors, Values};
use tensorwire_remote::Remote;

use crate::buffer::Buffer;
use crate::dlpack::{self, Form};
use crate::error::{Result, parse};
use crate::interrupt::{hand_over, run, run_unless};
use crate::target::Target;
use crate::{array, verify};

/// Reading so many bytes from a disk is over before anyone could interrupt it.
const SHORT: u64 = 4 << 20;

/// A position, and a start and a stop for each of the first axes.
type Part = (usize, Vec<(u64, u64)>);

#[pyclass(frozen, module = "tensorwire._native")]
pub struct Model {
    /// A call that is under way has its own reference, so any thread can close it.
    open: Mutex<Option<Arc<Open>>>,
}

struct Open {
    name: OsString,
    tensors: Tensors,
    remote: Option<Remote>,
    may_wait: bool,
}

impl Open {
    fn item(&self, position: usize) -> PyResult<Selection<'_>> {
        self.tensors.get(position).ok_or_else(|| PyIndexError::new_err("no such position"))
    }

    /// The stored bytes, if they are in memory already and are what an array would hold.
    fn view(&self, position: usize) -> Result<Option<Buffer>> {
        let item = self.item(position)?;
        let buffer = item.view()?.and_then(Buffer::of_shared);
        Ok(buffer.filter(|buffer| array::can_share(item.dtype(), buffer.start())))
    }

    fn load(
        &self,
        loader: Loader,
        parts: Vec<Part>,
        meter: &dyn tensorwire::Progress,
    ) -> Result<Vec<Array>> {
        let part = |(position, ranges): Part| {
            Ok(self.item(position)?.slice(ranges.into_iter().map(|(start, stop)| start..stop))?)
        };
        let parts = parts.into_iter().map(part).collect::<Result<Vec<_>>>()?;
        Ok(loader.load(parts, meter)?)
    }
}

impl Model {
    fn get(&self) -> PyResult<Arc<Open>> {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner).clone();
        open.ok_or_else(|| PyValueError::new_err("the model is closed"))
    }

    fn load_one(&self, py: Python<'_>, part: Part) -> Result<Array> {
        let open = self.get()?;
        let is_short = !open.may_wait && open.item(part.0)?.bytes() <= SHORT;
        run_unless(py, is_short, move |meter| {
            Ok(open.load(Loader::default(), vec![part], meter)?.remove(0))
        })
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, target: Target, weights: bool) -> Result<Self> {
        let open = run(py, None, move |_| {
            let tensors = Tensors::new(target.open()?, weights)?;
            let may_wait = !target.input.is_on_disk();
            Ok(Open { name: target.input.name().into(), tensors, remote: target.remote, may_wait })
        })?;
        Ok(Self { open: Mutex::new(Some(Arc::new(open))) })
    }

    fn close(&self, py: Python<'_>) {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(open));
    }

    /// A name with no secret in it, the format, and the number of tensors.
    fn summary(&self) -> PyResult<(OsString, &'static str, usize)> {
        let Open { name, tensors, .. } = &*self.get()?;
        Ok((name.clone(), tensors.model().format().name(), tensors.items().len()))
    }

    /// The root file, if it has a path, and all files.
    fn files(&self) -> PyResult<(Option<OsString>, Vec<OsString>)> {
        let open = self.get()?;
        let model = open.tensors.model();
        Ok((model.path().map(OsString::from), model.files().map(OsString::from).collect()))
    }

    /// The name, size and tag of each object, if the model is in a store.
    fn versions(&self, py: Python<'_>) -> Result<Option<Vec<(String, u64, String)>>> {
        let open = self.get()?;
        let Some(remote) = open.remote.clone() else { return Ok(None) };
        run(py, None, move |_| {
            // One that cannot be opened fails where it is read.
            open.tensors.model().files().for_each(|file| _ = remote.open(&file.to_string_lossy()));
            Ok(Some(
                remote.versions().into_iter().map(|(name, it)| (name, it.size, it.tag)).collect(),
            ))
        })
    }

    /// A name of its own for each tensor.
    fn keys(&self) -> PyResult<Vec<String>> {
        let open = self.get()?;
        Ok(tensorwire::distinct_names(&Vec::from_iter(open.tensors.items().map(|it| it.name()))))
    }

    fn find(&self, py: Python<'_>, name: &str) -> Result<usize> {
        let open = self.get()?;
        Ok(py.detach(|| open.tensors.find(name))?)
    }

    /// The name, the dtype and the shape.
    fn identify<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyTuple>> {
        let open = self.get()?;
        let item = open.item(position)?;
        (item.name(), item.dtype().name(), PyTuple::new(py, item.shape())?).into_pyobject(py)
    }

    /// What else there is to know, some of which is read on first use.
    fn details<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyDict>> {
        let (open, details) = (self.get()?, PyDict::new(py));
        let item = open.item(position)?;
        let (human_name, is_optimizer_state) =
            py.detach(|| (item.human_name(), item.entry().is_optimizer_state()));
        details.set_item("human_name", human_name)?;
        details.set_item("is_optimizer_state", is_optimizer_state)?;
        details.set_item("scope", item.entry().scope())?;
        details.set_item(
            "weight",
            pythonize::pythonize(py, &item.weight().map(describe::Origin::new))?,
        )?;
        Ok(details)
    }

    fn describe(&self, py: Python<'_>) -> Result<Py<PyAny>> {
        let open = self.get()?;
        run(py, None, move |_| {
            let it = describe::Description::new(open.tensors.model())?;
            hand_over(&(it.onnx, it.meta_graphs, it.model_spec))
        })
    }

    /// All of a tensor as a read-only array, if that takes no copy.
    fn view<'py>(&self, py: Python<'py>, position: usize) -> Result<Option<Bound<'py, PyAny>>> {
        let open = self.get()?;
        let (item, buffer) = (open.item(position)?, py.detach(|| open.view(position))?);
        Ok(buffer.map(|it| array::of_buffer(py, it, item.dtype(), item.shape())).transpose()?)
    }

    /// A part of a tensor as a new array.
    fn read<'py>(&self, py: Python<'py>, part: Part, writable: bool) -> Result<Bound<'py, PyAny>> {
        Ok(array::of_loaded(py, self.load_one(py, part)?, writable)?)
    }

    /// All of a tensor as a new array of one axis.
    fn read_flat<'py>(&self, py: Python<'py>, position: usize) -> Result<Bound<'py, PyAny>> {
        let mut array = self.load_one(py, (position, Vec::new()))?;
        array.shape = vec![self.get()?.item(position)?.len()];
        Ok(array::of_loaded(py, array, true)?)
    }

    /// With `whole`, it refuses a model that has lost its weights.
    fn load<'py>(
        &self,
        parts: Vec<Part>,
        whole: bool,
        dtype: Option<&str>,
        threads: usize,
        progress: Bound<'py, PyAny>,
    ) -> Result<Vec<Bound<'py, PyAny>>> {
        let (py, open, dtype) =
            (progress.py(), self.get()?, dtype.map(parse::<DType>).transpose()?);
        let loader =
            dtype.into_iter().try_fold(Loader::default().threads(threads), Loader::dtype)?;
        let arrays = run(py, Some(&progress).filter(|it| !it.is_none()), move |meter| {
            whole.then(|| open.tensors.check_complete()).transpose()?;
            open.load(loader, parts, meter)
        })?;
        Ok(arrays.into_iter().map(|it| array::of_loaded(py, it, true)).collect::<PyResult<_>>()?)
    }

    fn dlpack<'py>(
        &self,
        py: Python<'py>,
        position: usize,
        copy: bool,
        versioned: bool,
    ) -> Result<Bound<'py, PyCapsule>> {
        let open = self.get()?;
        let item = open.item(position)?;
        let (buffer, form) = match (copy, versioned) {
            (true, _) => match self.load_one(py, (position, Vec::new()))?.values {
                Values::Numbers(bytes) if versioned => {
                    (Some(Buffer::of_aligned(bytes)), Form::Copy)
                }
                Values::Numbers(bytes) => (Some(Buffer::of_aligned(bytes)), Form::LegacyCopy),
                Values::Strings(_) => return Err(dlpack::lacks(item.dtype()).into()),
            },
            (false, true) => (py.detach(|| open.view(position))?, Form::View),
            (false, false) => (None, Form::View),
        };
        let why = "this takes a copy: the values are not mapped as they are, or the consumer \
            cannot be told that they are read-only";
        let buffer = buffer.ok_or_else(|| PyBufferError::new_err(why))?;
        Ok(dlpack::capsule(py, buffer, item.dtype(), item.shape(), form)?)
    }

    /// Verifies share `number` of `count`, which have about as many bytes each.
    fn verify(&self, py: Python<'_>, number: u64, count: u64, finite: bool) -> Result<Py<PyAny>> {
        let open = self.get()?;
        run(py, None, move |meter| {
            let items = open.tensors.share(number, count);
            verify::of_model(open.tensors.model(), items.into_iter(), finite, meter)
        })
    }
}
