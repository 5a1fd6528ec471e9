//! The messages of inference calls. `tensorwire.serving` carries them.

use std::collections::BTreeMap;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use tensorwire::serving::{self, Envelope, Parameter, Parameters, Protocol};
use tensorwire::{Limits, escape::Safe};

use crate::array::Given;
use crate::error::{self, Result, parse};
use crate::interrupt::hand_over;
use crate::messages::{self, GivenLimits, detach_if_large, read_only_array, serialized};
use crate::target;

/// Reads a `tensorwire.serving.Envelope`.
fn envelope_of(given: &Bound<'_, PyAny>) -> PyResult<Envelope> {
    let text = |name| field::<String>(given, name, "a str");
    let by_name = |name| {
        let all = field::<BTreeMap<String, _>>(given, name, "a dict of dicts, with str keys")?;
        all.into_iter().map(|(name, own)| Ok((name, parameters(own)?))).collect::<PyResult<_>>()
    };
    let mut envelope = Envelope::new(text("model")?);
    let version = field::<Option<Version>>(given, "version", "an int or a str")?;
    envelope.version = version.map(|version| match version {
        Version::Number(number) => serving::Version::Number(number),
        Version::Label(label) => serving::Version::Label(label),
    });
    envelope.outputs = field(given, "outputs", "names")?;
    (envelope.signature, envelope.id) = (text("signature")?, text("id")?);
    envelope.parameters = parameters(field(given, "parameters", "a dict with str keys")?)?;
    envelope.input_parameters = by_name("input_parameters")?;
    envelope.output_parameters = by_name("output_parameters")?;
    Ok(envelope)
}

fn field<'py, T: FromPyObjectOwned<'py>>(
    of: &Bound<'py, PyAny>,
    name: &str,
    what: &str,
) -> PyResult<T> {
    of.getattr(name)?.extract().map_err(|_| PyTypeError::new_err(format!("{name} must be {what}")))
}

#[derive(FromPyObject)]
enum Version {
    Number(i64),
    Label(String),
}

fn parameters(given: BTreeMap<String, Bound<'_, PyAny>>) -> PyResult<Parameters> {
    let convert = |(name, value): (String, Bound<'_, PyAny>)| {
        // An integer beyond 64 bits must not be rounded to a float.
        let is_integer = value.hasattr("__index__")?;
        let parameter = (value.extract().ok().map(Parameter::Bool))
            .or_else(|| value.extract().ok().map(Parameter::Signed))
            .or_else(|| value.extract().ok().map(Parameter::Unsigned))
            .or_else(|| value.extract().ok().filter(|_| !is_integer).map(Parameter::Float))
            .or_else(|| value.extract().ok().map(Parameter::Text));
        let kinds = "a bool, an int of 64 bits, a float or a str";
        let unfit = || PyTypeError::new_err(format!("the parameter {name:?} must be {kinds}"));
        parameter.ok_or_else(unfit).map(|parameter| (name.clone(), parameter))
    };
    given.into_iter().map(convert).collect()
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
        envelope: &Bound<'py, PyAny>,
        arrays: Vec<(String, Given)>,
        aligned_behind: Option<usize>,
    ) -> Result<Bound<'py, PyBytes>> {
        let envelope = envelope_of(envelope)?;
        // SAFETY: this function keeps the GIL, and runs no Python code from here on.
        #[expect(unsafe_code)]
        let tensors =
            arrays.iter().map(|(name, it)| Ok((&**name, unsafe { messages::tf_writer(it) }?)));
        let tensors = tensors.collect::<Result<Vec<_>>>()?;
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

    fn write_query(&self, call: &str, query: &Bound<'_, PyAny>) -> Result<Vec<u8>> {
        Ok(self.protocol.write_query(parse(call)?, &envelope_of(query)?)?)
    }

    fn read_metadata(&self, query: &Bound<'_, PyAny>, reply: &[u8]) -> Result<Py<PyAny>> {
        hand_over(&self.protocol.read_metadata(&envelope_of(query)?, reply, &self.limits)?)
    }

    fn read_health(&self, call: &str, reply: &[u8]) -> Result<bool> {
        Ok(self.protocol.read_health(parse(call)?, reply)?)
    }
}
