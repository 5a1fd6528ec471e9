//! From a record of the index to a [`Tensor`].

use alloc::vec::Vec;
use std::path::Path;

use super::{Entry, Model, files};
use crate::error::{Result, error};
use crate::index::{FileId, Form, Piece};
use crate::tensor::{Dims, Origin, Slice, Tensor};
use crate::tf::checkpoint::{stored, v1};
use crate::wire::{Fields, Parts};
use crate::{onnx, tf};

/// How much of a tensor is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Only sizes. Bytes in shards and external files are left out, so the tensor that results
    /// can describe itself but must not be read.
    Measure,
    Load,
    /// Checksums too.
    Verify,
}

pub(super) struct Loader<'m> {
    entry: Entry<'m>,
    model: &'m Model,
    access: Access,
    /// The first piece that [`Access::Measure`] left out, and the bytes of all.
    unloaded: Option<(Piece, u64)>,
}

impl<'m> Loader<'m> {
    pub(super) fn new(entry: Entry<'m>, access: Access) -> Self {
        Self { entry, model: entry.model, access, unloaded: None }
    }

    pub(super) fn load(&mut self) -> Result<Tensor<'m>> {
        let (name, model) = (self.entry.name(), self.model);
        self.load_unnamed().map_err(|e| model.locate(e).in_tensor(name))
    }

    pub(super) fn first_unloaded(&self) -> Option<Piece> {
        self.unloaded.map(|(first, _)| first)
    }

    pub(super) fn unloaded_bytes(&self) -> u64 {
        self.unloaded.map_or(0, |(_, bytes)| bytes)
    }

    /// The file and the offset at which the values of the measured `tensor` begin.
    pub(super) fn start_of(&self, tensor: &Tensor<'m>) -> (Option<&'m Path>, u64) {
        let pieces = self.model.index.pieces(self.entry.record()).unwrap_or_default();
        let Some(piece) = self.first_unloaded().or(pieces.first().copied()) else {
            return (Some(&self.model.files.path), 0);
        };
        if let Some(block) = piece.file.block().map(|i| &self.model.index.blocks[i]) {
            return (Some(self.model.files.path(block.file)), block.offset);
        }
        let offset = tensor.offset().filter(|_| self.unloaded.is_none());
        (Some(self.model.files.path(piece.file)), offset.unwrap_or(piece.offset))
    }

    fn load_unnamed(&mut self) -> Result<Tensor<'m>> {
        let (record, limits) = (self.entry.record(), &self.model.limits);
        let pieces = self.model.index.pieces(record)?;
        let origin = self.origin(FileId::ROOT, self.model.as_bytes());
        let tensor = match record.form {
            Form::TfTensor | Form::TfRecord => {
                let message = self.message(pieces)?;
                if record.form == Form::TfRecord && self.access == Access::Verify {
                    tf::record::check(message.first(), pieces[0].checksum)?;
                }
                let tensor = tf::tensor::decode(&message, origin, limits)?;
                if self.access != Access::Measure {
                    tf::tensor::check_content(&tensor, limits)?;
                }
                return Ok(tensor);
            }
            Form::OnnxTensor => {
                onnx::tensor::decode(&self.message(pieces)?, origin, limits, &mut |e| {
                    self.external(e)
                })?
            }
            Form::OnnxBytes => {
                let bytes = files::slice(self.model.as_bytes(), &pieces[0])?;
                let shape = Dims::from(self.entry.shape()).into_shape()?;
                Tensor::new(
                    record.dtype,
                    shape,
                    onnx::tensor::raw(bytes, record.dtype),
                    origin,
                    limits,
                )
            }
            Form::OnnxSparse => {
                onnx::sparse::decode(&self.message(pieces)?, origin, limits, &mut |e| {
                    self.external(e)
                })?
            }
            Form::OnnxConstant => onnx::constant::decode(&self.message(pieces)?, origin, limits)?,
            Form::Bundle { sliced: false, .. } => self.part(&pieces[0], self.entry.shape())?,
            _ => {
                let mut slices = Vec::with_capacity(pieces.len());
                for (i, piece) in pieces.iter().enumerate() {
                    let (start, shape) = self.model.index.extent(record, i);
                    slices.push(Slice { start, tensor: self.part(piece, shape)? });
                }
                let shape = Dims::from(self.entry.shape()).into_shape()?;
                Tensor::from_slices(record.dtype, shape, slices, origin, limits)?
            }
        };
        if self.access != Access::Measure {
            tensor.check_structure()?;
        }
        Ok(tensor)
    }

    fn origin(&self, file: FileId, input: &'m [u8]) -> Origin<'m> {
        Origin {
            input,
            name: self.entry.name().as_bytes(),
            file: Some(self.model.files.path(file)),
        }
    }

    /// The message whose parts are these pieces of the root file.
    fn message(&self, pieces: &[Piece]) -> Result<Parts<'m>> {
        let mut message = Parts::default();
        for piece in pieces {
            let part = files::slice(self.model.as_bytes(), piece)?;
            message.push(Fields::checked(part), &self.model.limits)?;
        }
        Ok(message)
    }

    /// A checkpoint's variable, or one slice of it.
    fn part(&mut self, piece: &Piece, shape: &[u64]) -> Result<Tensor<'m>> {
        let (dtype, limits) = (self.entry.dtype(), &self.model.limits);
        let shape = Dims::from(shape).into_shape()?;
        let Form::Bundle { big_endian, .. } = self.entry.record().form else {
            let (bytes, origin) = self.saved_slice(piece)?;
            return v1::decode(bytes, dtype, shape, origin, limits);
        };
        let in_shard =
            |e: crate::Error| e.at_offset(piece.offset).in_file(self.model.files.path(piece.file));
        stored::check_size(dtype, &shape, piece.len).map_err(in_shard)?;
        let (bytes, origin) = self.payload(piece)?;
        if self.access == Access::Verify {
            let checked = stored::check(bytes, dtype, shape.len(), big_endian, piece.checksum);
            checked.map_err(|e| origin.locate(e))?;
        }
        let data = stored::data(bytes, dtype, big_endian && shape.len() > 0);
        Ok(Tensor::new(dtype, shape, data, origin, limits))
    }

    fn saved_slice(&self, piece: &Piece) -> Result<(&'m [u8], Origin<'m>)> {
        let files = &self.model.files;
        Ok(match piece.file.block().map(|i| &self.model.index.blocks[i]) {
            // Positions in a decompressed block are no offsets in its file.
            Some(block) => (files::slice(&block.bytes, piece)?, self.origin(block.file, &[])),
            None => (files.piece(piece)?, self.origin(piece.file, files.bytes(piece.file)?)),
        })
    }

    fn external(&mut self, data: onnx::external::External) -> Result<(&'m [u8], Origin<'m>)> {
        let file = self.model.index.files.get(Path::new(&data.location));
        let &file = file.ok_or_else(|| error!(Io, "the file changed while open"))?;
        self.payload(&Piece { file, checksum: 0, offset: data.offset, len: data.len })
    }

    /// Bytes in a shard or an external file.
    fn payload(&mut self, piece: &Piece) -> Result<(&'m [u8], Origin<'m>)> {
        let files = &self.model.files;
        if self.access != Access::Measure {
            return Ok((files.piece(piece)?, self.origin(piece.file, files.bytes(piece.file)?)));
        }
        files.check(piece)?;
        let (_, bytes) = self.unloaded.get_or_insert((*piece, 0));
        *bytes = bytes.saturating_add(piece.len);
        Ok((&[], self.origin(piece.file, &[])))
    }
}
