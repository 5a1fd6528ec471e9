use super::Entry;
use crate::error::Result;
use crate::tensor::{Cursor, Strings, Tensor};

/// The values of an entry, ready to be read from front to back, as often as you like.
///
/// A checksum is checked on the way: its error comes with the last element, read or skipped.
#[derive(Debug)]
pub struct Stream<'m>(Tensor<'m>);

impl<'m> Entry<'m> {
    /// Prepares to read the values in pieces. The model keeps none of them.
    ///
    /// # Errors
    ///
    /// As [`tensor`](Self::tensor).
    pub fn stream(&self) -> Result<Stream<'m>> {
        self.tensor().map(Stream)
    }
}

impl Stream<'_> {
    /// As [`Tensor::cursor`].
    pub fn cursor(&self) -> Result<Cursor<'_>> {
        self.0.cursor()
    }

    /// As [`Tensor::strings`].
    pub fn strings(&self) -> Result<Strings<'_>> {
        self.0.strings()
    }

    /// A cursor over the [indices](crate::Sparse::indices) and their shape, if the tensor is sparse.
    pub fn sparse_indices(&self) -> Result<Option<(Cursor<'_>, alloc::vec::Vec<u64>)>> {
        let indices = self.0.sparse().map(|sparse| sparse.indices());
        indices.map(|indices| Ok((indices.cursor()?, indices.shape().into()))).transpose()
    }
}
