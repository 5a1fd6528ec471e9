use alloc::{borrow::Cow, collections::BTreeMap, vec::Vec};
use core::fmt;

use super::{DataType, TensorProto, TensorShapeProto};
use crate::format::message::{RawFields, enumeration, message, oneof};

message! {
    /// The inputs and outputs of one computation that a SavedModel offers.
    proto3 "tensorflow.SignatureDef" struct SignatureDef<'a> {
        /// The inputs, by the names that callers use.
        1 => inputs: BTreeMap<Cow<'a, str>, TensorInfo<'a>>,
        /// The outputs, by the names that callers use.
        2 => outputs: BTreeMap<Cow<'a, str>, TensorInfo<'a>>,
        /// The kind of call, such as `tensorflow/serving/predict`.
        3 => method_name: Cow<'a, str>,
        /// The values of inputs that a caller may leave out.
        4 => defaults: BTreeMap<Cow<'a, str>, TensorProto<'a>>,
    }
}

message! {
    /// An input or output of a signature. It points into the graph, and has no values.
    proto3 "tensorflow.TensorInfo" struct TensorInfo<'a> {
        /// The tensors of the graph that make it up.
        1 | 4 | 5 => encoding: Option<Encoding<'a>>,
        /// The type of the elements.
        2 => dtype: DataType,
        /// The shape, as far as it is known.
        3 => tensor_shape: Option<TensorShapeProto<'a>>,
    }
}

oneof! {
    /// How a [`TensorInfo`] is made of the graph's tensors.
    enum Encoding<'a> {
        /// One dense tensor, such as `input:0`.
        1 => Name(Cow<'a, str>) as "name",
        /// A sparse tensor.
        4 => CooSparse(CooSparse<'a>) as "coo_sparse",
        /// A ragged tensor, or another type that has several components.
        5 => CompositeTensor(CompositeTensor<'a>) as "composite_tensor",
    }
}

message! {
    /// The names of the three tensors that make up a sparse one.
    proto3 "tensorflow.TensorInfo.CooSparse" struct CooSparse<'a> {
        /// The stored values, of shape `[nnz]`.
        1 => values_tensor_name: Cow<'a, str>,
        /// Their coordinates: `int64`, of shape `[nnz, rank]`.
        2 => indices_tensor_name: Cow<'a, str>,
        /// The shape of the whole: `int64`, of shape `[rank]`.
        3 => dense_shape_tensor_name: Cow<'a, str>,
    }
}

message! {
    /// A value that is made of several tensors.
    proto3 "tensorflow.TensorInfo.CompositeTensor" struct CompositeTensor<'a> {
        /// Its type.
        1 => type_spec: Option<TypeSpecProto<'a>>,
        /// Its tensors. A ragged tensor has its values, and then the row splits of each level.
        2 => components: Vec<TensorInfo<'a>>,
    }
}

message! {
    /// The type of a [`CompositeTensor`].
    proto3 "tensorflow.TypeSpecProto" struct TypeSpecProto<'a> {
        /// The kind of type.
        1 => type_spec_class: TypeSpecClass,
        /// The arguments of the type's Python constructor: a `StructuredValue`, left encoded.
        2 => type_state: Option<RawFields<'a>>,
        /// The name of the Python class.
        3 => type_spec_class_name: Cow<'a, str>,
        /// The number of tensors that make up a value.
        4 => num_flat_components: i32,
    }
}

enumeration! {
    /// The kind of a [`TypeSpecProto`], known or not. It displays as its name or its number.
    struct TypeSpecClass {
        UNKNOWN = 0, SPARSE_TENSOR_SPEC = 1, INDEXED_SLICES_SPEC = 2, RAGGED_TENSOR_SPEC = 3,
        TENSOR_ARRAY_SPEC = 4, DATA_DATASET_SPEC = 5, DATA_ITERATOR_SPEC = 6, OPTIONAL_SPEC = 7,
        PER_REPLICA_SPEC = 8, VARIABLE_SPEC = 9, ROW_PARTITION_SPEC = 10,
        REGISTERED_TYPE_SPEC = 12, EXTENSION_TYPE_SPEC = 13,
    }
}

impl fmt::Display for TypeSpecClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "{}", self.0),
        }
    }
}
