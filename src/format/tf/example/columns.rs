//! What the parser makes of a batch of records: one column for each feature.

use crate::tensor::DType;

/// One feature of a batch of records.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column<'a> {
    /// The feature's name.
    pub name: &'a str,
    /// The values of all records, one after the other.
    pub values: FeatureValues<'a>,
    /// Their shape: the number of records and then the fixed shape; or, if ragged, their number.
    pub shape: Vec<u64>,
    /// If it is ragged, record `i` has the values from `row_splits[i]` up to `row_splits[i + 1]`.
    pub row_splits: Option<Vec<i64>>,
}

/// Values of one of the three types that a feature can have.
#[derive(Clone, Debug, PartialEq)]
pub enum FeatureValues<'a> {
    /// Those of an `Int64List`.
    Int64(Vec<i64>),
    /// Those of a `FloatList`.
    Float(Vec<f32>),
    /// Those of a `BytesList`, borrowed from the records.
    Bytes(Vec<&'a [u8]>),
}

/// Records as columns that own their values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// The number of records.
    pub len: usize,
    /// One for each feature, in their order.
    pub columns: Vec<BatchColumn>,
}

/// One feature of a [`Batch`].
///
/// If the feature's shape is fixed, or it is padded, the values are dense, and their first axis
/// counts the records. Otherwise they are ragged: all axes up to the last open one are joined.
#[derive(Clone, Debug, PartialEq)]
pub struct BatchColumn {
    /// In row-major order.
    pub values: BatchValues,
    /// The shape of the values.
    pub shape: Vec<u64>,
    /// One list for each ragged axis, as `tf.RaggedTensor.nested_row_splits`. Record `i` has the
    /// rows from `row_splits[0][i]` up to `row_splits[0][i + 1]` of the next list, or of the values.
    pub row_splits: Vec<Vec<i64>>,
    /// If it is padded, how many rows of each record are not padding.
    pub lengths: Option<Vec<i64>>,
}

/// The values of a [`BatchColumn`].
#[derive(Clone, Debug, PartialEq)]
pub enum BatchValues<S = Box<[u8]>> {
    /// Those of an `Int64List`.
    Int64(Vec<i64>),
    /// Those of a `FloatList`.
    Float(Vec<f32>),
    /// Those of a `BytesList`, or of serialized tensors of strings.
    Strings(Vec<S>),
    /// The little-endian elements of serialized tensors or of raw bytes.
    Numbers(DType, Vec<u8>),
}

/// Runs the same code on the `Vec` of any [`BatchValues`].
macro_rules! with_items {
    ($values:expr, |$items:ident| $body:expr) => {
        match $values {
            BatchValues::Int64($items) => $body,
            BatchValues::Float($items) => $body,
            BatchValues::Strings($items) => $body,
            BatchValues::Numbers(_, $items) => $body,
        }
    };
}
pub(super) use with_items;

impl Batch {
    /// About how much memory its values take.
    pub(crate) fn bytes(&self) -> u64 {
        let of_column = |column: &BatchColumn| match &column.values {
            BatchValues::Strings(all) => all.iter().map(|it| size_of_val(it) + it.len()).sum(),
            numbers => with_items!(numbers, |items| size_of_val(&items[..])),
        };
        self.columns.iter().map(of_column).sum::<usize>() as u64
    }
}

impl<S> BatchValues<S> {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        match self {
            Self::Int64(_) => DType::I64,
            Self::Float(_) => DType::F32,
            Self::Strings(_) => DType::String,
            Self::Numbers(dtype, _) => *dtype,
        }
    }

    /// How many items of its `Vec` make one element.
    #[inline]
    pub(super) fn width(&self) -> usize {
        if let Self::Numbers(dtype, _) = self { dtype.size().unwrap_or(1) } else { 1 }
    }
}
