use alloc::{borrow::Cow, vec::Vec};
use core::fmt;

use crate::base::error::Result;
use crate::format::message::{Decoder, Item, Label, Visitor, enumeration, message};
use crate::format::onnx::schema;
use crate::format::onnx::schema::field::*;
use crate::proto::Value;
use crate::tensor::DType;

enumeration! {
    /// A value of ONNX's `TensorProto.DataType` enum, known or not.
    ///
    /// It displays as its number, because the fields that hold one are declared as integers.
    struct DataType {
        UNDEFINED = 0, FLOAT = 1, UINT8 = 2, INT8 = 3, UINT16 = 4, INT16 = 5, INT32 = 6, INT64 = 7,
        STRING = 8, BOOL = 9, FLOAT16 = 10, DOUBLE = 11, UINT32 = 12, UINT64 = 13, COMPLEX64 = 14,
        COMPLEX128 = 15, BFLOAT16 = 16, FLOAT8E4M3FN = 17, FLOAT8E4M3FNUZ = 18, FLOAT8E5M2 = 19,
        FLOAT8E5M2FNUZ = 20, UINT4 = 21, INT4 = 22, FLOAT4E2M1 = 23, FLOAT8E8M0 = 24, UINT2 = 25,
        INT2 = 26, FLOAT6E2M3 = 27, FLOAT6E3M2 = 28,
    }
}

impl DataType {
    /// The value that stands for `dtype`, if ONNX has that type.
    pub fn from_dtype(dtype: DType) -> Option<Self> {
        schema::dtype_number(dtype).map(Self)
    }

    /// The type of the elements. It may be [`DType::Unknown`].
    pub fn dtype(self) -> DType {
        schema::dtype(self.0)
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Where the values of a [`TensorProto`] are.
///
/// As proto2 requires, any other number is kept among the tensor's unknown fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataLocation {
    /// In the message.
    #[default]
    Default,
    /// In the file that `external_data` names.
    External,
}

impl<'a> Item<'a> for DataLocation {
    type Detached = Self;

    fn accepts(value: Value<'a>, _: &Decoder<'a>) -> bool {
        matches!(value, Value::Varint(number) if number as u32 <= 1)
    }

    fn read_item(&mut self, value: Value<'a>, _: &mut Decoder<'a>) -> Result<()> {
        let external = matches!(value, Value::Varint(number) if number as u32 == 1);
        *self = if external { Self::External } else { Self::Default };
        Ok(())
    }

    fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
        visitor.varint(label, *self as u64, &["DEFAULT", "EXTERNAL"][*self as usize]);
    }

    fn detach_item(self) -> Self {
        self
    }
}

message! {
    /// A tensor as it is stored, field by field.
    ///
    /// No rule about type or size is applied here. For its values, hand the bytes from
    /// [`to_vec`](crate::Message::to_vec) to [`decode_tensor`](crate::onnx::decode_tensor).
    proto2 "onnx.TensorProto" struct TensorProto<'a> {
        /// The shape.
        DIMS => dims: Cow<'a, [i64]>,
        /// The type of the elements, which selects one of the `_data` fields.
        DATA_TYPE => data_type: Option<DataType>,
        /// The elements that are stored, if not all are.
        SEGMENT => segment: Option<Segment<'a>>,
        /// `float32` values, and the parts of `complex64` ones.
        FLOAT_DATA => float_data: Cow<'a, [f32]>,
        /// `int32` values, narrower integers, bools, and the bit patterns of narrow floats.
        INT32_DATA => int32_data: Cow<'a, [i32]>,
        /// Strings.
        STRING_DATA => string_data: Vec<Cow<'a, [u8]>>,
        /// `int64` values.
        INT64_DATA => int64_data: Cow<'a, [i64]>,
        /// The tensor's name.
        NAME => name: Option<Cow<'a, str>>,
        /// All elements, row-major and little-endian. If it is present, no typed field counts.
        RAW_DATA => raw_data: Option<Cow<'a, [u8]>>,
        /// `float64` values, and the parts of `complex128` ones.
        DOUBLE_DATA => double_data: Cow<'a, [f64]>,
        /// `uint32` and `uint64` values.
        UINT64_DATA => uint64_data: Cow<'a, [u64]>,
        /// A description for people.
        DOC_STRING => doc_string: Option<Cow<'a, str>>,
        /// The `location`, `offset` and `length` of external values.
        EXTERNAL_DATA => external_data: Vec<StringStringEntryProto<'a>>,
        /// Whether the values are external.
        DATA_LOCATION => data_location: Option<DataLocation>,
        /// Free-form properties.
        METADATA_PROPS => metadata_props: Vec<StringStringEntryProto<'a>>,
    }
}

message! {
    /// The range of elements that one piece of a [`TensorProto`] holds.
    proto2 "onnx.TensorProto.Segment" struct Segment<'a> {
        /// The first element.
        1 => begin: Option<i64>,
        /// The end of the range.
        2 => end: Option<i64>,
    }
}

message! {
    /// A sparse tensor as it is stored.
    proto2 "onnx.SparseTensorProto" struct SparseTensorProto<'a> {
        /// The stored values, of shape `[nnz]`. They give the tensor its name.
        1 => values: Option<TensorProto<'a>>,
        /// Their row-major positions, of shape `[nnz]`, or coordinates, of shape `[nnz, rank]`.
        2 => indices: Option<TensorProto<'a>>,
        /// The shape of the whole.
        3 => dims: Cow<'a, [i64]>,
    }
}

message! {
    /// One property in a list of them.
    proto2 "onnx.StringStringEntryProto" struct StringStringEntryProto<'a> {
        /// Its name.
        1 => key: Option<Cow<'a, str>>,
        /// Its value.
        2 => value: Option<Cow<'a, str>>,
    }
}
