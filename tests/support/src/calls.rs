//! Requests and responses of both protocols as prost decodes them, and the plainest reading of those.

#![expect(missing_docs, reason = "the fields are those of the .proto files")]

use std::collections::{BTreeMap, BTreeSet};

use prost::{Message, Oneof};
use tensorwire::serving::{Envelope, Parameter, Parameters, Protocol, Received, Version};
use tensorwire::{DType, ErrorKind, Limits};

use crate::agree::{self, canonical_bytes, canonical_strings};
use crate::oracle::{self, TfTensor};

#[derive(Clone, PartialEq, Message)]
pub struct InferRequest {
    #[prost(string, tag = "1")]
    pub model_name: String,
    #[prost(string, tag = "2")]
    pub model_version: String,
    #[prost(string, tag = "3")]
    pub id: String,
    #[prost(btree_map = "string, message", tag = "4")]
    pub parameters: BTreeMap<String, InferParameter>,
    #[prost(message, repeated, tag = "5")]
    pub inputs: Vec<InferTensor>,
    #[prost(message, repeated, tag = "6")]
    pub outputs: Vec<RequestedOutput>,
    #[prost(bytes, repeated, tag = "7")]
    pub raw_input_contents: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct InferResponse {
    #[prost(string, tag = "1")]
    pub model_name: String,
    #[prost(string, tag = "2")]
    pub model_version: String,
    #[prost(string, tag = "3")]
    pub id: String,
    #[prost(btree_map = "string, message", tag = "4")]
    pub parameters: BTreeMap<String, InferParameter>,
    #[prost(message, repeated, tag = "5")]
    pub outputs: Vec<InferTensor>,
    #[prost(bytes, repeated, tag = "6")]
    pub raw_output_contents: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct InferTensor {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub datatype: String,
    #[prost(int64, repeated, tag = "3")]
    pub shape: Vec<i64>,
    #[prost(btree_map = "string, message", tag = "4")]
    pub parameters: BTreeMap<String, InferParameter>,
    #[prost(message, optional, tag = "5")]
    pub contents: Option<Contents>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RequestedOutput {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(btree_map = "string, message", tag = "2")]
    pub parameters: BTreeMap<String, InferParameter>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Contents {
    #[prost(bool, repeated, tag = "1")]
    pub bools: Vec<bool>,
    #[prost(int32, repeated, tag = "2")]
    pub ints: Vec<i32>,
    #[prost(int64, repeated, tag = "3")]
    pub int64s: Vec<i64>,
    #[prost(uint32, repeated, tag = "4")]
    pub uints: Vec<u32>,
    #[prost(uint64, repeated, tag = "5")]
    pub uint64s: Vec<u64>,
    // Floats are held as their bits, which keeps the payload of a NaN.
    #[prost(fixed32, repeated, tag = "6")]
    pub fp32s: Vec<u32>,
    #[prost(fixed64, repeated, tag = "7")]
    pub fp64s: Vec<u64>,
    #[prost(bytes, repeated, tag = "8")]
    pub strings: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct InferParameter {
    #[prost(oneof = "Choice", tags = "1, 2, 3, 4, 5")]
    pub choice: Option<Choice>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Choice {
    #[prost(bool, tag = "1")]
    Bool(bool),
    #[prost(int64, tag = "2")]
    Int64(i64),
    #[prost(string, tag = "3")]
    String(String),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(uint64, tag = "5")]
    Uint64(u64),
}

#[derive(Clone, PartialEq, Message)]
pub struct PredictRequest {
    #[prost(message, optional, tag = "1")]
    pub model_spec: Option<ModelSpec>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub inputs: BTreeMap<String, TfTensor>,
    #[prost(string, repeated, tag = "3")]
    pub output_filter: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PredictResponse {
    #[prost(btree_map = "string, message", tag = "1")]
    pub outputs: BTreeMap<String, TfTensor>,
    #[prost(message, optional, tag = "2")]
    pub model_spec: Option<ModelSpec>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ModelSpec {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(oneof = "VersionChoice", tags = "2, 4")]
    pub version_choice: Option<VersionChoice>,
    #[prost(string, tag = "3")]
    pub signature_name: String,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum VersionChoice {
    #[prost(message, tag = "2")]
    Version(i64),
    #[prost(string, tag = "4")]
    Label(String),
}

const SHARED: &str = "shared_memory_region";

/// Each datatype, with its field of typed contents and the bytes of an element.
#[rustfmt::skip]
pub const DATATYPES: [(&str, DType, usize, usize); 14] = {
    use DType::*;
    [
        ("BOOL", Bool, 1, 1), ("UINT8", U8, 4, 1), ("UINT16", U16, 4, 2), ("UINT32", U32, 4, 4),
        ("UINT64", U64, 5, 8), ("INT8", I8, 2, 1), ("INT16", I16, 2, 2), ("INT32", I32, 2, 4),
        ("INT64", I64, 3, 8), ("FP16", F16, 0, 2), ("BF16", BF16, 0, 2), ("FP32", F32, 6, 4),
        ("FP64", F64, 7, 8), ("BYTES", String, 8, 0),
    ]
};

/// Reads `bytes` as each of the four messages, and panics where the library and prost disagree.
/// Returns how many of the four both could read.
pub fn check(bytes: &[u8]) -> usize {
    let limits = Limits::new();
    let read = |protocol: Protocol, is_request| {
        let read = if is_request { Protocol::read_request } else { Protocol::read_response };
        read(protocol, bytes, &limits).inspect_err(agree::error).ok()
    };
    let mut compared = 0;
    if let (Ok(it), Some(ours)) = (PredictRequest::decode(bytes), read(Protocol::Tf, true)) {
        compared += check_tf(&ours, it.model_spec, &it.inputs, it.output_filter);
    }
    if let (Ok(it), Some(ours)) = (PredictResponse::decode(bytes), read(Protocol::Tf, false)) {
        compared += check_tf(&ours, it.model_spec, &it.outputs, Vec::new());
    }
    // prost takes lengths and tags that are longer than protobuf's own parser allows. So whether a
    // valid message is refused is judged on prost's own encoding of it.
    let is_read = |read: tensorwire::Result<Received<'_>>| {
        read.err().is_none_or(|error| matches!(error.kind(), ErrorKind::Limit(_)))
    };
    if let (ours, Ok(it)) = (read(Protocol::Kserve, true), InferRequest::decode(bytes)) {
        let is_shared = it.outputs.iter().any(|it| parameters(&it.parameters).contains_key(SHARED));
        let tensors = tensors(&it.inputs, &it.raw_input_contents);
        let again = it.encode_to_vec();
        assert!(
            is_shared
                || tensors.is_none()
                || is_read(Protocol::Kserve.read_request(&again, &limits))
        );
        let mut envelope = envelope(it.model_name, &it.model_version, it.id, &it.parameters);
        envelope.outputs = it.outputs.iter().map(|it| it.name.clone()).collect();
        envelope.input_parameters = by_name(it.inputs.iter().map(|it| (&it.name, &it.parameters)));
        envelope.output_parameters =
            by_name(it.outputs.iter().map(|it| (&it.name, &it.parameters)));
        compared += ours.map_or(0, |ours| check_kserve(&ours, &envelope, tensors));
    }
    if let (ours, Ok(it)) = (read(Protocol::Kserve, false), InferResponse::decode(bytes)) {
        let tensors = tensors(&it.outputs, &it.raw_output_contents);
        let again = it.encode_to_vec();
        assert!(tensors.is_none() || is_read(Protocol::Kserve.read_response(&again, &limits)));
        let mut envelope = envelope(it.model_name, &it.model_version, it.id, &it.parameters);
        envelope.output_parameters =
            by_name(it.outputs.iter().map(|it| (&it.name, &it.parameters)));
        compared += ours.map_or(0, |ours| check_kserve(&ours, &envelope, tensors));
    }
    compared
}

fn check_tf(
    ours: &Received<'_>,
    spec: Option<ModelSpec>,
    tensors: &BTreeMap<String, TfTensor>,
    outputs: Vec<String>,
) -> usize {
    let spec = spec.unwrap_or_default();
    let mut envelope = Envelope::new(spec.name);
    (envelope.signature, envelope.outputs) = (spec.signature_name, outputs);
    envelope.version = spec.version_choice.map(|choice| match choice {
        VersionChoice::Version(number) => Version::Number(number),
        VersionChoice::Label(label) => Version::Label(label),
    });
    assert_eq!(ours.envelope, envelope);
    assert!(ours.tensors.iter().map(|it| it.0).eq(tensors.keys()));
    for ((_, ours), theirs) in ours.tensors.iter().zip(tensors.values()) {
        oracle::check_tf(&theirs.encode_to_vec(), ours);
    }
    1
}

/// A name, a dtype, a shape and canonical bytes.
type Plain = (String, DType, Vec<u64>, Vec<u8>);

fn check_kserve(ours: &Received<'_>, envelope: &Envelope, tensors: Option<Vec<Plain>>) -> usize {
    // As text, a NaN equals itself.
    assert_eq!(format!("{:?}", ours.envelope), format!("{envelope:?}"));
    let tensors = tensors.expect("an invalid message was read");
    assert_eq!(ours.tensors.len(), tensors.len());
    for ((name, ours), (their_name, dtype, shape, bytes)) in ours.tensors.iter().zip(tensors) {
        assert_eq!((*name, ours.dtype(), ours.shape()), (&*their_name, dtype, &*shape));
        assert!(canonical_bytes(ours).unwrap().is_none_or(|ours| ours == bytes));
    }
    1
}

fn envelope(
    model: String,
    version: &str,
    id: String,
    own: &BTreeMap<String, InferParameter>,
) -> Envelope {
    let number = version.parse().ok().filter(|number: &i64| number.to_string() == version);
    let label = (!version.is_empty()).then(|| Version::Label(version.into()));
    let mut envelope = Envelope::new(model);
    (envelope.version, envelope.id) = (number.map(Version::Number).or(label), id);
    envelope.parameters = parameters(own);
    envelope
}

fn by_name<'a>(
    all: impl Iterator<Item = (&'a String, &'a BTreeMap<String, InferParameter>)>,
) -> BTreeMap<String, Parameters> {
    all.map(|(name, own)| (name.clone(), parameters(own))).filter(|it| !it.1.is_empty()).collect()
}

fn parameters(all: &BTreeMap<String, InferParameter>) -> Parameters {
    let convert = |choice| match choice {
        Choice::Bool(value) => Parameter::Bool(value),
        Choice::Int64(value) => Parameter::Signed(value),
        Choice::Uint64(value) => Parameter::Unsigned(value),
        Choice::Double(value) => Parameter::Float(value),
        Choice::String(value) => Parameter::Text(value),
    };
    all.iter().filter_map(|(name, it)| Some((name.clone(), convert(it.choice.clone()?)))).collect()
}

/// `None` if the message breaks a rule of the protocol.
fn tensors(all: &[InferTensor], raws: &[Vec<u8>]) -> Option<Vec<Plain>> {
    let names = BTreeSet::from_iter(all.iter().map(|it| &it.name));
    (names.len() == all.len() && [0, all.len()].contains(&raws.len())).then_some(())?;
    all.iter().enumerate().map(|(position, it)| tensor(it, raws.get(position))).collect()
}

fn tensor(it: &InferTensor, raw: Option<&Vec<u8>>) -> Option<Plain> {
    let &(_, dtype, field, size) = DATATYPES.iter().find(|known| known.0 == it.datatype)?;
    let shape: Vec<u64> =
        it.shape.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
    let len = it.shape.iter().try_fold(1_i64, |len, &size| len.checked_mul(size))? as usize;
    let typed = it.contents.clone().unwrap_or_default();
    let numbers: [Vec<u64>; 9] = [
        Vec::new(),
        typed.bools.iter().map(|&it| it.into()).collect(),
        typed.ints.iter().map(|&it| it as u64).collect(),
        typed.int64s.iter().map(|&it| it as u64).collect(),
        typed.uints.iter().map(|&it| it.into()).collect(),
        typed.uint64s,
        typed.fp32s.iter().map(|&it| it.into()).collect(),
        typed.fp64s,
        vec![0; typed.strings.len()],
    ];
    let (own, total) = (numbers[field].len(), numbers.iter().map(Vec::len).sum::<usize>());
    let fits = match dtype {
        DType::I8 => typed.ints.iter().all(|&it| i8::try_from(it).is_ok()),
        DType::I16 => typed.ints.iter().all(|&it| i16::try_from(it).is_ok()),
        DType::U8 | DType::U16 => typed.uints.iter().all(|it| it >> (8 * size) == 0),
        _ => true,
    };
    let is_sound = if raw.is_some() { total == 0 } else { own == total && own == len && fits };
    (is_sound && !it.parameters.contains_key(SHARED)).then_some(())?;
    let bytes = match (raw, dtype) {
        (None, DType::String) => canonical_strings(&typed.strings),
        (None, _) => {
            numbers[field].iter().flat_map(|it| it.to_le_bytes().into_iter().take(size)).collect()
        }
        (Some(raw), DType::String) => {
            canonical_strings(&split_strings(raw).filter(|it| it.len() == len)?)
        }
        (Some(raw), _) if Some(raw.len()) != len.checked_mul(size) => return None,
        (Some(raw), DType::Bool) => raw.iter().map(|&byte| byte.min(1)).collect(),
        (Some(raw), _) => raw.clone(),
    };
    Some((it.name.clone(), dtype, shape, bytes))
}

fn split_strings(mut raw: &[u8]) -> Option<Vec<&[u8]>> {
    let mut strings = Vec::new();
    while !raw.is_empty() {
        let (len, rest) = raw.split_first_chunk()?;
        let (string, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        strings.push(string);
        raw = rest;
    }
    Some(strings)
}
