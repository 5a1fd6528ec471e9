//! Writes a `PredictRequest` or a `PredictResponse`.

use alloc::{collections::BTreeMap, vec::Vec};

use crate::base::error::{Result, error};
use crate::format::inference::{Direction, Envelope, Version};
use crate::format::message::{Message, output_methods};
use crate::format::tf::schema::map_entry::{KEY, VALUE};
use crate::format::tf::schema::predict::OUTPUT_FILTER;
use crate::format::tf::{Int64Value, ModelSpec, TensorWriter, VersionChoice};
use crate::proto::writer::{ALIGNMENT, Counter, Lend, Output};

/// Writes a TensorFlow Serving `PredictRequest`, each input straight from the caller's memory.
///
/// The bytes are the body of a gRPC call to `/tensorflow.serving.PredictionService/Predict`.
/// The module [`serving`](crate::serving) reads the answer, and has the other messages.
///
/// ```
/// use tensorwire::tf::{PredictRequestWriter, TensorWriter};
///
/// let request = PredictRequestWriter::new("ranker")
///     .version(3)
///     .signature("serving_default")
///     .input("ids", TensorWriter::new(&[7i64, 8, 9], &[1, 3])?)
///     .input("query", TensorWriter::from_strings(["shoes"], &[1])?)
///     .output("scores");
/// assert_eq!(request.to_vec().len(), request.encoded_len());
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PredictRequestWriter<'a> {
    envelope: Envelope,
    inputs: BTreeMap<&'a str, TensorWriter<'a>>,
    prefix: Option<usize>,
}

impl<'a> PredictRequestWriter<'a> {
    /// A request with no inputs yet, for the model that is served under this name.
    pub fn new(model: &str) -> Self {
        Self { envelope: Envelope::new(model), inputs: BTreeMap::new(), prefix: None }
    }

    /// Asks for a version by number, in place of any label.
    pub fn version(mut self, version: i64) -> Self {
        self.envelope.version = Some(Version::Number(version));
        self
    }

    /// Asks for a version by label, in place of any number.
    pub fn version_label(mut self, label: &str) -> Self {
        self.envelope.version = Some(Version::Label(label.into()));
        self
    }

    /// Asks for a signature other than the default one.
    pub fn signature(mut self, name: &str) -> Self {
        self.envelope.signature = name.into();
        self
    }

    /// Adds an input, in place of any with the same name.
    pub fn input(mut self, name: &'a str, tensor: TensorWriter<'a>) -> Self {
        self.inputs.insert(name, tensor);
        self
    }

    /// Adds a name to the output filter. With none, the server returns all outputs.
    pub fn output(mut self, name: &str) -> Self {
        self.envelope.outputs.push(name.into());
        self
    }

    /// As [`Writer::aligned_behind`](crate::serving::Writer::aligned_behind).
    pub fn aligned_behind(self, prefix: usize) -> Self {
        Self { prefix: Some(prefix % ALIGNMENT), ..self }
    }

    output_methods!();

    fn write(&self, out: &mut impl Lend<'a>) {
        let inputs = self.inputs.iter().map(|(&name, tensor)| (name, tensor));
        write(Direction::Request, &self.envelope, inputs, self.prefix, out);
    }
}

/// Refuses what [`write`] would have to leave out.
pub(crate) fn check(envelope: &Envelope) -> Result<()> {
    let Envelope { id, parameters, input_parameters, output_parameters, .. } = envelope;
    if !id.is_empty() {
        Err(error!(Mismatch, "TF Serving's calls have no id"))
    } else if !(parameters.is_empty()
        && input_parameters.is_empty()
        && output_parameters.is_empty())
    {
        Err(error!(Mismatch, "TF Serving's calls have no parameters"))
    } else {
        Ok(())
    }
}

/// `prefix` is as in [`Writer::aligned_behind`](crate::serving::Writer::aligned_behind).
pub(crate) fn write<'a: 't, 't>(
    direction: Direction,
    envelope: &Envelope,
    tensors: impl Iterator<Item = (&'a str, &'t TensorWriter<'a>)>,
    prefix: Option<usize>,
    out: &mut impl Lend<'a>,
) {
    let ([spec_field, map_field], mut spec) = (super::reader::fields(direction), Vec::new());
    write_model(spec_field, envelope, &mut spec);
    // Fields go out by number.
    let (before, after) =
        if spec_field < map_field { (&*spec, &[][..]) } else { (&[][..], &*spec) };
    out.put(before);
    let mut offset = prefix.unwrap_or(0) + before.len();
    for (name, tensor) in tensors {
        // The padding of an aligned tensor depends on its offset, so the lengths in front of
        // it are wide, and this guess of them takes as many bytes as the truth.
        let wide = prefix.is_some() || tensor.aligned;
        let head_len = |len| Counter::measure(|out| entry_head(map_field, name, len, wide, out));
        let start = wide.then(|| offset + head_len(0));
        let len = Counter::measure(|counter| tensor.write_at(start, counter));
        entry_head(map_field, name, len, wide, out);
        tensor.write_at(start, out);
        offset += head_len(len) + len;
    }
    out.put(after);
    envelope.outputs.iter().for_each(|name| out.bytes_field(OUTPUT_FILTER, name.as_bytes()));
}

/// Writes a `ModelSpec` as field `number`.
pub(super) fn write_model(number: u32, envelope: &Envelope, out: &mut impl Output) {
    let version_choice = envelope.version.as_ref().map(|version| match version {
        &Version::Number(value) => {
            VersionChoice::Version(Int64Value { value, ..Int64Value::default() })
        }
        Version::Label(label) => VersionChoice::VersionLabel(label.into()),
    });
    let (name, signature_name) = ((&envelope.model).into(), (&envelope.signature).into());
    let spec = ModelSpec { name, version_choice, signature_name, ..ModelSpec::default() };
    out.bytes_field(number, &spec.to_vec());
}

/// All of an entry of the map that comes before a tensor of `len` bytes.
fn entry_head(map_field: u32, name: &str, len: usize, wide: bool, out: &mut impl Output) {
    fn head(number: u32, len: usize, wide: bool, out: &mut impl Output) {
        out.delimited_tag(number);
        if wide { out.wide_length(len) } else { out.varint(len as u64) }
    }
    let heads = Counter::measure(|counter| {
        counter.bytes_field(KEY, name.as_bytes());
        head(VALUE, len, wide, counter);
    });
    head(map_field, heads + len, wide, out);
    out.bytes_field(KEY, name.as_bytes());
    head(VALUE, len, wide, out);
}
