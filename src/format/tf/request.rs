use alloc::{collections::BTreeMap, vec::Vec};

use super::schema::map_entry::{KEY, VALUE};
use super::schema::predict::{INPUTS, OUTPUT_FILTER, REQUEST_SPEC};
use super::{Int64Value, ModelSpec, TensorWriter, VersionChoice};
use crate::format::message::{Message, output_methods};
use crate::proto::writer::{Counter, Output};

/// Writes a TensorFlow Serving `PredictRequest`, each input straight from the caller's memory.
///
/// The bytes are the body of a gRPC call to `/tensorflow.serving.PredictionService/Predict`.
/// Read the answer as a [`Model`](crate::Model) in the format `tf-predict-response`.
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
    model_spec: ModelSpec<'a>,
    inputs: BTreeMap<&'a str, TensorWriter<'a>>,
    outputs: Vec<&'a str>,
}

impl<'a> PredictRequestWriter<'a> {
    /// A request with no inputs yet, for the model that is served under this name.
    pub fn new(model: &'a str) -> Self {
        let model_spec = ModelSpec { name: model.into(), ..ModelSpec::default() };
        Self { model_spec, inputs: BTreeMap::new(), outputs: Vec::new() }
    }

    /// Asks for a version by number, in place of any label.
    pub fn version(mut self, version: i64) -> Self {
        let version = Int64Value { value: version, ..Int64Value::default() };
        self.model_spec.version_choice = Some(VersionChoice::Version(version));
        self
    }

    /// Asks for a version by label, in place of any number.
    pub fn version_label(mut self, label: &'a str) -> Self {
        self.model_spec.version_choice = Some(VersionChoice::VersionLabel(label.into()));
        self
    }

    /// Asks for a signature other than the default one.
    pub fn signature(mut self, name: &'a str) -> Self {
        self.model_spec.signature_name = name.into();
        self
    }

    /// Adds an input, in place of any with the same name.
    pub fn input(mut self, name: &'a str, tensor: TensorWriter<'a>) -> Self {
        self.inputs.insert(name, tensor);
        self
    }

    /// Adds a name to the output filter. With none, the server returns all outputs.
    pub fn output(mut self, name: &'a str) -> Self {
        self.outputs.push(name);
        self
    }

    output_methods!();

    fn write(&self, out: &mut impl Output) {
        let model_spec = self.model_spec.to_vec();
        out.bytes_field(REQUEST_SPEC, &model_spec);
        let mut offset = Counter::measure(|counter| counter.bytes_field(REQUEST_SPEC, &model_spec));
        for (name, tensor) in &self.inputs {
            // The padding of an aligned tensor depends on its offset, so the lengths in front of
            // it are wide, and this guess of them takes as many bytes as the truth.
            let wide = tensor.is_aligned();
            let start = offset + Counter::measure(|counter| entry_head(name, 0, wide, counter));
            let len = Counter::measure(|counter| tensor.write_at(start, counter));
            entry_head(name, len, wide, out);
            tensor.write_at(start, out);
            offset += Counter::measure(|counter| entry_head(name, len, wide, counter)) + len;
        }
        self.outputs.iter().for_each(|name| out.bytes_field(OUTPUT_FILTER, name.as_bytes()));
    }
}

/// All of an entry of `inputs` that comes before a tensor of `len` bytes.
fn entry_head(name: &str, len: usize, wide: bool, out: &mut impl Output) {
    fn head(number: u32, len: usize, wide: bool, out: &mut impl Output) {
        out.delimited_tag(number);
        if wide { out.wide_length(len) } else { out.varint(len as u64) }
    }
    let heads = Counter::measure(|counter| {
        counter.bytes_field(KEY, name.as_bytes());
        head(VALUE, len, wide, counter);
    });
    head(INPUTS, heads + len, wide, out);
    out.bytes_field(KEY, name.as_bytes());
    head(VALUE, len, wide, out);
}
