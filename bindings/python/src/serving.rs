//! The messages of inference calls. `tensorwire.serving` carries them.

use std::collections::BTreeMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use tensorwire::serving::{self, Envelope, Parameters, Protocol};
use tensorwire::{Limits, escape::Safe};

use crate::array::Given;
use crate::error::{self, Result, parse};
use crate::interrupt::hand_over;
use crate::messages::{self, GivenLimits, detach_if_large, read_only_array, serialized};
use crate::target;

/// A `tensorwire.serving.Envelope`.
#[derive(FromPyObject)]
pub struct GivenEnvelope {
    model: String,
    version: Option<Version>,
    outputs: Vec<String>,
    signature: String,
    id: String,
    parameters: GivenParameters,
    input_parameters: BTreeMap<String, GivenParameters>,
    output_parameters: BTreeMap<String, GivenParameters>,
}

#[derive(FromPyObject)]
enum Version {
    Number(i64),
    Label(String),
}

type GivenParameters = BTreeMap<String, Parameter>;

/// The first form that holds a value is taken.
#[derive(FromPyObject)]
enum Parameter {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(#[pyo3(from_py_with = float_of)] f64),
    Text(String),
}

/// An integer beyond 64 bits must not be rounded to a float.
fn float_of(value: &Bound<'_, PyAny>) -> PyResult<f64> {
    match value.hasattr("__index__")? {
        true => Err(PyValueError::new_err("an integer has at most 64 bits")),
        false => value.extract(),
    }
}

impl From<GivenEnvelope> for Envelope {
    fn from(given: GivenEnvelope) -> Self {
        let by_name =
            |all: BTreeMap<_, _>| all.into_iter().map(|(it, own)| (it, parameters(own))).collect();
        let mut envelope = Self::new(given.model);
        envelope.version = given.version.map(|version| match version {
            Version::Number(number) => serving::Version::Number(number),
            Version::Label(label) => serving::Version::Label(label),
        });
        (envelope.outputs, envelope.signature, envelope.id) =
            (given.outputs, given.signature, given.id);
        envelope.parameters = parameters(given.parameters);
        envelope.input_parameters = by_name(given.input_parameters);
        envelope.output_parameters = by_name(given.output_parameters);
        envelope
    }
}

fn parameters(given: GivenParameters) -> Parameters {
    let convert = |value| match value {
        Parameter::Bool(value) => serving::Parameter::Bool(value),
        Parameter::Signed(value) => serving::Parameter::Signed(value),
        Parameter::Unsigned(value) => serving::Parameter::Unsigned(value),
        Parameter::Float(value) => serving::Parameter::Float(value),
        Parameter::Text(value) => serving::Parameter::Text(value),
    };
    given.into_iter().map(|(name, value)| (name, convert(value))).collect()
}

/// One of the protocols, with the limits for what is read in it.
#[pyclass(frozen, module = "tensorwire._native")]
pub struct Codec {
    protocol: Protocol,
    limits: Limits,
}

#[pymethods]
impl Codec {
    #[new]
    fn new(protocol: &str, limits: GivenLimits) -> PyResult<Self> {
        Ok(Self { protocol: parse(protocol)?, limits: target::limits(limits)? })
    }

    fn path(&self, call: &str) -> PyResult<Option<&'static str>> {
        Ok(self.protocol.path(parse(call)?))
    }

    fn write<'py>(
        &self,
        py: Python<'py>,
        is_request: bool,
        envelope: GivenEnvelope,
        arrays: Vec<(String, Given)>,
        aligned_behind: Option<usize>,
    ) -> Result<Bound<'py, PyBytes>> {
        // SAFETY: this function keeps the GIL, and runs no Python code from here on.
        #[expect(unsafe_code)]
        let tensors =
            arrays.iter().map(|(name, it)| Ok((&**name, unsafe { messages::tf_writer(it) }?)));
        let (envelope, tensors) = (envelope.into(), tensors.collect::<Result<Vec<_>>>()?);
        let writer = match is_request {
            true => self.protocol.write_request(&envelope, tensors)?,
            false => self.protocol.write_response(&envelope, tensors)?,
        };
        let writer = aligned_behind.into_iter().fold(writer, serving::Writer::aligned_behind);
        Ok(PyBytes::new_with(py, writer.encoded_len(), |out| Ok(writer.write_to(out)?))?)
    }

    /// Fails unless every tensor of the message is sound.
    fn check(&self, is_request: bool, message: &Bound<'_, PyAny>) -> Result<()> {
        let frozen = serialized(message)?;
        let (bytes, Self { protocol, limits }) = ((*frozen).as_ref(), self);
        let read = if is_request { Protocol::read_request } else { Protocol::read_response };
        Ok(detach_if_large(message.py(), bytes.len() as u64, || {
            read(*protocol, bytes, limits).map(drop)
        })?)
    }

    /// Fills `outputs` from a reply that must have the `wanted` ones, and gives its envelope.
    fn read_reply(
        &self,
        reply: &Bound<'_, PyAny>,
        wanted: Vec<String>,
        outputs: &Bound<'_, PyDict>,
    ) -> Result<Py<PyAny>> {
        let (py, frozen) = (reply.py(), serialized(reply)?);
        let bytes = (*frozen).as_ref();
        let received = detach_if_large(py, bytes.len() as u64, || {
            self.protocol.read_response(bytes, &self.limits)
        })?;
        let mut request = Envelope::default();
        request.outputs = wanted;
        if let Some(name) = request.missing_output(received.tensors.iter().map(|it| it.0)) {
            let message = format!("the reply lacks the output \"{}\"", Safe(name));
            return Err(error::of_class(py, "MalformedError", message)?.into());
        }
        for (name, tensor) in &received.tensors {
            outputs.set_item(name, read_only_array(py, tensor, &frozen, &self.limits)?)?;
        }
        hand_over(&received.envelope)
    }

    fn write_query(&self, call: &str, query: GivenEnvelope) -> PyResult<Vec<u8>> {
        Ok(self.protocol.write_query(parse(call)?, &query.into()))
    }

    fn read_metadata(&self, query: GivenEnvelope, reply: &[u8]) -> Result<Py<PyAny>> {
        hand_over(&self.protocol.read_metadata(&query.into(), reply, &self.limits)?)
    }

    fn read_health(&self, call: &str, reply: &[u8]) -> Result<bool> {
        Ok(self.protocol.read_health(parse(call)?, reply)?)
    }
}
