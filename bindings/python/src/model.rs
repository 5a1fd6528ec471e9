//! An open model, whose tensors go by their positions.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyBufferError, PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use tensorwire::jobs::describe;
use tensorwire::{Array, Loader, PartialSum, Pass, Selection, Storage, Store, Tensors};
use tensorwire_dlpack::Export;
use tensorwire_remote::Remote;

use crate::buffer::{Buffer, Destinations};
use crate::error::{Result, parse};
use crate::interrupt::{hand_over, run, run_unless};
use crate::stub::Stub;
use crate::target::Target;
use crate::{array, dlpack, verify};

/// Reading so many bytes from a disk is over before anyone could interrupt it.
const SHORT: u64 = 4 << 20;

/// A start and a stop for each of the first axes.
type Ranges = Vec<(u64, u64)>;
/// A [`PartialSum`] for each tensor of which a worker has read a part.
type Sums = Vec<[u64; 5]>;

/// The arguments of `Model.load`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Loading {
    positions: Vec<usize>,
    /// Whether they stand for the whole model, which then must not lack its weights.
    whole: bool,
    dtype: Option<String>,
    allow_loss: bool,
    threads: usize,
    shard: (u64, u64),
    axis: isize,
    /// Whether the caller joins the sums of all shards, and checks them.
    joins_sums: bool,
}

impl Loading {
    fn loader(&self) -> Result<Loader> {
        let loader = Loader::new().threads(self.threads).allow_loss(self.allow_loss);
        let dtype = self.dtype.as_deref().map(parse).transpose()?;
        Ok(dtype.into_iter().try_fold(loader, Loader::dtype)?)
    }
}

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

    fn parts(&self, how: &Loading) -> Result<Vec<Selection<'_>>> {
        how.whole.then(|| self.tensors.check_complete(how.allow_loss)).transpose()?;
        how.positions.iter().map(|&position| self.shard(position, how)).collect()
    }

    fn shard(&self, position: usize, how: &Loading) -> Result<Selection<'_>> {
        let item = self.item(position)?;
        // A negative axis counts from the end. One before the start wraps to one that no tensor has.
        let from = if how.axis < 0 { item.shape().len() } else { 0 };
        Ok(item.shard(from.wrapping_add_signed(how.axis), how.shard.0, how.shard.1)?)
    }
}

impl Model {
    fn get(&self) -> PyResult<Arc<Open>> {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner).clone();
        open.ok_or_else(|| PyValueError::new_err("the model is closed"))
    }

    fn load_one(&self, py: Python<'_>, position: usize, ranges: Ranges) -> Result<Array> {
        let open = self.get()?;
        let is_short = !open.may_wait && open.item(position)?.bytes() <= SHORT;
        run_unless(py, is_short, move |meter| {
            let part =
                open.item(position)?.slice(ranges.into_iter().map(|(start, stop)| start..stop))?;
            Ok(Loader::new().load([part], meter)?.remove(0))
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
            let versions = remote.versions().into_iter();
            Ok(Some(versions.map(|(name, it)| (name, it.size, it.tag)).collect()))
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

    fn knows(&self, py: Python<'_>, name: &str) -> Result<bool> {
        let open = self.get()?;
        Ok(py.detach(|| open.tensors.knows(name)))
    }

    /// The name, the dtype and the shape.
    fn identify<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyTuple>> {
        let open = self.get()?;
        let item = open.item(position)?;
        (item.name(), item.dtype().name(), PyTuple::new(py, item.shape())?).into_pyobject(py)
    }

    /// The human name, the scope, whether it is optimizer state, and how a weight is stored. Some
    /// of that is read on first use.
    fn details(&self, py: Python<'_>, position: usize) -> Result<Py<PyAny>> {
        let open = self.get()?;
        run_unless(py, true, move |_| {
            let item = open.item(position)?;
            let (entry, origin) = (item.entry(), item.weight().map(describe::WeightStorage::new));
            hand_over(&(item.human_name(), entry.scope(), entry.is_optimizer_state(), origin))
        })
    }

    fn describe(&self, py: Python<'_>) -> Result<Py<PyAny>> {
        let open = self.get()?;
        run(py, None, move |_| {
            let it = describe::Description::new(open.tensors.model())?;
            hand_over(&(it.onnx, it.meta_graphs, it.model_spec, it.envelope))
        })
    }

    /// All of a tensor as a read-only array, if that takes no copy.
    fn view<'py>(&self, py: Python<'py>, position: usize) -> Result<Option<Bound<'py, PyAny>>> {
        let open = self.get()?;
        let item = open.item(position)?;
        let view = py.detach(|| item.view())?.and_then(Buffer::of_shared);
        let view = view.filter(|view| view.suits(item.dtype()));
        Ok(view.map(|it| array::of_buffer(py, it, item.dtype(), item.shape())).transpose()?)
    }

    /// A part of a tensor as a new array, which has one axis if it is `flat`.
    #[pyo3(signature = (position, ranges, *, writable = false, flat = false))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        position: usize,
        ranges: Ranges,
        writable: bool,
        flat: bool,
    ) -> Result<Bound<'py, PyAny>> {
        let mut array = self.load_one(py, position, ranges)?;
        if flat {
            array.shape = vec![self.get()?.item(position)?.len()];
        }
        Ok(array::of_loaded(py, array, writable)?)
    }

    fn load<'py>(
        &self,
        how: Loading,
        progress: Bound<'py, PyAny>,
    ) -> Result<(Vec<Bound<'py, PyAny>>, Sums)> {
        let (py, open) = (progress.py(), self.get()?);
        let loader = how.loader()?;
        let (arrays, sums) = run(py, Some(&progress).filter(|it| !it.is_none()), move |meter| {
            let parts = open.parts(&how)?;
            Ok(match how.joins_sums {
                true => loader.load_share(parts, meter)?,
                false => (loader.load(parts, meter)?, Vec::new()),
            })
        })?;
        let arrays = arrays.into_iter().map(|it| array::of_loaded(py, it, true));
        Ok((arrays.collect::<PyResult<_>>()?, sums.into_iter().map(|sum| sum.0).collect()))
    }

    /// For each tensor of a load that `fill` is to do: its shape, and whether each part of it can be
    /// read by itself. It refuses what `load` would, before anything is allocated.
    fn plan(&self, py: Python<'_>, how: Loading) -> Result<Vec<(Vec<u64>, bool)>> {
        let (open, _) = (self.get()?, how.loader()?);
        run_unless(py, !open.may_wait, move |_| {
            let parts = open.parts(&how)?;
            open.tensors.model().check_work(&parts, Pass::Expanded)?;
            let describe = |part: &Selection<'_>| {
                let storage = part.layout()?.storage();
                let is_plain = matches!(storage, Storage::Contiguous | Storage::Partitioned);
                Ok((part.shape().into(), is_plain))
            };
            parts.iter().map(describe).collect()
        })
    }

    /// Reads parts of a load's tensors into buffers, each as a dtype. The sums are still to be checked.
    fn fill(
        &self,
        how: Loading,
        parts: Vec<(usize, Ranges, String)>,
        buffers: Vec<Bound<'_, PyAny>>,
        progress: Bound<'_, PyAny>,
    ) -> Result<Sums> {
        let (py, open, mut buffers) = (progress.py(), self.get()?, Destinations::new(&buffers)?);
        let loader = how.loader()?;
        let sums = run(py, Some(&progress).filter(|it| !it.is_none()), move |meter| {
            let mut all = Vec::new();
            for ((position, ranges, dtype), buffer) in parts.into_iter().zip(buffers.slices()) {
                let ranges = ranges.into_iter().map(|(start, stop)| start..stop);
                all.push((open.shard(position, &how)?.slice(ranges)?, parse(&dtype)?, buffer));
            }
            Ok(loader.load_into(all, meter)?)
        })?;
        Ok(sums.into_iter().map(|sum| sum.0).collect())
    }

    fn onnx_stub(&self, py: Python<'_>) -> Result<Stub> {
        let open = self.get()?;
        run(py, None, move |_| Ok(Stub(open.tensors.model().onnx_stub()?)))
    }

    fn check_sums(&self, py: Python<'_>, sums: Sums) -> Result<()> {
        let (open, sums) = (self.get()?, sums.into_iter().map(PartialSum));
        run(py, None, move |_| Ok(open.tensors.model().check_sums(sums)?))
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
        let export = if copy {
            let export = Export::copy(self.load_one(py, position, Vec::new())?);
            export.ok_or_else(|| format!("DLPack has no {}; use .numpy()", item.dtype()))
        } else {
            let why = "this takes a copy: the values are not mapped and aligned as DLPack has \
                them, or the consumer cannot be told that they are read-only";
            let view = py.detach(|| item.view())?.filter(|_| versioned);
            view.and_then(Export::view).ok_or_else(|| why.into())
        };
        Ok(dlpack::capsule(py, export.map_err(PyBufferError::new_err)?, versioned)?)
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
