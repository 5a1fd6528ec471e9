//! Lists `TensorProto`s: a bare one, and those of TF Serving's requests and responses.

use super::map::Map;
use super::serving::lookup::read_entry;
use super::tensor::{self, Header};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::index::{Codec, Listing, Scope};
use crate::catalog::{Found, Lister};
use crate::proto;
use crate::proto::{FileBytes, Parts};

pub(super) const TENSOR_PROTO: Codec = Codec {
    check: tensor::check_content,
    ..Codec::of(|coded| tensor::decode(&coded.message, coded.origin, coded.limits))
};

/// Scans a `TensorProto` that lies in `file_bytes`, and tells `add` what it is and how it is stored.
#[inline]
pub(super) fn scan(
    file_bytes: &FileBytes<'_>,
    message: &Parts<'_>,
    limits: &Limits,
    add: impl FnOnce(&Header<'_>, Found) -> Result<()>,
) -> Result<()> {
    let mut stub = Header::default();
    if let Some((values, extent)) = file_bytes.cut_values(message)
        && stub.scan(message, limits).is_ok()
        && let Some(packing) = stub.packing(values)
    {
        return add(&stub, Found::Run(extent, packing));
    }
    file_bytes.with_whole(message, limits, |message, file_bytes| {
        let mut header = Header::default();
        let found = match header.scan(message, limits) {
            Ok(()) => Found::Message,
            Err(e) => {
                Found::Broken(file_bytes.locate(e.in_message(message.first(), "TensorProto")))
            }
        };
        add(&header, found)
    })
}

/// Adds a `TensorProto` that lies in the root file. It is broken unless `so_far` is `Ok`.
pub(super) fn tensor<'a>(
    lister: &mut Lister<'a>,
    message: &Parts<'a>,
    name: &[&[u8]],
    scope: Scope,
    so_far: Result<()>,
) -> Result<()> {
    let root = lister.root;
    scan(&root, message, lister.limits, |header, found| {
        let plan =
            lister.plan(so_far.map_or_else(Found::Broken, |()| found), &TENSOR_PROTO, message)?;
        let listing = Listing::new(name, header.dtype(), &header.dims);
        lister.index.add(listing.declared_at(root.offset_of(message.first()), scope), plan)
    })
}

/// Lists the `TensorProto` that is the root file.
pub(super) fn bare_tensor(lister: &mut Lister<'_>) -> Result<()> {
    let (root, message) = (lister.root, lister.root_fields().into());
    scan(&root, &message, lister.limits, |header, found| {
        let plan = lister.plan(found.unless_broken()?, &TENSOR_PROTO, &message)?;
        let listing = Listing::new(&[], header.dtype(), &header.dims);
        lister.index.add(listing.declared_at(0, Scope::default()), plan)
    })
}

/// Lists the map of tensors that is this field of the root file.
pub(super) fn tensor_map(lister: &mut Lister<'_>, number: u32) -> Result<()> {
    let (mut root, mut map) = (lister.root_fields(), Map::default());
    while let Some(entry) = root.next_message(number)? {
        map.insert(entry, &mut lister.index.budget)?;
    }
    for (_, entry) in map.drain() {
        let (key, message) = read_entry(entry, lister.limits)?;
        tensor(lister, &message, &[key], Scope::default(), proto::text(key).map(drop))?;
    }
    Ok(())
}
