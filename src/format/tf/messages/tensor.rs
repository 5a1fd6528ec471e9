use alloc::{borrow::Cow, vec::Vec};
use core::fmt;

use crate::format::message::{enumeration, message};
use crate::format::tf::schema;
use crate::format::tf::schema::field::*;
use crate::tensor::DType;

enumeration! {
    /// A value of TensorFlow's `DataType` enum, known or not. It displays as `DT_FLOAT` does.
    struct DataType {
        INVALID = 0, FLOAT = 1, DOUBLE = 2, INT32 = 3, UINT8 = 4, INT16 = 5, INT8 = 6, STRING = 7,
        COMPLEX64 = 8, INT64 = 9, BOOL = 10, QINT8 = 11, QUINT8 = 12, QINT32 = 13, BFLOAT16 = 14,
        QINT16 = 15, QUINT16 = 16, UINT16 = 17, COMPLEX128 = 18, HALF = 19, RESOURCE = 20,
        VARIANT = 21, UINT32 = 22, UINT64 = 23, FLOAT8_E5M2 = 24, FLOAT8_E4M3FN = 25,
        FLOAT8_E4M3FNUZ = 26, FLOAT8_E4M3B11FNUZ = 27, FLOAT8_E5M2FNUZ = 28, INT4 = 29, UINT4 = 30,
        INT2 = 31, UINT2 = 32, FLOAT4_E2M1FN = 33, FLOAT8_E8M0FNU = 34,
    }
}

impl DataType {
    /// What a reference type such as `DT_FLOAT_REF` adds to the number of its plain type.
    const REFERENCE: i32 = 100;

    /// The value that stands for `dtype`, if TensorFlow has that type.
    pub fn from_dtype(dtype: DType) -> Option<Self> {
        schema::dtype_number(dtype).map(Self)
    }

    /// The type of the elements, also for a reference type. It may be [`DType::Unknown`].
    pub fn dtype(self) -> DType {
        schema::dtype(self.plain().0)
    }

    fn plain(self) -> Self {
        if self.0 > Self::REFERENCE { Self(self.0 - Self::REFERENCE) } else { self }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.plain().name() {
            Some(name) if self.plain() == *self => write!(f, "DT_{name}"),
            Some(name) => write!(f, "DT_{name}_REF"),
            None => write!(f, "{}", self.0),
        }
    }
}

message! {
    /// A tensor as it is stored, field by field.
    ///
    /// No rule about dtype, shape or fill is applied here. For the values of one that is nested in
    /// another message, hand its bytes to [`decode_tensor`](crate::tf::decode_tensor):
    ///
    /// ```
    /// use tensorwire::{Message, tf};
    ///
    /// let mut proto = tf::TensorProto::default();
    /// proto.dtype = tf::DataType::INT64;
    /// proto.tensor_shape = Some([3].into_iter().collect());
    /// proto.int64_val = vec![1, 2].into();
    ///
    /// let bytes = proto.to_vec();
    /// assert_eq!(*tf::decode_tensor(&bytes)?.values::<i64>()?, [1, 2, 2]);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    proto3 "tensorflow.TensorProto" struct TensorProto<'a> {
        /// The type of the elements, which selects one of the `_val` fields.
        DTYPE => dtype: DataType,
        /// The shape. A tensor without one is a scalar.
        TENSOR_SHAPE => tensor_shape: Option<TensorShapeProto<'a>>,
        /// Written as 0 and ignored.
        VERSION_NUMBER => version_number: i32,
        /// All elements, row-major and little-endian. Unless it is empty, it alone counts.
        TENSOR_CONTENT => tensor_content: Cow<'a, [u8]>,
        /// `float32` values.
        FLOAT_VAL => float_val: Cow<'a, [f32]>,
        /// `float64` values.
        DOUBLE_VAL => double_val: Cow<'a, [f64]>,
        /// `int32` values, and those of narrower and quantized integers.
        INT_VAL => int_val: Cow<'a, [i32]>,
        /// Strings, which need not be UTF-8.
        STRING_VAL => string_val: Vec<Cow<'a, [u8]>>,
        /// `complex64` values: real part, imaginary part, and so on.
        SCOMPLEX_VAL => scomplex_val: Cow<'a, [f32]>,
        /// `int64` values.
        INT64_VAL => int64_val: Cow<'a, [i64]>,
        /// `bool` values.
        BOOL_VAL => bool_val: Cow<'a, [bool]>,
        /// `complex128` values: real part, imaginary part, and so on.
        DCOMPLEX_VAL => dcomplex_val: Cow<'a, [f64]>,
        /// The bit patterns of `float16` and `bfloat16` values.
        HALF_VAL => half_val: Cow<'a, [i32]>,
        /// Resources.
        RESOURCE_HANDLE_VAL => resource_handle_val: Vec<ResourceHandleProto<'a>>,
        /// Variants.
        VARIANT_VAL => variant_val: Vec<VariantTensorDataProto<'a>>,
        /// `uint32` values.
        UINT32_VAL => uint32_val: Cow<'a, [u32]>,
        /// `uint64` values.
        UINT64_VAL => uint64_val: Cow<'a, [u64]>,
        /// The bit patterns of 8-bit and 4-bit floats, one in each byte.
        FLOAT8_VAL => float8_val: Cow<'a, [u8]>,
    }
}

message! {
    /// A shape, which in a description may be partly or wholly unknown.
    ///
    /// It can be collected from sizes: `[-1, 3].into_iter().collect()`.
    proto3 "tensorflow.TensorShapeProto" struct TensorShapeProto<'a> {
        /// The dimensions, outermost first.
        2 => dim: Vec<Dim<'a>>,
        /// Whether even the number of dimensions is unknown.
        3 => unknown_rank: bool,
    }
}

impl FromIterator<i64> for TensorShapeProto<'_> {
    fn from_iter<I: IntoIterator<Item = i64>>(sizes: I) -> Self {
        let dim = sizes.into_iter().map(|size| Dim { size, ..Dim::default() }).collect();
        Self { dim, ..Self::default() }
    }
}

message! {
    /// One dimension of a [`TensorShapeProto`].
    proto3 "tensorflow.TensorShapeProto.Dim" struct Dim<'a> {
        /// The size, or -1 if it is unknown.
        1 => size: i64,
        /// A name for the dimension, usually empty.
        2 => name: Cow<'a, str>,
    }
}

message! {
    /// An element of a resource tensor: it names a variable, a table or a queue.
    proto3 "tensorflow.ResourceHandleProto" struct ResourceHandleProto<'a> {
        /// The device that holds the resource.
        1 => device: Cow<'a, str>,
        /// The container that holds it on that device.
        2 => container: Cow<'a, str>,
        /// Its name in that container.
        3 => name: Cow<'a, str>,
        /// A hash of its C++ type, valid only in the process that made it.
        4 => hash_code: u64,
        /// The name of that type, for debugging.
        5 => maybe_type_name: Cow<'a, str>,
        /// The tensors that it holds.
        6 => dtypes_and_shapes: Vec<DtypeAndShape<'a>>,
    }
}

message! {
    /// One of the tensors behind a [`ResourceHandleProto`].
    proto3 "tensorflow.ResourceHandleProto.DtypeAndShape" struct DtypeAndShape<'a> {
        /// The type of the elements.
        1 => dtype: DataType,
        /// The shape, as far as it is known.
        2 => shape: Option<TensorShapeProto<'a>>,
    }
}

message! {
    /// An element of a variant tensor: a serialized C++ object.
    proto3 "tensorflow.VariantTensorDataProto" struct VariantTensorDataProto<'a> {
        /// The object's type, such as `tensorflow::TensorList`.
        1 => type_name: Cow<'a, str>,
        /// Its parts that are not tensors, in a form that the type defines.
        2 => metadata: Cow<'a, [u8]>,
        /// Its tensors.
        3 => tensors: Vec<TensorProto<'a>>,
    }
}
