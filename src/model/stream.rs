use std::fmt;

use super::Selection;
use crate::base::error::Result;
use crate::catalog::index::Plan;
use crate::catalog::{Assembler, Buffers, Checks, Entry, Purpose};
use crate::io::FileId;
use crate::tensor::{Cursor, DType, Strings, wrong_type};

/// The values of an entry or a [`Selection`], ready to be read from front to back, as often as you
/// like.
///
/// Numbers come from the file as they are read, in constant memory. Only strings, sparse tensors,
/// numbers that are scattered over their message, and [unpacked](crate::Storage::Compressed) ones
/// are held, for as long as the stream lives.
///
/// A checksum is checked on the way: its error comes with the last element, read or skipped.
///
/// ```
/// let model = tensorwire::Model::open("testdata/mlp.onnx")?;
/// let stream = model.find("fc1.weight")?.stream()?;
/// let (mut cursor, mut bytes) = (stream.cursor()?, 0);
/// while let Some(chunk) = cursor.next_bytes()? {
///     bytes += chunk.len();
/// }
/// assert_eq!(bytes, 32 * 16 * 4);
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub struct Stream<'m> {
    selection: Selection<'m>,
    buffers: Buffers,
    checksums: bool,
}

impl<'m> Entry<'m> {
    /// Prepares to read the values in pieces. The model keeps none of them.
    ///
    /// # Errors
    ///
    /// If what the stream has to hold cannot be read. Other errors of [`tensor`](Self::tensor)
    /// come from its cursor.
    pub fn stream(&self) -> Result<Stream<'m>> {
        Stream::new((*self).into(), self.catalog.checksums)
    }
}

impl<'m> Stream<'m> {
    pub(super) fn new(selection: Selection<'m>, checksums: bool) -> Result<Self> {
        let Selection { entry, weight: None, region } = &selection else {
            return Ok(Self { buffers: Buffers::default(), selection, checksums });
        };
        let buffers =
            Buffers::gather(entry.backing(), entry.numbered(), Some(region), Purpose::Copy);
        Ok(Self { buffers: buffers.map_err(|e| entry.locate(e))?, selection, checksums })
    }

    /// As [`Tensor::cursor`](crate::Tensor::cursor).
    ///
    /// # Errors
    ///
    /// As [`Entry::tensor`].
    pub fn cursor(&self) -> Result<Cursor<'_>> {
        self.selection.cursor(self.assembler())
    }

    /// As [`Tensor::strings`](crate::Tensor::strings).
    ///
    /// # Errors
    ///
    /// If the elements are numbers; otherwise as [`Entry::tensor`].
    pub fn strings(&self) -> Result<Strings<'_>> {
        let Selection { entry, region, .. } = &self.selection;
        match entry.dtype().size() {
            None => self.assembler().strings(entry.numbered(), region).map_err(|e| entry.locate(e)),
            Some(_) => Err(self.selection.explain(wrong_type(entry.dtype(), DType::String))),
        }
    }

    /// A cursor over the [indices](crate::Sparse::indices), and their shape, if this is all of a
    /// sparse tensor.
    ///
    /// # Errors
    ///
    /// As [`Entry::tensor`].
    pub fn sparse_indices(&self) -> Result<Option<(Cursor<'_>, Vec<u64>)>> {
        let Selection { entry, weight: None, region } = &self.selection else { return Ok(None) };
        let is_sparse = matches!(entry.numbered().record.plan, Plan::Sparse { .. });
        if !is_sparse || region.shape() != entry.shape() {
            return Ok(None);
        }
        let tensor = self.assembler().tensor(entry.numbered()).map_err(|e| entry.locate(e))?;
        let indices = tensor.sparse().map(|sparse| sparse.indices());
        indices.map(|indices| Ok((indices.cursor()?, indices.shape().into()))).transpose()
    }

    fn assembler(&self) -> Assembler<'_> {
        let checks = if self.checksums { Checks::NewSums } else { Checks::Structure };
        Assembler { checks, ..self.selection.entry.assembler(&self.buffers, Purpose::Copy) }
    }
}

impl<'a> Selection<'a> {
    pub(super) fn cursor(&self, assembler: Assembler<'a>) -> Result<Cursor<'a>> {
        let Self { entry, weight, region } = self;
        let (tensor, origin) = (entry.numbered(), assembler.origin(FileId::ROOT));
        if let Some(weight) = weight {
            return weight.reader(region.clone()).map(|all| Cursor::of_numbers(all, origin));
        }
        match entry.dtype().size() {
            Some(_) => assembler.numbers(tensor, region).map(|all| Cursor::of_numbers(all, origin)),
            None => assembler
                .strings(tensor, region)
                .map(|all| Cursor::of_strings(all, entry.dtype(), origin)),
        }
        .map_err(|e| entry.locate(e))
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.selection).finish()
    }
}
