//! Reads tensors into new arrays, within the model's limits.

use std::ops::ControlFlow;

use super::work::check_work;
use super::{AlignedBytes, Load, Model, Pass, Selection};
use crate::base::error::{Result, error};
use crate::base::limits::{Limit, Limits, exceeded};
use crate::base::progress::{self, Progress};
use crate::catalog::{Catalog, PartialSum};
use crate::tensor::{DType, Storage, Strings, Tensor, element_count};

/// Loads tensors of one model into new, aligned arrays, on several threads.
///
/// ```
/// use tensorwire::{DType, Loader, Values};
///
/// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
/// let arrays = Loader::new().dtype(DType::BF16)?.load(model.weights()?, &())?;
/// assert!(matches!(&arrays[0].values, Values::Numbers(bytes) if bytes.len() == 32 * 16 * 2));
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Loader {
    dtype: Option<DType>,
    threads: usize,
    allows_loss: bool,
}

/// A tensor, or a part of one, that owns its values.
#[derive(Debug)]
#[non_exhaustive]
pub struct Array {
    /// The type of the values.
    pub dtype: DType,
    /// The size of each axis.
    pub shape: Vec<u64>,
    /// In row-major order.
    pub values: Values,
}

/// The values of an [`Array`].
#[derive(Debug)]
pub enum Values {
    /// [Canonical bytes](crate::Cursor::next_bytes).
    Numbers(AlignedBytes),
    /// Strings, or the messages of variants and resources.
    Strings(Vec<Box<[u8]>>),
}

impl Selection<'_> {
    /// Reads the values into a new array, on the calling thread.
    ///
    /// # Errors
    ///
    /// As [`Loader::load`].
    pub fn load(&self) -> Result<Array> {
        Loader::new().threads(1).load([self], &()).map(|mut arrays| arrays.remove(0))
    }
}

impl Loader {
    /// Keeps each dtype, and uses a thread for each core.
    pub fn new() -> Self {
        Self::default()
    }

    /// Casts floating-point tensors to this dtype.
    ///
    /// # Errors
    ///
    /// If it is not that of a [`Float`](crate::Float).
    pub fn dtype(self, dtype: DType) -> Result<Self> {
        check_float(dtype).map(|()| Self { dtype: Some(dtype), ..self })
    }

    /// As [`Load::allow_loss`].
    pub fn allow_loss(self, allows_loss: bool) -> Self {
        Self { allows_loss, ..self }
    }

    /// As [`Load::threads`].
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Reads entries, weights or selections, and gives an array for each.
    ///
    /// # Errors
    ///
    /// As [`Load::run`], or if the arrays would pass [`Limit::Expansion`] or [`Limit::Work`].
    pub fn load<'m>(
        &self,
        tensors: impl IntoIterator<Item: Into<Selection<'m>>>,
        progress: &dyn Progress,
    ) -> Result<Vec<Array>> {
        let tensors = Vec::from_iter(tensors.into_iter().map(Into::into));
        self.fill(&tensors, false, progress).map(|(arrays, _)| arrays)
    }

    /// As [`load`](Self::load), whose errors it has, for one of several workers that each take a
    /// [shard](Selection::shard) of the same tensors.
    ///
    /// It reads only this worker's bytes, so **the values are unchecked** until all workers' sums
    /// have passed [`Model::check_sums`].
    pub fn load_share<'m>(
        &self,
        tensors: impl IntoIterator<Item: Into<Selection<'m>>>,
        progress: &dyn Progress,
    ) -> Result<(Vec<Array>, Vec<PartialSum>)> {
        self.fill(&Vec::from_iter(tensors.into_iter().map(Into::into)), true, progress)
    }

    fn fill(
        &self,
        tensors: &[Selection<'_>],
        leaves_sums: bool,
        progress: &dyn Progress,
    ) -> Result<(Vec<Array>, Vec<PartialSum>)> {
        let Some(catalog) = common_catalog(tensors)? else { return Ok(Default::default()) };
        let whole = tensors.iter().filter(|tensor| tensor.is_whole());
        check_work(catalog, whole.cloned(), Pass::Expanded)?;
        let mut room = Room::new(catalog.limits());
        let plan = |it: &Selection<'_>| self.plan(it, &mut room).map_err(|e| it.entry.locate(e));
        let planned: Vec<_> = tensors.iter().map(plan).collect::<Result<_>>()?;
        let lens = Vec::from_iter(planned.iter().map(|planned| planned.bytes));
        let (memory, pages) = AlignedBytes::zeroed(&lens).map_err(|e| catalog.locate(e))?;
        let parts = tensors.iter().zip(planned).zip(memory);
        let mut arrays =
            Vec::from_iter(parts.map(|((tensor, Planned { dtype, strings, .. }), bytes)| Array {
                dtype,
                shape: tensor.shape().into(),
                values: strings.unwrap_or(Values::Numbers(bytes)),
            }));
        let buffers = tensors.iter().zip(&mut arrays).filter_map(|(tensor, array)| {
            let Values::Numbers(bytes) = &mut array.values else { return None };
            Some((tensor.clone(), array.dtype, &mut **bytes))
        });
        let mut load = Load::new();
        load.shared_pages = pages;
        let sums = self.run(load, buffers.collect(), leaves_sums, progress)?;
        Ok((arrays, sums))
    }

    /// As [`load_share`](Self::load_share), but into buffers of yours, each as the dtype given with
    /// it. Every tensor is held against its file before any buffer is written to.
    ///
    /// Whole tensors are checked. **The values of parts are unchecked** until the sums of all parts
    /// have passed [`Model::check_sums`], so a large tensor can go through a small buffer.
    ///
    /// # Errors
    ///
    /// As [`Load::write`] and [`Load::run`].
    pub fn load_into<'a>(
        &self,
        buffers: Vec<(Selection<'a>, DType, &'a mut [u8])>,
        progress: &'a dyn Progress,
    ) -> Result<Vec<PartialSum>> {
        buffers.iter().try_for_each(|(tensor, ..)| tensor.layout().map(drop))?;
        let sums = self.run(Load::new(), buffers, true, progress)?;
        // The parts of one tensor may have any position in the calls that read them.
        Ok(sums.into_iter().map(PartialSum::of_any_array).collect())
    }

    fn run<'a>(
        &self,
        load: Load<'a>,
        buffers: Vec<(Selection<'a>, DType, &'a mut [u8])>,
        leaves_sums: bool,
        progress: &'a dyn Progress,
    ) -> Result<Vec<PartialSum>> {
        let tensors = buffers.iter().map(|(tensor, ..)| tensor);
        let Some(catalog) = common_catalog(tensors.clone())? else { return Ok(Vec::new()) };
        let is_whole = Vec::from_iter(tensors.clone().map(Selection::is_whole));
        catalog.will_read(tensors.filter(|tensor| tensor.is_whole()).map(Selection::entry));

        let (mut done, mut total) = (0, 0);
        let report = move |now: u64, _| {
            progress.advance(now - std::mem::replace(&mut done, now));
            if progress.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut load = load.threads(self.threads).allow_loss(self.allows_loss).progress(report);
        load.leaves_sums = leaves_sums;
        for (tensor, dtype, bytes) in buffers {
            total += bytes.len() as u64;
            load.write(&tensor, Some(dtype).filter(|&dtype| dtype != tensor.dtype()), bytes)?;
        }
        let mut sums = progress::during(progress, "loading", total, || load.fill())?;
        // What this worker has read whole needs no other worker's sums.
        catalog.check_sums(sums.extract_if(.., |sum| is_whole[sum.array()]))?;
        Ok(sums)
    }

    /// Strings are read at once, and numbers later.
    fn plan(&self, tensor: &Selection<'_>, room: &mut Room) -> Result<Planned> {
        let layout = tensor.layout()?;
        let dtype = self.dtype.filter(|_| tensor.dtype().is_float()).unwrap_or(tensor.dtype());
        room.justify(layout.storage(), layout.stored_bytes());
        Ok(match room.take_array(dtype, tensor.shape())? {
            Some(bytes) => Planned { dtype, bytes, strings: None },
            None => {
                let strings = room.take_strings(tensor.stream()?.strings()?)?;
                Planned { dtype, bytes: 0, strings: Some(strings) }
            }
        })
    }
}

/// An array before the memory for numbers is allocated.
struct Planned {
    dtype: DType,
    bytes: u64,
    strings: Option<Values>,
}

impl Model {
    /// Holds the sums that all workers got from [`Loader::load_share`] against the model's
    /// checksums. A tensor that their shards do not cover is read here.
    ///
    /// # Errors
    ///
    /// If a checksum is wrong. The error names the tensor.
    pub fn check_sums(&self, sums: impl IntoIterator<Item = PartialSum>) -> Result<()> {
        self.catalog.check_sums(sums)
    }
}

impl Array {
    /// Decodes a tensor that is in no model.
    ///
    /// # Errors
    ///
    /// If it is damaged, or the array would pass [`Limit::Expansion`].
    pub fn decode(tensor: &Tensor<'_>, limits: &Limits) -> Result<Self> {
        let (dtype, shape, mut room) = (tensor.dtype(), tensor.shape().to_vec(), Room::new(limits));
        room.justify(tensor.storage(), tensor.stored_bytes());
        let values = match room.take_array(dtype, &shape)? {
            Some(len) => {
                let (mut memory, pages) = AlignedBytes::zeroed(&[len])?;
                let mut bytes = memory.remove(0);
                pages.prepare(&*bytes);
                tensor.cursor()?.read_bytes(&mut bytes).map(|_| Values::Numbers(bytes))?
            }
            None => room.take_strings(tensor.strings()?)?,
        };
        Ok(Self { dtype, shape, values })
    }
}

/// The model of all the tensors, if there are any.
fn common_catalog<'t, 'm: 't>(
    tensors: impl IntoIterator<Item = &'t Selection<'m>>,
) -> Result<Option<&'m Catalog>> {
    let mut catalogs = tensors.into_iter().map(|tensor| tensor.entry.catalog);
    match catalogs.next() {
        Some(first) if catalogs.any(|other| !std::ptr::eq(first, other)) => {
            Err(error!(Mismatch, "the tensors of one load must be of one model"))
        }
        first => Ok(first),
    }
}

/// Refuses a dtype that floats cannot be cast to.
pub(crate) fn check_float(dtype: DType) -> Result<()> {
    match dtype {
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 => Ok(()),
        _ => Err(error!(
            Mismatch,
            "cannot cast to {dtype}, only to float16, bfloat16, float32 or float64"
        )),
    }
}

/// What one load may still allocate.
struct Room {
    /// For the current tensor, by what it stores.
    justified: u64,
    /// Beyond that, for all tensors together.
    left: u64,
    allowed: u64,
}

impl Room {
    fn new(limits: &Limits) -> Self {
        let allowed = limits.get(Limit::Expansion);
        Self { justified: 0, left: allowed, allowed }
    }

    fn justify(&mut self, storage: Storage, stored: u64) {
        // A stored byte can be four quantized values, each loaded as a double.
        let most = if matches!(storage, Storage::Fill | Storage::Sparse | Storage::Compressed) {
            4
        } else {
            64
        };
        self.justified = stored.saturating_mul(most);
    }

    fn take(&mut self, bytes: u64) -> Result<()> {
        let beyond = bytes.saturating_sub(self.justified);
        self.justified -= bytes - beyond;
        self.left = self
            .left
            .checked_sub(beyond)
            .ok_or_else(|| exceeded(Limit::Expansion, self.allowed, "expanding the values"))?;
        Ok(())
    }

    /// The size of the buffer, if the elements are numbers.
    fn take_array(&mut self, dtype: DType, shape: &[u64]) -> Result<Option<u64>> {
        let size = dtype.size().unwrap_or(size_of::<Box<[u8]>>()) as u64;
        let bytes = element_count(shape).saturating_mul(size);
        self.take(bytes)?;
        Ok(dtype.size().map(|_| bytes))
    }

    fn take_strings(&mut self, strings: Strings<'_>) -> Result<Values> {
        let mut all = Vec::new();
        for string in strings {
            self.take(string.len() as u64)?;
            let mut own = Vec::new();
            let reserved = all.try_reserve(1).and_then(|()| own.try_reserve_exact(string.len()));
            reserved.map_err(|_| error!(OutOfMemory, "no memory for the strings"))?;
            own.extend_from_slice(string);
            all.push(own.into());
        }
        Ok(Values::Strings(all))
    }
}
