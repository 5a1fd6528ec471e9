//! V1 checkpoints: tables in which every tensor is one or more `SavedSlice`s.

use std::collections::BTreeMap;

use super::table::{self, Keys};
use super::{check_version, slice};
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limit;
use crate::catalog::Lister;
use crate::catalog::index::{Checksum, Codec, Coded, Listing, Plan, Run};
use crate::format::tf::locate::other_v1_shards;
use crate::format::tf::schema::{
    self, saved_slice, saved_slice_meta, saved_slices, saved_slices_meta,
};
use crate::format::tf::tensor::{Header, known_dtype, read_shape};
use crate::io::{Extent, FileId, Source};
use crate::proto::{Fields, FileBytes, Value};
use crate::tensor::{ByteOrder, Count, DType, Dims, Origin, Packing, Region, Shape, Tensor};

const SLICE_DATA: Codec = Codec::of(decode);

/// Lists the variables of the root file and of the other shards of its checkpoint.
pub(crate) fn shards(lister: &mut Lister<'_>) -> Result<()> {
    let mut variables = Variables::default();
    variables.read(lister, lister.source, FileId::ROOT)?;
    for name in other_v1_shards(lister.name) {
        let file = lister.file(name)?;
        let table = lister.files.shared(file)?.clone();
        variables.read(lister, &*table, file).map_err(|e| e.in_file(lister.files.path(file)))?;
    }
    variables.finish(lister)
}

/// Gathers variables by name, since the slices of one may be spread over several files.
#[derive(Default)]
struct Variables(BTreeMap<Vec<u8>, Variable>);

struct Variable {
    dtype: i32,
    dims: Dims,
    /// How many slices the tables say that they hold.
    declared: usize,
    slices: Vec<(Region, Plan)>,
    fault: Option<Error>,
}

impl Variables {
    fn read(&mut self, lister: &mut Lister<'_>, table: &dyn Source, file: FileId) -> Result<()> {
        let (mut keys, mut has_meta, path) =
            (Keys::default(), false, lister.files.path(file).clone());
        table::for_each_block(table, lister, |lister, block| {
            let locate = |error| block.locate(error).in_file(&path);
            let file_bytes = match block.is_compressed {
                false => FileBytes::new(&block.bytes, file, block.stored.start),
                true => FileBytes::new(&block.bytes, lister.files.next_id(), 0),
            };
            let mut entries = block.entries()?;
            while !entries.is_empty() {
                let (key, value) =
                    keys.take(&mut entries, &mut lister.index.budget).map_err(locate)?;
                let value = Fields::new(value, lister.limits);
                if key.is_empty() {
                    has_meta = self.read_meta(lister, value).map_err(locate)?;
                } else if has_meta {
                    self.read_slice(lister, value, &file_bytes, &locate).map_err(locate)?;
                }
            }
            if block.is_compressed {
                let (offset, len) = (block.stored.start, block.stored.end - block.stored.start);
                lister.keep_block(block.bytes.into_owned(), Extent { file, offset, len })?;
            }
            Ok(())
        })?;
        if !has_meta {
            return Err(error!(Malformed, "the table does not start as a V1 checkpoint does"));
        }
        Ok(())
    }

    fn finish(self, lister: &mut Lister<'_>) -> Result<()> {
        let index = &mut lister.index;
        self.0.into_iter().try_for_each(
            |(name, Variable { dtype, dims, declared, slices, fault })| {
                let (dtype, first) = (schema::dtype(dtype), index.next_part());
                let may_have_gaps = declared > 0 && declared == slices.len();
                for (region, plan) in slices {
                    index.add_part(dtype, region.shape(), region.start(), plan)?;
                }
                let plan = match fault {
                    Some(fault) => index.broken(fault)?,
                    None => Plan::Sliced { parts: index.parts_since(first), may_have_gaps },
                };
                index.add(Listing::new(&[&name], dtype, &dims), plan)
            },
        )
    }

    /// Returns whether the value has the list of variables.
    fn read_meta(&mut self, lister: &mut Lister<'_>, mut value: Fields<'_>) -> Result<bool> {
        use saved_slices_meta::{TENSOR, VERSIONS};
        let mut has_meta = false;
        while let Some(mut meta) = value.next_message(saved_slices::META)? {
            has_meta = true;
            while let Some(field) = meta.next()? {
                match field {
                    (TENSOR, Value::Bytes(tensor)) => self.declare(lister, meta.nested(tensor)?)?,
                    (VERSIONS, Value::Bytes(version)) => check_version(meta.nested(version)?)?,
                    _ => {}
                }
            }
        }
        Ok(has_meta)
    }

    fn declare(&mut self, lister: &mut Lister<'_>, mut meta: Fields<'_>) -> Result<()> {
        use saved_slice_meta::{NAME, SHAPE, SLICE, TYPE};
        let (mut name, mut dtype, mut dims, mut declared) = (&[][..], 0, Dims::default(), 0);
        while let Some(field) = meta.next()? {
            match field {
                (NAME, Value::Bytes(text)) => name = text,
                (SHAPE, Value::Bytes(shape)) => {
                    read_shape(meta.nested(shape)?, &mut dims, lister.limits)?
                }
                (TYPE, Value::Varint(number)) => dtype = number as i32,
                (SLICE, Value::Bytes(_)) => declared += 1,
                _ => {}
            }
        }
        // A B-tree's nodes can be half empty, and a fault takes room too.
        let size = 2 * size_of::<(Vec<u8>, Variable)>() + 2 * Error::SIZE;
        lister.index.budget.spend(size + name.len() + 2 * size_of_val(dims.as_slice()))?;
        match self.0.get_mut(name) {
            Some(known) if known.dtype == dtype && known.dims.as_slice() == dims.as_slice() => {
                known.declared += declared;
            }
            Some(known) => {
                known.fault = Some(error!(Malformed, "the shards disagree on its dtype or shape"));
            }
            None => {
                let fault = known_dtype(dtype).and(dims.element_count()).err();
                let variable = Variable { dtype, dims, declared, slices: Vec::new(), fault };
                self.0.insert(name.into(), variable);
            }
        }
        Ok(())
    }

    fn read_slice(
        &mut self,
        lister: &mut Lister<'_>,
        mut value: Fields<'_>,
        block: &FileBytes<'_>,
        locate: &impl Fn(Error) -> Error,
    ) -> Result<()> {
        let at = value.rest();
        let stray = || error!(Malformed, "an entry is no slice of a declared variable").at(at);
        let saved = value.next_message(saved_slices::DATA)?.ok_or_else(stray)?;
        let field = |number| saved.last_bytes(number).map(|bytes| bytes.unwrap_or(&at[..0]));
        let variable = self.0.get_mut(field(saved_slice::NAME)?).ok_or_else(stray)?;
        if variable.fault.is_some() {
            return Ok(());
        }
        let (shape, count) = (variable.dims.as_slice(), variable.slices.len() as u64 + 1);
        let counted = lister.limits.check(Limit::Slices, count, "the variable's slices");
        let region =
            match counted.and(slice::read(saved.nested(field(saved_slice::SLICE)?)?, shape)) {
                Ok(intervals) => slice::region(&intervals, shape),
                Err(fault) => {
                    variable.fault = Some(locate(fault));
                    return Ok(());
                }
            };
        let (data, dtype) = (field(saved_slice::DATA)?, schema::dtype(variable.dtype));
        let plan = plan_slice(lister, data, dtype, &region, block)?;
        lister.index.budget.spend(4 * size_of_val(shape))?;
        lister.index.budget.push(&mut variable.slices, (region, plan))
    }
}

/// The block is in memory now, so this is the time to see whether the values are one run.
fn plan_slice(
    lister: &mut Lister<'_>,
    data: &[u8],
    dtype: DType,
    region: &Region,
    block: &FileBytes<'_>,
) -> Result<Plan> {
    let (message, limits) = (Fields::checked(data).into(), lister.limits);
    let shape = Shape::new(region.shape())?;
    let decoded = decode(&Coded { message, dtype, shape, origin: Origin::default(), limits });
    match decoded.ok().and_then(|tensor| tensor.raw()).filter(|raw| !raw.bytes().is_empty()) {
        Some(raw) => {
            let (extent, packing) =
                (block.extent_of(raw.bytes()), Packing::Elements(ByteOrder::Little));
            Ok(Plan::Run(Run::new(extent, packing, Checksum::AtOpen)))
        }
        None => lister.index.coded(&SLICE_DATA, [block.extent_of(data)], Checksum::AtOpen),
    }
}

/// Decodes the `TensorProto` of a slice. It has only a typed field, with no fill and no surplus.
fn decode<'a>(coded: &Coded<'a, '_>) -> Result<Tensor<'a>> {
    let &Coded { dtype, origin, limits, .. } = coded;
    let bytes = coded.message.first();
    let (message, mut header) = (Fields::new(bytes, limits).into(), Header::default());
    let data = header
        .scan(&message, limits)
        .and_then(|()| header.typed(&message, dtype, coded.shape.len(), Count::Exact))
        .map_err(|e| e.in_message(bytes, "SavedSlice.data"))?;
    Ok(Tensor::new(dtype, coded.shape.clone(), data, origin, limits))
}
