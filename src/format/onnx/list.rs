//! Plans the reading of each kind of tensor that a model holds.

use super::constant::{self, BareValues};
use super::external;
use super::schema::field::RAW_DATA;
use super::schema::sparse_tensor;
use super::tensor::{self, Header, read_dims};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::catalog::index::{Codec, Listing, Plan, Run, Scope};
use crate::catalog::{Found, Lister};
use crate::io::Extent;
use crate::proto::{Fields, Parts, Value};
use crate::tensor::{ByteOrder, DType, Dims, Packing, Sparse};

const TENSOR_PROTO: Codec =
    Codec::of(|coded| tensor::decode(&coded.message, coded.origin, coded.limits));

/// Lists the `TensorProto` that is the root file.
pub(super) fn bare_tensor(lister: &mut Lister<'_>) -> Result<()> {
    let message = lister.root_fields().into();
    // A tensor that does not scan is the whole file's damage, and may be no tensor at all.
    let (root, limits) = (lister.root, lister.limits);
    let scan = |message: &Parts<'_>| {
        Header::default().scan(message, limits).map_err(|e| e.in_field("TensorProto"))
    };
    match root.cut_values(&message) {
        Some((values, _)) if values.number == RAW_DATA => scan(&message)?,
        _ => root.with_whole(&message, limits, |whole, _| scan(whole))?,
    }
    dense(lister, &message, None, Scope::default())
}

/// Adds a `TensorProto` under `name`, or else under its own.
#[inline]
pub(super) fn dense<'a>(
    lister: &mut Lister<'a>,
    message: &Parts<'a>,
    name: Option<&[&[u8]]>,
    scope: Scope,
) -> Result<()> {
    let offset = lister.root.offset_of(message.first());
    scan(lister, message, |lister, header, found| {
        let plan = lister.plan(found, &TENSOR_PROTO, message)?;
        let own_name = [header.name];
        let listing = Listing::new(name.unwrap_or(&own_name), header.dtype(), &header.dims);
        lister.index.add(listing.declared_at(offset, scope), plan)
    })
}

/// Scans a `TensorProto`, and tells `add` what it is and how it is stored.
#[inline]
fn scan<'a, R>(
    lister: &mut Lister<'a>,
    message: &Parts<'a>,
    add: impl FnOnce(&mut Lister<'a>, &Header<'_>, Found) -> Result<R>,
) -> Result<R> {
    let (root, limits, mut stub) = (lister.root, lister.limits, Header::default());
    if let Some((values, extent)) = root.cut_values(message)
        && stub.scan(message, limits).is_ok()
        && let Some(packing) = stub.packing(values)
    {
        return add(lister, &stub, Found::Run(extent, packing));
    }
    root.with_whole(message, limits, |message, file_bytes| {
        let mut header = Header::default();
        let scanned = header.scan(message, limits);
        let found = match header.is_external {
            false => scanned.map(|()| match header.exact_raw_data(message) {
                Some(raw) => {
                    let order = tensor::raw_order(header.dtype());
                    Found::Run(file_bytes.extent_of(raw), Packing::Elements(order))
                }
                None => Found::Message,
            }),
            true => {
                // A file counts as one of the model's even if this tensor is damaged.
                let file = match external::location(message) {
                    Ok(location) => Ok(lister.file(location.into())?),
                    Err(error) => Err(error),
                };
                if let (Ok(file), Ok(Some(checksum))) = (&file, external::checksum(message)) {
                    lister.declare_checksum(*file, checksum)?;
                }
                scanned.and_then(|()| header.external(message)).and_then(|data| {
                    let extent = Extent { file: file?, offset: data.offset, len: data.len };
                    Ok(Found::Run(extent, Packing::Elements(tensor::raw_order(header.dtype()))))
                })
            }
        };
        let broken = |e: Error| file_bytes.locate(e.in_message(message.first(), "TensorProto"));
        add(lister, &header, found.map_err(broken).unwrap_or_else(Found::Broken))
    })
}

/// Adds a `SparseTensorProto` under `name`, or else under that of its values.
pub(super) fn sparse<'a>(
    lister: &mut Lister<'a>,
    message: &Parts<'a>,
    name: Option<&[&[u8]]>,
    scope: Scope,
) -> Result<()> {
    let mut parts = SparseParts::default();
    let scanned = parts.scan(message, lister.limits);
    let first = lister.index.next_part();
    let values = sparse_part(lister, &parts.values)?;
    let indices = match parts.indices.is_present() {
        true => sparse_part(lister, &parts.indices)?,
        false => no_indices(lister)?,
    };
    let shape = parts.dims.as_slice();
    let checked = scanned.and(values.sound).and(indices.sound).and_then(|()| {
        parts.dims.element_count()?;
        let indices = (indices.dtype, indices.dims.as_slice());
        Sparse::check_parts(values.dims.as_slice(), indices, shape.len())
    });
    let plan = match checked.map_err(|e| e.in_message(message.first(), "SparseTensorProto")) {
        Ok(()) => Plan::Sparse { parts: lister.index.parts_since(first) },
        Err(error) => lister.index.broken(lister.root.locate(error))?,
    };
    let own_name = [&values.name[..]];
    let listing = Listing::new(name.unwrap_or(&own_name), values.dtype, &parts.dims);
    lister.index.add(listing.declared_at(lister.root.offset_of(message.first()), scope), plan)
}

#[derive(Default)]
struct SparseParts<'a> {
    values: Parts<'a>,
    indices: Parts<'a>,
    dims: Dims,
}

impl<'a> SparseParts<'a> {
    fn scan(&mut self, message: &Parts<'a>, limits: &Limits) -> Result<()> {
        for mut fields in message.iter() {
            while let Some(field) = fields.next()? {
                match field {
                    (sparse_tensor::VALUES, Value::Bytes(part)) => {
                        self.values.push(fields.nested(part)?, limits)?;
                    }
                    (sparse_tensor::INDICES, Value::Bytes(part)) => {
                        self.indices.push(fields.nested(part)?, limits)?;
                    }
                    (sparse_tensor::DIMS, sizes) => read_dims(sizes, &mut self.dims, limits)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// The values or the indices of a sparse tensor.
struct SparsePart {
    name: Vec<u8>,
    dtype: DType,
    dims: Dims,
    sound: Result<()>,
}

fn sparse_part<'a>(lister: &mut Lister<'a>, message: &Parts<'a>) -> Result<SparsePart> {
    scan(lister, message, |lister, header, found| {
        let (dtype, dims) = (header.dtype(), header.dims.clone());
        let found = found.unless_broken().and_then(|found| header.check().map(|_| found));
        let sound = match found {
            Ok(found) => {
                let plan = lister.plan(found, &TENSOR_PROTO, message)?;
                Ok(lister.index.add_part(dtype, dims.as_slice(), &[], plan)?)
            }
            Err(error) => Err(error),
        };
        Ok(SparsePart { name: header.name.into(), dtype, dims, sound })
    })
}

/// onnx lets a tensor with no values leave out its indices.
fn no_indices(lister: &mut Lister<'_>) -> Result<SparsePart> {
    let nothing = Run::elements(Extent::NOTHING, ByteOrder::Little);
    lister.index.add_part(DType::I64, &[0], &[], Plan::Run(nothing))?;
    Ok(SparsePart { name: Vec::new(), dtype: DType::I64, dims: [0][..].into(), sound: Ok(()) })
}

/// Adds an attribute that holds bare values.
pub(super) fn bare_values<'a>(
    lister: &mut Lister<'a>,
    attribute: Fields<'a>,
    values: BareValues,
    name: &[&[u8]],
    scope: Scope,
) -> Result<()> {
    let (dims, found) = match values.scan(attribute) {
        Ok((dims, _)) => (dims, Found::Message),
        Err(error) => (Dims::default(), Found::Broken(error.in_field("AttributeProto"))),
    };
    let plan = lister.plan(found, &constant::CODEC, &attribute.into())?;
    let offset = lister.root.offset_of(attribute.rest());
    lister.index.add(Listing::new(name, values.dtype, &dims).declared_at(offset, scope), plan)
}
