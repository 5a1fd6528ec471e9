use super::Selection;
use crate::base::error::Result;
use crate::catalog::index::Plan;
use crate::catalog::{Assembler, Buffers, Checks, Entry, Purpose};
use crate::io::FileId;
use crate::tensor::{Cursor, DType, Strings, wrong_type};

/// The values of a [`Selection`], ready to be read from front to back, as often as you like.
///
/// Numbers come from the file as they are read, in constant memory. Only strings, sparse tensors,
/// numbers that are scattered over their message, and [unpacked](crate::Storage::Compressed) ones
/// are held, for as long as the stream lives.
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
    pub(super) buffers: Buffers,
    checksums: bool,
}

impl<'m> Selection<'m> {
    /// Prepares to read the values in pieces. The model keeps none of them.
    ///
    /// A checksum that has not passed yet is checked now, in a pass of its own, so that no damaged
    /// piece is handed out. [`copy_to`](Self::copy_to) reads only once.
    ///
    /// # Errors
    ///
    /// If a checksum is wrong, or what the stream has to hold cannot be read. Other errors of
    /// [`Entry::tensor`] come from its cursor.
    pub fn stream(&self) -> Result<Stream<'m>> {
        let is_due = |entry: &Entry<'m>| {
            let assembler = entry.assembler(Buffers::NOTHING, Purpose::Copy);
            entry.backing().index.leaves(entry.numbered()).any(|it| assembler.due_sum(it).is_some())
        };
        for entry in self.entries().filter(is_due) {
            let summed = if self.computed().is_some() { entry.into() } else { self.clone() };
            Stream::checking_on_the_way(&summed)?.cursor()?.skip(summed.len())?;
        }
        Stream::checking_on_the_way(self)
    }
}

impl<'m> Stream<'m> {
    /// The error of a checksum comes with the last element, read or skipped. So the caller must
    /// hand on nothing before that.
    pub(crate) fn checking_on_the_way(selection: &Selection<'m>) -> Result<Self> {
        let (entry, region) = (selection.entry, selection.region());
        let buffers = match selection.computed() {
            Some(_) => Buffers::default(),
            None => {
                Buffers::gather(entry.backing(), entry.numbered(), Some(&region), Purpose::Copy)
                    .map_err(|e| entry.locate(e))?
            }
        };
        Ok(Self { selection: selection.clone(), buffers, checksums: entry.catalog.checksums })
    }

    /// Checks checksums on the way even if the model's options say not to, as a job must that
    /// puts new ones on the values.
    pub(crate) fn always_checking(selection: &Selection<'m>) -> Result<Self> {
        if selection.computed().is_some() && !selection.entry.catalog.checksums {
            selection.entries().try_for_each(|entry| entry.verify().map(drop))?;
        }
        Ok(Self { checksums: true, ..Self::checking_on_the_way(selection)? })
    }

    /// What it reads.
    pub fn selection(&self) -> &Selection<'m> {
        &self.selection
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
        let (entry, region) = (self.selection.entry, &self.selection.region());
        match entry.dtype().size() {
            None => self.assembler().strings(entry.numbered(), region).map_err(|e| entry.locate(e)),
            Some(_) => Err(self.selection.explain(wrong_type(entry.dtype(), DType::String))),
        }
    }

    /// A cursor over the [indices](crate::Sparse::indices), and their shape, if this is all of a
    /// sparse tensor.
    pub(crate) fn sparse_indices(&self) -> Result<Option<(Cursor<'_>, Vec<u64>)>> {
        let Self { selection: selection @ Selection { entry, .. }, .. } = self;
        let is_sparse = matches!(entry.numbered().row.plan, Plan::Sparse { .. });
        if !is_sparse || !selection.is_whole() || selection.computed().is_some() {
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
        let (entry, weight, region) = (self.entry, self.computed(), &*self.region());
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

debug_as!(Stream<'_>, |it| selection: it.selection);
