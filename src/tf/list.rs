//! Lists `TensorProto`s: a bare one, and those of TF Serving's requests and responses.

use super::map::Map;
use super::predict::{INPUTS, OUTPUTS, read_entry};
use super::tensor::Header;
use crate::error::Result;
use crate::index::{Builder, Form, Listing, Span};
use crate::wire::{self, Fields, Parts};

/// Adds a `TensorProto` that lies in the root file. It is broken unless `so_far` is `Ok`.
pub(super) fn tensor<'a>(
    index: &mut Builder<'a>,
    message: &Parts<'a>,
    name: &[&[u8]],
    scope: Span,
    so_far: Result<()>,
) -> Result<()> {
    let mut header = Header::default();
    let scanned = header.scan(message, index.limits).map_err(|e| e.in_field("TensorProto"));
    let listing = Listing::new(name, header.dtype(), &header.dims).in_scope(scope);
    index.add_message(listing, Form::TfTensor, message, so_far.and(scanned))
}

/// Lists the `TensorProto` that is the root file.
pub(crate) fn bare_tensor(index: &mut Builder<'_>) -> Result<()> {
    let (message, mut header) = (Fields::new(index.root, index.limits).into(), Header::default());
    header.scan(&message, index.limits).map_err(|e| e.in_field("TensorProto"))?;
    index.add_message(
        Listing::new(&[], header.dtype(), &header.dims),
        Form::TfTensor,
        &message,
        Ok(()),
    )
}

/// Lists the inputs of the `PredictRequest` that is the root file.
pub(crate) fn predict_request(index: &mut Builder<'_>) -> Result<()> {
    tensor_map(index, INPUTS).map_err(|e| e.in_field("PredictRequest"))
}

/// Lists the outputs of the `PredictResponse` that is the root file.
pub(crate) fn predict_response(index: &mut Builder<'_>) -> Result<()> {
    tensor_map(index, OUTPUTS).map_err(|e| e.in_field("PredictResponse"))
}

fn tensor_map(index: &mut Builder<'_>, number: u32) -> Result<()> {
    let (mut root, mut map) = (Fields::new(index.root, index.limits), Map::default());
    while let Some(entry) = root.next_message(number)? {
        map.insert(entry, &mut index.budget)?;
    }
    for (_, entry) in map.drain() {
        let (key, message) = read_entry(entry, index.limits)?;
        tensor(index, &message, &[key], Span::default(), wire::text(key).map(drop))?;
    }
    Ok(())
}
