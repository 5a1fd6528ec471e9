//! Reads tensors into new arrays, within the model's limits.
//!
//! ```
//! use tensorwire_tools::load::{Loader, Values};
//!
//! let model = tensorwire::Model::open("../testdata/mlp.onnx")?;
//! let bias = model.find("fc2.bias")?.into();
//! let arrays = Loader::default().load(&model, [(bias, vec![1..3])], &())?;
//! assert!(matches!(&arrays[0].values, Values::Numbers(bytes) if bytes.len() == 8));
//! # Ok::<(), tensorwire_tools::Error>(())
//! ```

use std::ops::{ControlFlow, Range};

use tensorwire::half::{bf16, f16};
use tensorwire::{DType, Limit, Limits, Load, Model, Pass, Selection, Storage, Strings, Tensor};

pub use crate::aligned::Aligned;
use crate::convert::FLOATS;
use crate::error::Cause;
use crate::{Error, Item, Progress, Result, check_work, progress};

/// How to load.
#[derive(Clone, Copy, Debug, Default)]
pub struct Loader {
    dtype: Option<DType>,
    threads: usize,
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
    /// [Canonical bytes](tensorwire::Cursor::next_bytes).
    Numbers(Aligned),
    /// Strings, or the messages of variants and resources.
    Strings(Vec<Box<[u8]>>),
}

impl Loader {
    /// Casts floating-point tensors to one of [`FLOATS`].
    pub fn dtype(self, dtype: DType) -> Result<Self> {
        FLOATS
            .contains(&dtype)
            .then_some(Self { dtype: Some(dtype), ..self })
            .ok_or(Error(Cause::NotAFloat(dtype)))
    }

    /// As [`Load::threads`].
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Reads items of `model`, each narrowed to a range for each of its first axes.
    pub fn load<'m>(
        &self,
        model: &'m Model,
        parts: impl IntoIterator<Item = (Item<'m>, Vec<Range<u64>>)>,
        progress: &dyn Progress,
    ) -> Result<Vec<Array>> {
        let narrow = |(item, ranges): (Item<'m>, _)| Ok((item, item.narrow(ranges)?));
        let parts: Vec<(Item<'m>, Selection<'m>)> =
            parts.into_iter().map(narrow).collect::<Result<_>>()?;
        let whole = parts.iter().filter(|(item, part)| item.shape() == part.shape());
        check_work(model, whole.map(|&(item, _)| item), Pass::Expanded)?;
        let mut room = Room::new(model.limits());
        let mut arrays: Vec<_> = parts
            .iter()
            .map(|(item, part)| self.allocate(*item, part, &mut room))
            .collect::<Result<_>>()?;

        let (mut done, mut total) = (0, 0);
        let mut load =
            Load::new().threads(self.threads).huge_pages(true).progress(move |now, _| {
                progress.advance(now - std::mem::replace(&mut done, now));
                if progress.is_cancelled() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        for ((item, part), Array { dtype, values, .. }) in parts.into_iter().zip(&mut arrays) {
            let Values::Numbers(bytes) = values else { continue };
            total += bytes.len() as u64;
            match *dtype {
                _ if *dtype == item.dtype() => load.copy_bytes(part, bytes),
                DType::F16 => load.convert::<f16>(part, bytemuck::cast_slice_mut(bytes)),
                DType::BF16 => load.convert::<bf16>(part, bytemuck::cast_slice_mut(bytes)),
                DType::F32 => load.convert::<f32>(part, bytemuck::cast_slice_mut(bytes)),
                _ => load.convert::<f64>(part, bytemuck::cast_slice_mut(bytes)),
            }?;
        }
        progress::during(progress, "loading", total, || load.run())?;
        Ok(arrays)
    }

    /// Strings are read at once, and numbers later.
    fn allocate(&self, item: Item<'_>, part: &Selection<'_>, room: &mut Room) -> Result<Array> {
        let (layout, shape) = (item.layout()?, part.shape().to_vec());
        let dtype = self.dtype.filter(|_| item.dtype().is_float()).unwrap_or(item.dtype());
        room.justify(layout.storage(), layout.stored_bytes());
        let values = match room.take_array(dtype, &shape)? {
            Some(bytes) => Values::Numbers(bytes),
            None => room.take_strings(part.stream()?.strings()?)?,
        };
        Ok(Array { dtype, shape, values })
    }
}

/// Decodes a tensor that is in no model.
pub fn decode(tensor: &Tensor<'_>, limits: &Limits) -> Result<Array> {
    let (dtype, shape, mut room) = (tensor.dtype(), tensor.shape().to_vec(), Room::new(limits));
    room.justify(tensor.storage(), tensor.stored_bytes());
    let values = match room.take_array(dtype, &shape)? {
        Some(mut bytes) => {
            tensor.cursor()?.read_bytes(&mut bytes).map(|_| Values::Numbers(bytes))?
        }
        None => room.take_strings(tensor.strings()?)?,
    };
    Ok(Array { dtype, shape, values })
}

/// The stored bytes of a tensor, if they are just the canonical ones.
pub fn plain_bytes<'a>(tensor: &Tensor<'a>) -> Option<&'a [u8]> {
    let bytes = tensor.raw().filter(|_| tensor.dtype().bits() >= Some(8))?.bytes();
    (tensor.dtype() != DType::Bool || bytes.iter().fold(0, |all, byte| all | byte) <= 1)
        .then_some(bytes)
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
        self.left =
            self.left.checked_sub(beyond).ok_or(Error(Cause::Filling { allowed: self.allowed }))?;
        Ok(())
    }

    /// The buffer, if the elements are numbers.
    fn take_array(&mut self, dtype: DType, shape: &[u64]) -> Result<Option<Aligned>> {
        let size = dtype.size().unwrap_or(size_of::<Box<[u8]>>()) as u64;
        let bytes = shape.iter().fold(size, |bytes, &len| bytes.saturating_mul(len));
        self.take(bytes)?;
        dtype.size().map(|_| Aligned::zeroed(bytes)).transpose()
    }

    fn take_strings(&mut self, strings: Strings<'_>) -> Result<Values> {
        let strings = strings.map(|string| self.take(string.len() as u64).map(|()| string.into()));
        strings.collect::<Result<_>>().map(Values::Strings)
    }
}
