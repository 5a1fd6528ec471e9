use std::fmt;
use std::sync::Arc;

use super::{Selection, Weight};
use crate::base::error::Result;
use crate::catalog::{Assembler, Backing, Buffers, Checks, Entry, Purpose};
use crate::io::FileId;
use crate::tensor::{ByteOrder, DType, Data, Dims, Shape, Tensor, prefer_huge_pages};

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
    /// The canonical bytes of a weight that was computed from the entry.
    Restored(DType, Shape, Vec<u8>),
}

impl Entry<'_> {
    /// The tensor, with no lifetime. It shares the model's index and the files that are mapped or
    /// in memory, so nothing is copied from those; from any other, its own bytes are read now.
    ///
    /// # Errors
    ///
    /// As [`tensor`](Self::tensor).
    pub fn shared(&self) -> Result<SharedTensor> {
        let buffers = Buffers::gather(self.backing(), self.numbered(), None, Purpose::Borrow);
        let buffers =
            buffers.and_then(|buffers| self.check(buffers)).map_err(|e| self.locate(e))?;
        let backing = self.catalog.backing.clone();
        Ok(SharedTensor {
            backing,
            position: self.position(),
            values: Arc::new(SharedValues::Stored(buffers)),
        })
    }
}

impl Weight<'_> {
    /// As [`Entry::shared`]. A weight that is transposed or quantized is computed now, and kept.
    ///
    /// # Errors
    ///
    /// As [`Entry::tensor`], for any of its entries.
    pub fn shared(&self) -> Result<SharedTensor> {
        let (entry, dtype, selection) = (self.entry(), self.dtype(), Selection::from(*self));
        if selection.weight.is_none() {
            return entry.shared();
        }
        // The cursor comes first: it refuses a shape that the stored bytes do not justify.
        let stream = selection.stream()?;
        let mut cursor = stream.cursor()?;
        let len = self.len().saturating_mul(dtype.size().unwrap_or(0) as u64);
        let shape = Dims::from(self.shape()).into_shape().map_err(|e| entry.locate(e))?;
        let mut bytes = crate::io::zeroed(len).map_err(|e| entry.locate(e))?;
        prefer_huge_pages(&mut bytes);
        cursor.read_bytes(&mut bytes)?;
        let values = Arc::new(SharedValues::Restored(dtype, shape, bytes));
        Ok(SharedTensor {
            backing: entry.catalog.backing.clone(),
            position: entry.position(),
            values,
        })
    }
}

impl SharedTensor {
    /// The tensor. It was checked when this was made, so no value is looked at.
    pub fn tensor(&self) -> Tensor<'_> {
        let (backing, tensor) = (&*self.backing, self.backing.index.numbered(self.position));
        let name = backing.index.name(tensor.record);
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
            SharedValues::Restored(dtype, shape, bytes) => {
                let (data, origin) = (
                    Data::Raw(bytes, ByteOrder::Little),
                    assembler(Buffers::NOTHING).origin(FileId::ROOT),
                );
                Tensor::new(*dtype, shape.clone(), data, origin, &backing.limits)
            }
        }
    }
}

impl fmt::Debug for SharedTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedTensor").field(&self.tensor()).finish()
    }
}
