//! The messages of the calls that carry no tensors.

use alloc::{string::ToString, vec::Vec};

use super::schema::{self, infer, model_metadata, server_metadata};
use super::tensor::Header;
use super::writer;
use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::inference::{Envelope, Metadata, TensorSpec, Version, owned_text};
use crate::proto::writer::Output;
use crate::proto::{Fields, Value};

/// A `ModelMetadataRequest` or a `ModelReadyRequest`.
pub(crate) fn write_query(envelope: &Envelope) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    writer::write_model(envelope, &mut out);
    writer::check_model(envelope).map(|()| out)
}

pub(crate) fn read_query(root: Fields<'_>, budget: &mut Budget) -> Result<Envelope> {
    let mut text = |number| owned_text(root.last_bytes(number)?.unwrap_or_default(), budget);
    let (model, version) = (text(infer::MODEL_NAME)?, text(infer::MODEL_VERSION)?);
    Ok(Envelope { model, version: Version::from_text(version), ..Envelope::default() })
}

pub(crate) fn write_metadata(metadata: &Metadata) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    out.text_field(model_metadata::NAME, &metadata.model);
    for version in &metadata.versions {
        out.bytes_field(model_metadata::VERSIONS, version.to_string().as_bytes());
    }
    out.text_field(model_metadata::PLATFORM, &metadata.platform);
    let inputs = metadata.inputs.iter().map(|spec| (model_metadata::INPUTS, spec));
    for (number, spec) in
        inputs.chain(metadata.outputs.iter().map(|it| (model_metadata::OUTPUTS, it)))
    {
        let sizes = spec.sizes().ok_or_else(|| error!(Unsupported, "KServe has no open ranks"));
        let described = schema::datatype(spec.dtype).and_then(|datatype| Ok((datatype, sizes?)));
        let (datatype, sizes) = described.map_err(|error| error.in_tensor(&spec.name))?;
        let sizes = sizes.map(|size| size as u64);
        out.message(number, |out| writer::write_spec(&spec.name, datatype, sizes, out));
    }
    Ok(out)
}

pub(crate) fn read_metadata(
    mut root: Fields<'_>,
    limits: &Limits,
    budget: &mut Budget,
) -> Result<Metadata> {
    let mut metadata = Metadata::default();
    while let Some((number, value)) = root.next()? {
        let Value::Bytes(bytes) = value else { continue };
        match number {
            model_metadata::NAME => metadata.model = owned_text(bytes, budget)?,
            model_metadata::PLATFORM => metadata.platform = owned_text(bytes, budget)?,
            model_metadata::VERSIONS => {
                metadata.versions.extend(Version::from_text(owned_text(bytes, budget)?));
            }
            model_metadata::INPUTS => {
                metadata.inputs.push(read_spec(root.nested(bytes)?, limits, budget)?)
            }
            model_metadata::OUTPUTS => {
                metadata.outputs.push(read_spec(root.nested(bytes)?, limits, budget)?)
            }
            _ => {}
        }
    }
    Ok(metadata)
}

fn read_spec(message: Fields<'_>, limits: &Limits, budget: &mut Budget) -> Result<TensorSpec> {
    let header = Header::scan(message, limits)?;
    let sizes = bytemuck::cast_slice(header.dims.as_slice());
    Ok(TensorSpec::new(owned_text(header.name, budget)?, header.dtype(), sizes))
}

pub(crate) fn write_server_metadata() -> Vec<u8> {
    let mut out = Vec::new();
    out.text_field(server_metadata::NAME, env!("CARGO_PKG_NAME"));
    out.text_field(server_metadata::VERSION, env!("CARGO_PKG_VERSION"));
    out
}
