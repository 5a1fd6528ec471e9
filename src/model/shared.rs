use std::sync::Arc;

use super::{AlignedBytes, Selection, Values};
use crate::base::error::{Result, error};
use crate::catalog::{Assembler, Backing, Buffers, Checks, Purpose};
use crate::io::FileId;
use crate::tensor::{ByteOrder, DType, Data, Shape, Storage, Tensor};

/// A tensor that outlives its [`Model`](crate::Model), and is cheap to clone and to send.
///
/// ```
/// let shared = tensorwire::Model::open("testdata/mlp.onnx")?.find("fc1.bias")?.shared()?;
/// let sum = std::thread::spawn(move || Ok(shared.tensor().view::<f32>()?.iter().sum::<f32>()));
/// assert!(sum.join().expect("no panic")?.is_finite());
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone)]
pub struct SharedTensor {
    backing: Arc<Backing>,
    position: usize,
    values: Arc<SharedValues>,
}

enum SharedValues {
    /// The entry's own, with those of its bytes that no file has in memory.
    Stored(Buffers),
    /// The canonical bytes of a part, or of a weight that was computed from the entry.
    Loaded(DType, Shape, AlignedBytes),
}

impl Selection<'_> {
    /// The tensor, with no lifetime. It shares the model's index and the files that are mapped or
    /// in memory, so nothing is copied from those; from any other, its own bytes are read now.
    /// A part, or a weight that is transposed or quantized, is [loaded](Self::load).
    ///
    /// # Errors
    ///
    /// As [`Entry::tensor`](crate::Entry::tensor), or if it is a part of a tensor of strings.
    pub fn shared(&self) -> Result<SharedTensor> {
        let (entry, dtype) = (self.entry, self.dtype());
        let values = if self.is_whole() && self.computed().is_none() {
            let buffers = Buffers::gather(entry.backing(), entry.numbered(), None, Purpose::Borrow);
            buffers.and_then(|buffers| entry.check(buffers)).map(SharedValues::Stored)
        } else if let Values::Numbers(bytes) = self.load()?.values {
            Shape::new(self.shape()).map(|shape| SharedValues::Loaded(dtype, shape, bytes))
        } else {
            Err(error!(Mismatch, "only all of a tensor of {dtype} can be shared"))
        };
        let values = Arc::new(values.map_err(|e| entry.locate(e))?);
        Ok(SharedTensor {
            backing: entry.catalog.backing.clone(),
            position: entry.position(),
            values,
        })
    }

    /// As [`shared`](Self::shared), whose errors it has, if that gives the stored bytes and they
    /// are [plain](Tensor::plain_bytes).
    pub fn shared_if_plain(&self) -> Result<Option<SharedTensor>> {
        let is_plain =
            self.layout()?.storage() == Storage::Contiguous && self.dtype().bits() >= Some(8);
        let shared =
            (is_plain && self.is_whole() && self.is_as_stored()).then(|| self.entry.shared());
        Ok(shared.transpose()?.filter(|shared| shared.tensor().plain_bytes().is_some()))
    }

    /// As [`shared_if_plain`](Self::shared_if_plain), but only if that copies nothing.
    pub fn view(&self) -> Result<Option<SharedTensor>> {
        let may_be_view = self.is_whole() && self.is_as_stored();
        let is_view = may_be_view && self.entry.is_in_memory().map_err(|e| self.entry.locate(e))?;
        if is_view { self.shared_if_plain() } else { Ok(None) }
    }
}

impl SharedTensor {
    /// The tensor. It was checked when this was made, so no value is looked at.
    pub fn tensor(&self) -> Tensor<'_> {
        let (backing, tensor) = (&*self.backing, self.backing.index.numbered(self.position));
        let name = backing.index.name(tensor.row);
        let assembler = |buffers| Assembler {
            backing,
            buffers,
            purpose: Purpose::Borrow,
            checks: Checks::Sizes,
            name,
        };
        match &*self.values {
            SharedValues::Stored(buffers) => {
                assembler(buffers).tensor(tensor).expect("these bytes have made a tensor before")
            }
            SharedValues::Loaded(dtype, shape, bytes) => {
                let (data, origin) = (
                    Data::Raw(bytes, ByteOrder::Little),
                    assembler(Buffers::NOTHING).origin(FileId::ROOT),
                );
                Tensor::new(*dtype, shape.clone(), data, origin, &backing.limits)
            }
        }
    }
}

debug_as!(SharedTensor, |it| tensor: it.tensor());
