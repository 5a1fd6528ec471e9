//! Reads tensors into new arrays, within the model's limits.

use std::ops::ControlFlow;

use half::{bf16, f16};

use super::work::check_work;
use super::{AlignedBytes, Load, Model, Pass, Selection};
use crate::base::error::{Result, error};
use crate::base::limits::{Limit, Limits, exceeded};
use crate::base::progress::{self, Progress};
use crate::catalog::PartialSum;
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
        let Some(catalog) = tensors.first().map(|first| first.entry.catalog) else {
            return Ok(Default::default());
        };
        if tensors.iter().any(|tensor| !std::ptr::eq(tensor.entry.catalog, catalog)) {
            return Err(error!(Mismatch, "the tensors of one load must be of one model"));
        }
        let whole = tensors.iter().filter(|tensor| tensor.is_whole());
        check_work(catalog, whole.clone().cloned(), Pass::Expanded)?;
        let mut room = Room::new(catalog.limits());
        let allocate = |tensor: &Selection<'_>| {
            self.allocate(tensor, &mut room).map_err(|e| tensor.entry.locate(e))
        };
        let mut arrays: Vec<_> = tensors.iter().map(allocate).collect::<Result<_>>()?;
        catalog.will_read(whole.map(Selection::entry));

        let (mut done, mut total) = (0, 0);
        let report = move |now: u64, _| {
            progress.advance(now - std::mem::replace(&mut done, now));
            if progress.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut load = Load::new()
            .threads(self.threads)
            .huge_pages(true)
            .allow_loss(self.allows_loss)
            .progress(report);
        load.leaves_sums = leaves_sums;
        for (tensor, Array { dtype, values, .. }) in tensors.iter().zip(&mut arrays) {
            let Values::Numbers(bytes) = values else { continue };
            total += bytes.len() as u64;
            match *dtype {
                _ if *dtype == tensor.dtype() => load.copy_bytes(tensor, bytes),
                DType::F16 => load.convert::<f16>(tensor, bytemuck::cast_slice_mut(bytes)),
                DType::BF16 => load.convert::<bf16>(tensor, bytemuck::cast_slice_mut(bytes)),
                DType::F32 => load.convert::<f32>(tensor, bytemuck::cast_slice_mut(bytes)),
                _ => load.convert::<f64>(tensor, bytemuck::cast_slice_mut(bytes)),
            }?;
        }
        let mut sums = progress::during(progress, "loading", total, || load.fill())?;
        // What this worker has read whole needs no other worker's sums.
        let numeric = Vec::from_iter(tensors.iter().filter(|it| it.dtype().size().is_some()));
        catalog.check_sums(sums.extract_if(.., |sum| numeric[sum.array()].is_whole()))?;
        Ok((arrays, sums))
    }

    /// Strings are read at once, and numbers later.
    fn allocate(&self, tensor: &Selection<'_>, room: &mut Room) -> Result<Array> {
        let (layout, shape) = (tensor.layout()?, tensor.shape().to_vec());
        let dtype = self.dtype.filter(|_| tensor.dtype().is_float()).unwrap_or(tensor.dtype());
        room.justify(layout.storage(), layout.stored_bytes());
        let values = match room.take_array(dtype, &shape)? {
            Some(bytes) => Values::Numbers(bytes),
            None => room.take_strings(tensor.stream()?.strings()?)?,
        };
        Ok(Array { dtype, shape, values })
    }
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
            Some(mut bytes) => {
                tensor.cursor()?.read_bytes(&mut bytes).map(|_| Values::Numbers(bytes))?
            }
            None => room.take_strings(tensor.strings()?)?,
        };
        Ok(Self { dtype, shape, values })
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

    /// The buffer, if the elements are numbers.
    fn take_array(&mut self, dtype: DType, shape: &[u64]) -> Result<Option<AlignedBytes>> {
        let size = dtype.size().unwrap_or(size_of::<Box<[u8]>>()) as u64;
        let bytes = element_count(shape).saturating_mul(size);
        self.take(bytes)?;
        dtype.size().map(|_| AlignedBytes::zeroed(bytes)).transpose()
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
