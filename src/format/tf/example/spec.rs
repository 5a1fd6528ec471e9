use super::FeatureValues;
use crate::base::error::{Result, error};
use crate::tensor::{DType, Dims};

/// What an [`ExampleParser`](super::ExampleParser) is to make of one feature.
///
/// Its dtype is [`DType::I64`], [`DType::F32`] or [`DType::String`], unless it is
/// [serialized](Self::serialized) or [raw](Self::raw).
#[derive(Clone, Debug)]
pub struct FeatureSpec {
    pub(super) name: String,
    pub(super) dtype: DType,
    /// `None` for each size that is open.
    pub(super) shape: Vec<Option<u64>>,
    /// Whether a serialized tensor may have any shape, and is flattened.
    pub(super) is_flat: bool,
    pub(super) encoding: Encoding,
    pub(super) default: Option<DefaultValues>,
    pub(super) list: Option<FeatureList>,
    pub(super) padding: Option<Padding>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Encoding {
    Plain,
    Serialized,
    Raw,
}

#[derive(Clone, Debug)]
pub(super) enum DefaultValues {
    Int64(Vec<i64>),
    Float(Vec<f32>),
    Bytes(Vec<Box<[u8]>>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct FeatureList {
    pub allows_missing: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Padding {
    pub length: Option<u64>,
    /// The bytes of one element, or none for zero.
    pub value: Vec<u8>,
}

/// A spec that has been checked, and what follows from its shape.
#[derive(Clone, Debug)]
pub(super) struct Feature {
    pub spec: FeatureSpec,
    /// How many axes there are up to the last open one.
    pub ragged_axes: usize,
    /// The sizes of the others, and their product.
    pub row_shape: Vec<u64>,
    pub row_len: usize,
    /// Whether it is plain, of a fixed shape, and no feature list.
    pub is_simple: bool,
}

impl FeatureSpec {
    /// A feature with exactly the values of `shape` in each record, as `tf.io.FixedLenFeature`.
    pub fn fixed(name: impl Into<String>, dtype: DType, shape: &[u64]) -> Self {
        Self::shaped(name, dtype, &Vec::from_iter(shape.iter().copied().map(Some)))
    }

    /// A feature with any number of values, as `tf.io.RaggedFeature`. If it is missing, it has none.
    pub fn ragged(name: impl Into<String>, dtype: DType) -> Self {
        Self { is_flat: true, ..Self::shaped(name, dtype, &[None]) }
    }

    /// A feature whose sizes are open where `shape` has `None`, which makes it ragged. Only a
    /// serialized tensor can have an open size after the first.
    pub fn shaped(name: impl Into<String>, dtype: DType, shape: &[Option<u64>]) -> Self {
        let (name, shape, encoding) = (name.into(), shape.into(), Encoding::Plain);
        Self {
            name,
            dtype,
            shape,
            is_flat: false,
            encoding,
            default: None,
            list: None,
            padding: None,
        }
    }

    /// The values of a plain, fixed feature for a record that lacks it, which is otherwise an
    /// error: all of the shape's, or one that fills it.
    #[must_use]
    pub fn with_default(self, values: FeatureValues<'_>) -> Self {
        let default = match values {
            FeatureValues::Int64(values) => DefaultValues::Int64(values),
            FeatureValues::Float(values) => DefaultValues::Float(values),
            FeatureValues::Bytes(values) => {
                DefaultValues::Bytes(values.into_iter().map(Box::from).collect())
            }
        };
        Self { default: Some(default), ..self }
    }

    /// The feature is one string from `tf.io.serialize_tensor`, which must have this dtype and shape.
    #[must_use]
    pub fn serialized(self) -> Self {
        Self { encoding: Encoding::Serialized, ..self }
    }

    /// The feature is one string of little-endian elements, as `tf.io.decode_raw` takes.
    #[must_use]
    pub fn raw(self) -> Self {
        Self { encoding: Encoding::Raw, ..self }
    }

    /// It is each step of a SequenceExample's feature list, which adds a ragged axis. As in
    /// `tf.io.parse_sequence_example`, a list of fixed steps is padded, and must be there unless
    /// `allow_missing` is set.
    #[must_use]
    pub fn feature_list(self, allow_missing: bool) -> Self {
        let is_fixed = self.shape.iter().all(Option::is_some);
        let list = Some(FeatureList { allows_missing: allow_missing || !is_fixed });
        Self { list, padding: self.padding.or(is_fixed.then(Padding::default)), ..self }
    }

    /// Pads the one ragged axis to `length`, or to the longest in the batch. A longer record is an
    /// error. `value` is a string or the little-endian bytes of a number, and no bytes mean zero.
    #[must_use]
    pub fn padded(self, length: Option<u64>, value: &[u8]) -> Self {
        Self { padding: Some(Padding { length, value: value.into() }), ..self }
    }

    /// The dtype and the shape in words, such as `float32 [?, 3]`.
    pub(super) fn describe(&self) -> String {
        let size = |size: &Option<u64>| size.map_or("?".into(), |size| size.to_string());
        format!("{} [{}]", self.dtype, Vec::from_iter(self.shape.iter().map(size)).join(", "))
    }

    /// What tells it from other features in a saved state, so this text must never change.
    pub(crate) fn signature(&self) -> String {
        let kind = [self.encoding as u8, self.list.is_some().into(), self.padding.is_some().into()];
        format!("{} {} {}{}{}", self.name, self.describe(), kind[0], kind[1], kind[2])
    }

    pub(super) fn check(self) -> Result<Feature> {
        let ragged_axes = self.shape.iter().rposition(Option::is_none).map_or(0, |last| last + 1);
        let row_shape = Vec::from_iter(self.shape[ragged_axes..].iter().flatten().copied());
        let row_len = Dims::from(&row_shape[..]).checked_count().and_then(|it| it.try_into().ok());
        let is_plain = self.encoding == Encoding::Plain;
        let is_simple = is_plain && ragged_axes == 0 && self.list.is_none();
        let feature = row_len.map(|row_len| Feature {
            spec: self.clone(),
            ragged_axes,
            row_shape,
            row_len,
            is_simple,
        });
        let too_many = || error!(Mismatch, "{} has too many elements", self.describe());
        let checked = feature.ok_or_else(too_many).and_then(|it| it.check().map(|()| it));
        checked.map_err(|error| error.in_tensor(&self.name))
    }
}

impl Feature {
    /// How many lists of row splits its column has before any padding.
    pub(super) fn levels(&self) -> usize {
        self.ragged_axes + usize::from(self.spec.list.is_some())
    }

    fn check(&self) -> Result<()> {
        let FeatureSpec { dtype, encoding, ref padding, .. } = self.spec;
        let is_number = dtype.bits() >= Some(8);
        let misfit = match encoding {
            Encoding::Plain if !matches!(dtype, DType::I64 | DType::F32 | DType::String) => {
                format!("a feature is int64, float32 or string, not {dtype}")
            }
            Encoding::Serialized if dtype.size().is_none() && dtype != DType::String => {
                format!("a tensor of {dtype} cannot be put into a batch")
            }
            Encoding::Raw if !is_number => format!("raw bytes cannot be {dtype}"),
            Encoding::Plain | Encoding::Raw if self.ragged_axes > 1 => {
                "only the first size can be open, since the record stores no shape".into()
            }
            Encoding::Plain | Encoding::Raw if self.ragged_axes == 1 && self.row_len == 0 => {
                "rows with no elements cannot be counted".into()
            }
            _ if padding.is_some() && self.levels() != 1 => {
                format!("padding needs one ragged axis, not {}", self.levels())
            }
            _ => match (padding, dtype.size()) {
                (Some(Padding { value, .. }), Some(size)) if ![0, size].contains(&value.len()) => {
                    format!("the padding has {} bytes, and {dtype} has {size}", value.len())
                }
                _ => return self.check_default(),
            },
        };
        Err(error!(Mismatch, "{misfit}"))
    }

    fn check_default(&self) -> Result<()> {
        let (given, count) = match &self.spec.default {
            None => return Ok(()),
            Some(DefaultValues::Int64(values)) => (DType::I64, values.len()),
            Some(DefaultValues::Float(values)) => (DType::F32, values.len()),
            Some(DefaultValues::Bytes(values)) => (DType::String, values.len()),
        };
        let (dtype, len) = (self.spec.dtype, self.row_len);
        match () {
            _ if self.ragged_axes > 0 => Err(error!(Mismatch, "a ragged feature has no default")),
            _ if !self.is_simple => Err(error!(Mismatch, "a tensor or a list has no default")),
            _ if given != dtype => Err(error!(Mismatch, "the default is {given}, not {dtype}")),
            _ if count != len && count != 1 => {
                Err(error!(Mismatch, "the default has {count} values, not {len}"))
            }
            _ => Ok(()),
        }
    }
}
