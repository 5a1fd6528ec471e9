//! Writes a request or a response, with raw contents, as Triton and its clients do.

use alloc::{collections::BTreeSet, string::String, string::ToString};

use super::schema::{self, infer, parameter, requested_output, tensor};
use crate::base::error::{Result, error};
use crate::format::inference::{Direction, Envelope, Parameter, Parameters};
use crate::format::tf::TensorWriter;
use crate::proto::FIXED64;
use crate::proto::map_entry::{KEY, VALUE};
use crate::proto::writer::{Counter, Lend, Output};

type Tensors<'t, 'a> = &'t [(&'a str, TensorWriter<'a>)];

/// Refuses what [`write`] would have to leave out.
pub(crate) fn check(
    direction: Direction,
    envelope: &Envelope,
    tensors: Tensors<'_, '_>,
) -> Result<()> {
    for (name, tensor) in tensors {
        schema::datatype(tensor.payload.dtype).map_err(|error| error.in_tensor(name))?;
    }
    let sent = BTreeSet::from_iter(tensors.iter().map(|it| it.0));
    let (inputs, outputs) = match direction {
        Direction::Request => (sent, envelope.outputs.iter().map(String::as_str).collect()),
        Direction::Response => (BTreeSet::new(), sent),
    };
    if let Some(name) = envelope.input_parameters.keys().find(|it| !inputs.contains(it.as_str())) {
        return Err(
            error!(Mismatch, "it has parameters, but is not among the inputs").in_tensor(name)
        );
    }
    if let Some(name) = envelope.output_parameters.keys().find(|it| !outputs.contains(it.as_str()))
    {
        return Err(error!(Mismatch, "it has parameters, so list it in `outputs`").in_tensor(name));
    }
    check_model(envelope)
}

pub(super) fn check_model(envelope: &Envelope) -> Result<()> {
    match &*envelope.signature {
        "" => Ok(()),
        _ => Err(error!(Mismatch, "KServe has no signatures")),
    }
}

/// `prefix` is as in [`Writer::aligned_behind`](crate::serving::Writer::aligned_behind).
pub(crate) fn write<'a>(
    direction: Direction,
    envelope: &Envelope,
    tensors: Tensors<'_, 'a>,
    prefix: Option<usize>,
    out: &mut impl Lend<'a>,
) {
    let mut head = alloc::vec::Vec::new();
    write_head(direction, envelope, tensors, &mut head);
    out.put(&head);
    let (number, mut offset) = (schema::message(direction).1, prefix.unwrap_or(0) + head.len());
    for (_, tensor) in tensors {
        if prefix.is_some() || tensor.aligned {
            tensor.payload.pad(number, offset, out);
            offset += Counter::measure(|counter| tensor.payload.pad(number, offset, counter));
        }
        tensor.payload.write_raw(number, out);
        offset += Counter::measure(|counter| tensor.payload.write_raw(number, counter));
    }
}

/// All that comes before the raw contents.
fn write_head(
    direction: Direction,
    envelope: &Envelope,
    tensors: Tensors<'_, '_>,
    out: &mut impl Output,
) {
    write_model(envelope, out);
    out.text_field(infer::ID, &envelope.id);
    write_parameters(infer::PARAMETERS, Some(&envelope.parameters), out);
    let of_tensors = match direction {
        Direction::Request => &envelope.input_parameters,
        Direction::Response => &envelope.output_parameters,
    };
    for (name, tensor) in tensors {
        out.message(infer::TENSORS, |out| {
            let datatype = schema::datatype(tensor.payload.dtype).unwrap_or_default();
            write_spec(name, datatype, tensor.shape.as_slice().iter().copied(), out);
            write_parameters(tensor::PARAMETERS, of_tensors.get(*name), out);
        });
    }
    for name in &envelope.outputs {
        out.message(infer::REQUESTED_OUTPUTS, |out| {
            out.text_field(requested_output::NAME, name);
            let parameters = envelope.output_parameters.get(name);
            write_parameters(requested_output::PARAMETERS, parameters, out);
        });
    }
}

pub(super) fn write_model(envelope: &Envelope, out: &mut impl Output) {
    out.text_field(infer::MODEL_NAME, &envelope.model);
    let version = envelope.version.as_ref().map(ToString::to_string);
    out.text_field(infer::MODEL_VERSION, &version.unwrap_or_default());
}

pub(super) fn write_spec(
    name: &str,
    datatype: &str,
    sizes: impl Iterator<Item = u64>,
    out: &mut impl Output,
) {
    out.text_field(tensor::NAME, name);
    out.text_field(tensor::DATATYPE, datatype);
    let mut sizes = sizes.peekable();
    if sizes.peek().is_some() {
        out.message(tensor::SHAPE, |out| sizes.for_each(|size| out.varint(size)));
    }
}

fn write_parameters(number: u32, parameters: Option<&Parameters>, out: &mut impl Output) {
    for (key, value) in parameters.into_iter().flatten() {
        out.message(number, |entry| {
            entry.bytes_field(KEY, key.as_bytes());
            entry.message(VALUE, |out| match value {
                &Parameter::Bool(value) => out.varint_field(parameter::BOOL, value.into()),
                &Parameter::Signed(value) => out.varint_field(parameter::INT64, value as u64),
                &Parameter::Unsigned(value) => out.varint_field(parameter::UINT64, value),
                Parameter::Text(value) => out.bytes_field(parameter::STRING, value.as_bytes()),
                Parameter::Float(value) => {
                    out.varint((parameter::DOUBLE << 3 | FIXED64).into());
                    out.put(&value.to_le_bytes());
                }
            });
        });
    }
}
