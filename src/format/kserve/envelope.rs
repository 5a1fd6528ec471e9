//! Reads all of a request or a response but its values.

use alloc::{collections::BTreeMap, string::String};

use super::schema::{infer, parameter, requested_output, tensor};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::format::inference::{Direction, Envelope, Parameter, Parameters, Version, owned_text};
use crate::proto::map_entry::{KEY, VALUE};
use crate::proto::{Fields, Value};

/// Adds what some fields of the root message say.
pub(super) fn add(
    envelope: &mut Envelope,
    direction: Direction,
    mut root: Fields<'_>,
    budget: &mut Budget,
) -> Result<()> {
    const OF_TENSOR: [u32; 2] = [tensor::NAME, tensor::PARAMETERS];
    const OF_REQUESTED: [u32; 2] = [requested_output::NAME, requested_output::PARAMETERS];
    let Envelope { input_parameters, output_parameters, .. } = envelope;
    while let Some((number, value)) = root.next()? {
        let Value::Bytes(bytes) = value else { continue };
        match (number, direction) {
            (infer::MODEL_NAME, _) => envelope.model = owned_text(bytes, budget)?,
            (infer::MODEL_VERSION, _) => {
                envelope.version = Version::from_text(owned_text(bytes, budget)?);
            }
            (infer::ID, _) => envelope.id = owned_text(bytes, budget)?,
            (infer::PARAMETERS, _) => {
                add_parameter(&mut envelope.parameters, root.nested(bytes)?, budget)?;
            }
            (infer::TENSORS, Direction::Request) => {
                add_named(input_parameters, root.nested(bytes)?, OF_TENSOR, budget)?;
            }
            (infer::TENSORS, Direction::Response) => {
                add_named(output_parameters, root.nested(bytes)?, OF_TENSOR, budget)?;
            }
            (infer::REQUESTED_OUTPUTS, Direction::Request) => {
                let name = add_named(output_parameters, root.nested(bytes)?, OF_REQUESTED, budget)?;
                envelope.outputs.push(name);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Files a message's parameters under its name, which is returned.
fn add_named(
    all: &mut BTreeMap<String, Parameters>,
    mut message: Fields<'_>,
    [name_field, parameters_field]: [u32; 2],
    budget: &mut Budget,
) -> Result<String> {
    /// A map with one entry already has room for eleven.
    const SMALLEST_MAP: usize = 768;
    let name = owned_text(message.last_bytes(name_field)?.unwrap_or_default(), budget)?;
    let mut parameters = Parameters::new();
    while let Some(entry) = message.next_message(parameters_field)? {
        add_parameter(&mut parameters, entry, budget)?;
    }
    if !parameters.is_empty() {
        budget.spend(SMALLEST_MAP + name.len())?;
        all.insert(name.clone(), parameters);
    }
    Ok(name)
}

/// A parameter that has no value counts as absent.
fn add_parameter(all: &mut Parameters, mut entry: Fields<'_>, budget: &mut Budget) -> Result<()> {
    let (key, mut found) = (owned_text(entry.last_bytes(KEY)?.unwrap_or_default(), budget)?, None);
    while let Some(mut choices) = entry.next_message(VALUE)? {
        while let Some(choice) = choices.next()? {
            found = Some(match choice {
                (parameter::BOOL, Value::Varint(bits)) => Parameter::Bool(bits != 0),
                (parameter::INT64, Value::Varint(bits)) => Parameter::Signed(bits as i64),
                (parameter::UINT64, Value::Varint(bits)) => Parameter::Unsigned(bits),
                (parameter::DOUBLE, Value::Fixed64(&le)) => {
                    Parameter::Float(f64::from_le_bytes(le))
                }
                (parameter::STRING, Value::Bytes(text)) => {
                    Parameter::Text(owned_text(text, budget)?)
                }
                _ => continue,
            });
        }
    }
    match found {
        Some(value) => all.insert(key, value),
        None => all.remove(&key),
    };
    Ok(())
}
