//! Reads a request or a response that is in memory.

use alloc::{string::String, vec::Vec};

use super::envelope;
use super::schema::{self, infer};
use super::tensor::{self, Header, RawContents};
use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::inference::{Direction, Envelope, Received, typed};
use crate::proto::{self, Fields, Value};
use crate::tensor::{Origin, Tensor};

pub(crate) fn read<'a>(
    direction: Direction,
    bytes: &'a [u8],
    limits: &Limits,
    budget: &mut Budget,
) -> Result<Received<'a>> {
    let (mut root, mut envelope) = (Fields::new(bytes, limits), Envelope::default());
    envelope::add(&mut envelope, direction, root, budget)?;
    // Its client would look there for the output, and find stale values.
    if let Some((name, _)) =
        envelope.output_parameters.iter().find(|it| it.1.contains_key(schema::SHARED_MEMORY))
    {
        return Err(error!(Unsupported, "the output is in shared memory, not in the message")
            .in_tensor(name));
    }

    let (raw_field, mut headers, mut raws) = (schema::message(direction).1, Vec::new(), Vec::new());
    while let Some(field) = root.next()? {
        match field {
            (infer::TENSORS, Value::Bytes(message)) => {
                let header =
                    Header::scan(root.nested(message)?, limits).map_err(|e| e.at(message))?;
                typed::charge(header.dims.as_slice(), &header.contents, budget)?;
                budget.push(&mut headers, (message, header))?;
            }
            (number, Value::Bytes(raw)) if number == raw_field => budget.push(&mut raws, raw)?,
            _ => {}
        }
    }
    let shared = headers.iter().filter(|(_, header)| header.is_in_shared_memory).count();
    let mut raws = RawContents::new(raws.into_iter(), headers.len(), shared)?;

    let mut tensors = Vec::new();
    for (message, header) in headers {
        let origin = Origin { name: header.name, ..Origin::bare(bytes) };
        let tensor = assemble(&header, raws.take(&header), origin, limits)
            .map_err(|e| e.at(message).in_tensor(&String::from_utf8_lossy(header.name)))?;
        budget.push(&mut tensors, (proto::text(header.name)?, tensor))?;
    }
    Ok(Received { envelope, tensors })
}

fn assemble<'a>(
    header: &Header<'a>,
    raw: Option<&'a [u8]>,
    origin: Origin<'a>,
    limits: &Limits,
) -> Result<Tensor<'a>> {
    let (dtype, shape) = (header.dtype(), header.check(raw.map(|raw| raw.len() as u64))?);
    let data = match raw {
        Some(raw) => tensor::raw(raw, dtype),
        None => tensor::typed(&header.contents, dtype, &shape)?,
    };
    let tensor = Tensor::new(dtype, shape, data, origin, limits);
    tensor.check_structure().map(|()| tensor)
}
