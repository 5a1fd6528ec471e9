//! V1 checkpoints: tables in which every tensor is one or more `SavedSlice`s.

use alloc::{borrow::Cow, collections::BTreeMap, vec::Vec};
use std::path::Path;

use super::table::{self, Keys};
use super::{check_version, slice};
use crate::error::{Error, Result, error};
use crate::index::{Block, Builder, FileId, Form, Listing, Piece};
use crate::limits::{Limit, Limits};
use crate::tensor::{Count, DType, Dims, Origin, Shape, Tensor};
use crate::tf::schema;
use crate::tf::tensor::{Header, known_dtype, read_shape};
use crate::wire::{Fields, Value};

/// Gathers variables by name, since the slices of one may be spread over several files.
#[derive(Default)]
pub(crate) struct Variables(BTreeMap<Vec<u8>, Variable>);

struct Variable {
    dtype: i32,
    dims: Dims,
    pieces: Vec<Piece>,
    bounds: Vec<u64>,
    fault: Option<Error>,
}

/// The field that both `SavedSliceMeta` and `SavedSlice` have.
const NAME: u32 = 1;

impl Variables {
    /// Reads the table `file`, which has this `id` and `path`.
    pub(crate) fn read(
        &mut self,
        index: &mut Builder<'_>,
        file: &[u8],
        id: FileId,
        path: &Path,
    ) -> Result<()> {
        let (mut keys, mut has_meta) = (Keys::default(), false);
        table::for_each_block(file, index, |index, block| {
            let locate = |error| block.locate(error, file).in_file(path);
            let (whole, whole_id) = match &block.bytes {
                Cow::Borrowed(_) => (file, id),
                Cow::Owned(bytes) => (&bytes[..], index.next_block()),
            };
            let mut entries = block.entries()?;
            while !entries.is_empty() {
                let (key, value) = keys.take(&mut entries, index).map_err(locate)?;
                let value = Fields::new(value, index.limits);
                if key.is_empty() {
                    has_meta = self.read_meta(index, value).map_err(locate)?;
                } else if has_meta {
                    let piece = |data: &[u8]| Piece::of(data, whole, whole_id);
                    self.read_slice(index, value, piece, &locate).map_err(locate)?;
                }
            }
            match block.bytes {
                Cow::Owned(bytes) => index.hold(Block { bytes, file: id, offset: block.offset }),
                Cow::Borrowed(_) => Ok(()),
            }
        })?;
        if !has_meta {
            return Err(error!(Malformed, "the table does not start as a V1 checkpoint does"));
        }
        Ok(())
    }

    /// Lists the variables.
    pub(crate) fn finish(self, index: &mut Builder<'_>) -> Result<()> {
        self.0.into_iter().try_for_each(|(name, variable)| {
            let Variable { dtype, dims, pieces, bounds, fault } = variable;
            let name = [&name[..]];
            let listing = Listing::new(&name, schema::dtype(dtype), &dims);
            match fault {
                Some(fault) => index.add_broken(listing, fault),
                None => index.add_sliced(listing, Form::SavedSlices, pieces, &bounds),
            }
        })
    }

    /// Returns whether the value has the list of variables.
    fn read_meta(&mut self, index: &mut Builder<'_>, mut value: Fields<'_>) -> Result<bool> {
        const META: u32 = 1;
        const TENSOR: u32 = 1;
        const VERSIONS: u32 = 2;
        let mut has_meta = false;
        while let Some(mut meta) = value.next_message(META)? {
            has_meta = true;
            while let Some(field) = meta.next()? {
                match field {
                    (TENSOR, Value::Bytes(tensor)) => self.declare(index, meta.nested(tensor)?)?,
                    (VERSIONS, Value::Bytes(version)) => check_version(meta.nested(version)?)?,
                    _ => {}
                }
            }
        }
        Ok(has_meta)
    }

    fn declare(&mut self, index: &mut Builder<'_>, mut meta: Fields<'_>) -> Result<()> {
        const SHAPE: u32 = 2;
        const TYPE: u32 = 3;
        let (mut name, mut dtype, mut dims) = (&[][..], 0, Dims::default());
        while let Some(field) = meta.next()? {
            match field {
                (NAME, Value::Bytes(text)) => name = text,
                (SHAPE, Value::Bytes(shape)) => {
                    read_shape(meta.nested(shape)?, &mut dims, index.limits)?
                }
                (TYPE, Value::Varint(number)) => dtype = number as i32,
                _ => {}
            }
        }
        // A B-tree's nodes can be half empty, and a fault takes room too.
        let size = 2 * size_of::<(Vec<u8>, Variable)>() + 2 * Error::SIZE;
        index.budget.spend(size + name.len() + 2 * size_of_val(dims.as_slice()))?;
        match self.0.get_mut(name) {
            Some(known) if known.dtype == dtype && known.dims.as_slice() == dims.as_slice() => {}
            Some(known) => {
                known.fault = Some(error!(Malformed, "the shards disagree on its dtype or shape"));
            }
            None => {
                let fault = known_dtype(dtype).and(dims.element_count()).err();
                let variable =
                    Variable { dtype, dims, pieces: Vec::new(), bounds: Vec::new(), fault };
                self.0.insert(name.into(), variable);
            }
        }
        Ok(())
    }

    fn read_slice(
        &mut self,
        index: &mut Builder<'_>,
        mut value: Fields<'_>,
        piece: impl Fn(&[u8]) -> Piece,
        locate: &impl Fn(Error) -> Error,
    ) -> Result<()> {
        const SAVED_SLICE: u32 = 2;
        const SLICE: u32 = 2;
        const DATA: u32 = 3;
        let at = value.rest();
        let stray = || error!(Malformed, "an entry is no slice of a declared variable").at(at);
        let saved = value.next_message(SAVED_SLICE)?.ok_or_else(stray)?;
        let field = |number| saved.last_bytes(number).map(|bytes| bytes.unwrap_or(&at[..0]));
        let variable = self.0.get_mut(field(NAME)?).ok_or_else(stray)?;
        if variable.fault.is_some() {
            return Ok(());
        }
        let (shape, count) = (variable.dims.as_slice(), variable.pieces.len() as u64 + 1);
        let counted = index.limits.check(Limit::Slices, count, "the variable's slices");
        match counted.and(slice::read(saved.nested(field(SLICE)?)?, shape)) {
            Ok(extents) => {
                index.budget.extend(&mut variable.bounds, &slice::bounds(&extents, shape))?;
                index.budget.push(&mut variable.pieces, piece(field(DATA)?))?;
            }
            Err(fault) => variable.fault = Some(locate(fault)),
        }
        Ok(())
    }
}

/// Decodes the `TensorProto` of a slice. It has only a typed field, with no fill and no surplus.
pub(crate) fn decode<'a>(
    bytes: &'a [u8],
    dtype: DType,
    shape: Shape,
    origin: Origin<'a>,
    limits: &Limits,
) -> Result<Tensor<'a>> {
    let (message, mut header) = (Fields::new(bytes, limits).into(), Header::default());
    let data = header
        .scan(&message, limits)
        .and_then(|()| header.typed(&message, dtype, shape.len(), Count::Exact))
        .map_err(|e| origin.locate(e.in_message(bytes, "SavedSlice.data")))?;
    Ok(Tensor::new(dtype, shape, data, origin, limits))
}
