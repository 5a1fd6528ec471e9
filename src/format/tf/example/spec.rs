use super::FeatureValues;
use crate::base::error::{Result, error};
use crate::tensor::{DType, Dims};

/// What an [`ExampleParser`](super::ExampleParser) is to make of one feature.
///
/// Its dtype is [`DType::I64`], [`DType::F32`] or [`DType::String`].
#[derive(Clone, Debug)]
pub struct FeatureSpec {
    pub(super) name: String,
    pub(super) dtype: DType,
    /// `None` if it is ragged.
    pub(super) shape: Option<Vec<u64>>,
    pub(super) default: Option<DefaultValues>,
}

#[derive(Clone, Debug)]
pub(super) enum DefaultValues {
    Int64(Vec<i64>),
    Float(Vec<f32>),
    Bytes(Vec<Box<[u8]>>),
}

impl FeatureSpec {
    /// A feature with exactly the values of `shape` in each record, as `tf.io.FixedLenFeature`.
    pub fn fixed(name: impl Into<String>, dtype: DType, shape: &[u64]) -> Self {
        Self { shape: Some(shape.into()), ..Self::ragged(name, dtype) }
    }

    /// A feature with any number of values, as `tf.io.RaggedFeature`. If it is missing, it has none.
    pub fn ragged(name: impl Into<String>, dtype: DType) -> Self {
        Self { name: name.into(), dtype, shape: None, default: None }
    }

    /// The values of a fixed feature for a record that lacks it, which is otherwise an error: all
    /// of the shape's, or one that fills it.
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

    /// The values that a record must have, if this is fixed.
    pub(super) fn checked_len(&self) -> Result<Option<usize>> {
        let dtype = self.dtype;
        if !matches!(dtype, DType::I64 | DType::F32 | DType::String) {
            return Err(error!(Mismatch, "a feature is int64, float32 or string, not {dtype}"));
        }
        let count = |shape: &[u64]| {
            let len = Dims::from(shape).checked_count().and_then(|len| usize::try_from(len).ok());
            len.ok_or_else(|| error!(Mismatch, "the shape {shape:?} has too many elements"))
        };
        let len = self.shape.as_deref().map(count).transpose()?;
        let (given, count) = match &self.default {
            None => return Ok(len),
            Some(DefaultValues::Int64(values)) => (DType::I64, values.len()),
            Some(DefaultValues::Float(values)) => (DType::F32, values.len()),
            Some(DefaultValues::Bytes(values)) => (DType::String, values.len()),
        };
        match len {
            None => Err(error!(Mismatch, "a ragged feature has no default")),
            _ if given != dtype => Err(error!(Mismatch, "the default is {given}, not {dtype}")),
            Some(len) if count != len && count != 1 => {
                Err(error!(Mismatch, "the default has {count} values, not {len}"))
            }
            Some(_) => Ok(len),
        }
    }
}
