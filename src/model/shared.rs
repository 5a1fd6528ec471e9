use alloc::sync::Arc;
use core::fmt;

use super::Entry;
use super::assemble::{Assembler, Checks};
use super::catalog::{Catalog, Purpose};
use super::held::Held;
use crate::error::Result;
use crate::tensor::Tensor;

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
    catalog: Arc<Catalog>,
    position: usize,
    held: Arc<Held>,
}

impl Entry<'_> {
    /// The tensor, with no lifetime. It shares the model's index and the files that are mapped or
    /// in memory, so nothing is copied from those; from any other, its own bytes are read now.
    ///
    /// # Errors
    ///
    /// As [`tensor`](Self::tensor).
    pub fn shared(&self) -> Result<SharedTensor> {
        let held = Held::gather(self.catalog(), self.numbered(), None, Purpose::Borrow);
        let held = held.and_then(|held| self.check(held)).map_err(|e| self.locate(e))?;
        let catalog = self.model.catalog.clone();
        Ok(SharedTensor { catalog, position: self.position(), held: Arc::new(held) })
    }
}

impl SharedTensor {
    /// The tensor. It was checked when this was made, so no value is looked at.
    pub fn tensor(&self) -> Tensor<'_> {
        let (catalog, tensor) = (&*self.catalog, self.catalog.index.numbered(self.position));
        let (held, name) = (&*self.held, catalog.index.name(tensor.record));
        Assembler { catalog, held, purpose: Purpose::Borrow, checks: Checks::Sizes, name }
            .tensor(tensor)
            .expect("these bytes have made a tensor before")
    }
}

impl fmt::Debug for SharedTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedTensor").field(&self.tensor()).finish()
    }
}
