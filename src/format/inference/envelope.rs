use alloc::{collections::BTreeMap, string::String, vec::Vec};
use core::fmt;

/// All that a request or a response says besides its tensors.
///
/// Each protocol has only some of these fields. A writer refuses any other that is not empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "jobs", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Envelope {
    /// The name under which the model is served.
    pub model: String,
    /// Its version. Without one, the server picks.
    pub version: Option<Version>,
    /// In a request, the outputs that are wanted. Empty means all.
    pub outputs: Vec<String>,
    /// TF Serving only: the signature to run. Empty means `serving_default`.
    pub signature: String,
    /// KServe only: any text, which the response repeats.
    pub id: String,
    /// KServe only: settings of the whole call, such as Triton's `sequence_id`.
    pub parameters: Parameters,
    /// KServe only: the settings of each input that has any.
    pub input_parameters: BTreeMap<String, Parameters>,
    /// KServe only: the settings of each output that has any. A request must list it in `outputs`.
    pub output_parameters: BTreeMap<String, Parameters>,
}

impl Envelope {
    /// An envelope that names only the model.
    pub fn new(model: impl Into<String>) -> Self {
        Self { model: model.into(), ..Self::default() }
    }

    /// The first of the wanted [`outputs`](Self::outputs) that is not among `given`.
    pub fn missing_output<'n>(&self, given: impl IntoIterator<Item = &'n str>) -> Option<&str> {
        let given = alloc::collections::BTreeSet::from_iter(given);
        self.outputs.iter().map(String::as_str).find(|name| !given.contains(name))
    }
}

impl From<&str> for Envelope {
    fn from(model: &str) -> Self {
        Self::new(model)
    }
}

/// Which version of a model. KServe has only text, so there a label that spells a number is one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "jobs", derive(serde::Serialize), serde(untagged))]
pub enum Version {
    /// By number.
    Number(i64),
    /// By a label that the server has assigned, such as `stable`.
    Label(String),
}

impl Version {
    /// The version that displays as `text`, unless that is empty.
    pub(crate) fn from_text(text: String) -> Option<Self> {
        match text.parse() {
            Ok(number) if alloc::format!("{number}") == text => Some(Self::Number(number)),
            _ => (!text.is_empty()).then_some(Self::Label(text)),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Label(label) => label.fmt(f),
        }
    }
}

/// KServe's parameters, by name.
pub type Parameters = BTreeMap<String, Parameter>;

/// The value of one of KServe's parameters.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "jobs", derive(serde::Serialize), serde(untagged))]
pub enum Parameter {
    /// `bool_param`.
    Bool(bool),
    /// `int64_param`.
    Signed(i64),
    /// `uint64_param`.
    Unsigned(u64),
    /// `double_param`.
    Float(f64),
    /// `string_param`.
    Text(String),
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Signed(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}
