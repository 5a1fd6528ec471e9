use alloc::{borrow::Cow, boxed::Box, vec::Vec};

use super::{DataType, StringStringEntryProto};
use crate::base::error::Result;
use crate::format::message::{Body, Decoder, Item, Label, Visitor, message, oneof};
use crate::format::onnx::{DimensionDenotation, TypeDenotation};
use crate::proto::Value;

message! {
    /// The name and type of an input, an output or an intermediate value of a graph.
    ///
    /// ```
    /// use tensorwire::Message;
    /// use tensorwire::onnx::{DimensionDenotation, ValueInfoProto};
    ///
    /// # let bytes = b"\x0a\x01x\x12\x1c\x0a\x1a\x08\x01\x12\x16\x0a\x02\x08\x01\
    /// #     \x0a\x10\x08\x03\x1a\x0cDATA_CHANNEL";
    /// let input = ValueInfoProto::decode(bytes)?;
    /// assert_eq!(input.axis(&DimensionDenotation::DataChannel), Some(1));
    /// assert_eq!(input.axis(&DimensionDenotation::DataBatch), None);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    proto2 "onnx.ValueInfoProto" struct ValueInfoProto<'a> {
        /// The value's name in the graph.
        1 => name: Option<Cow<'a, str>>,
        /// Its type.
        2 => r#type as "type": Option<TypeProto<'a>>,
        /// A description for people.
        3 => doc_string: Option<Cow<'a, str>>,
        /// Free-form properties.
        4 => metadata_props: Vec<StringStringEntryProto<'a>>,
    }
}

impl<'a> ValueInfoProto<'a> {
    /// The type of the elements, if this is a dense or sparse tensor.
    pub fn elem_type(&self) -> Option<DataType> {
        self.tensor()?.0
    }

    /// The shape, if this is a dense or sparse tensor whose rank is known.
    pub fn shape(&self) -> Option<&TensorShapeProto<'a>> {
        self.tensor()?.1
    }

    /// The first axis that has this denotation. Nothing is guessed from names or positions.
    pub fn axis(&self, denotation: &DimensionDenotation<'_>) -> Option<usize> {
        self.shape()?.dim.iter().position(|dim| dim.denotation.as_ref() == Some(denotation))
    }

    fn tensor(&self) -> Option<(Option<DataType>, Option<&TensorShapeProto<'a>>)> {
        match self.r#type.as_ref()?.value.as_ref()? {
            TypeValue::Tensor(dense) => Some((dense.elem_type, dense.shape.as_ref())),
            TypeValue::SparseTensor(sparse) => Some((sparse.elem_type, sparse.shape.as_ref())),
            _ => None,
        }
    }
}

message! {
    /// The type of a value.
    proto2 "onnx.TypeProto" struct TypeProto<'a> {
        /// The kind of value, with its details.
        1 | 4 | 5 | 7 | 8 | 9 => value: Option<TypeValue<'a>>,
        /// What the value means.
        6 => denotation: Option<TypeDenotation<'a>>,
    }
}

oneof! {
    /// The kinds of [`TypeProto`].
    enum TypeValue<'a> {
        /// A dense tensor.
        1 => Tensor(TensorType<'a>) as "tensor_type",
        /// A list of values.
        4 => Sequence(SequenceType<'a>) as "sequence_type",
        /// A map from integers or strings to values.
        5 => Map(MapType<'a>) as "map_type",
        /// A type that a runtime defines.
        7 => Opaque(OpaqueType<'a>) as "opaque_type",
        /// A sparse tensor.
        8 => SparseTensor(SparseTensorType<'a>) as "sparse_tensor_type",
        /// A value that may be absent.
        9 => Optional(OptionalType<'a>) as "optional_type",
    }
}

/// The one message that holds itself with no list in between.
impl<'a> Item<'a> for Box<TypeProto<'a>> {
    type Detached = Box<TypeProto<'static>>;

    fn read_item(&mut self, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<()> {
        decoder.budget.spend(size_of::<TypeProto<'_>>())?;
        (**self).read_item(value, decoder)
    }

    fn merge_item(&mut self, other: Self) {
        self.merge_fields(*other);
    }

    fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
        (**self).visit_item(label, visitor);
    }

    fn detach_item(self) -> Self::Detached {
        Box::new(self.into_owned())
    }
}

message! {
    /// The type of a dense tensor.
    proto2 "onnx.TypeProto.Tensor" struct TensorType<'a> {
        /// The type of the elements.
        1 => elem_type: Option<DataType>,
        /// The shape. Without one, the rank is unknown.
        2 => shape: Option<TensorShapeProto<'a>>,
    }
}

message! {
    /// The type of a sparse tensor.
    proto2 "onnx.TypeProto.SparseTensor" struct SparseTensorType<'a> {
        /// The type of the stored values.
        1 => elem_type: Option<DataType>,
        /// The dense shape. Without one, the rank is unknown.
        2 => shape: Option<TensorShapeProto<'a>>,
    }
}

message! {
    /// The type of a list.
    proto2 "onnx.TypeProto.Sequence" struct SequenceType<'a> {
        /// The type of each value in it.
        1 => elem_type: Option<Box<TypeProto<'a>>>,
    }
}

message! {
    /// The type of a map.
    proto2 "onnx.TypeProto.Map" struct MapType<'a> {
        /// The type of the keys.
        1 => key_type: Option<DataType>,
        /// The type of the values.
        2 => value_type: Option<Box<TypeProto<'a>>>,
    }
}

message! {
    /// The type of a value that may be absent.
    proto2 "onnx.TypeProto.Optional" struct OptionalType<'a> {
        /// Its type when it is present.
        1 => elem_type: Option<Box<TypeProto<'a>>>,
    }
}

message! {
    /// A type that a runtime defines.
    proto2 "onnx.TypeProto.Opaque" struct OpaqueType<'a> {
        /// The domain that defines it.
        1 => domain: Option<Cow<'a, str>>,
        /// Its name in that domain.
        2 => name: Option<Cow<'a, str>>,
    }
}

message! {
    /// A shape whose sizes may be symbolic or unknown. Without dimensions it is a scalar's.
    proto2 "onnx.TensorShapeProto" struct TensorShapeProto<'a> {
        /// The dimensions, outermost first.
        1 => dim: Vec<Dimension<'a>>,
    }
}

message! {
    /// One dimension of a [`TensorShapeProto`].
    proto2 "onnx.TensorShapeProto.Dimension" struct Dimension<'a> {
        /// The size, unless it is unknown.
        1 | 2 => value: Option<DimensionValue<'a>>,
        /// What the axis means.
        3 => denotation: Option<DimensionDenotation<'a>>,
    }
}

oneof! {
    /// The size of a [`Dimension`].
    enum DimensionValue<'a> {
        /// A number.
        1 => Value(i64) as "dim_value",
        /// A symbol, such as `batch_size`, that stands for one size throughout the model.
        2 => Param(Cow<'a, str>) as "dim_param",
    }
}

message! {
    /// A set of operators that a model uses.
    proto2 "onnx.OperatorSetIdProto" struct OperatorSetIdProto<'a> {
        /// The set's domain. Empty or absent means ONNX's own.
        1 => domain: Option<Cow<'a, str>>,
        /// Its version.
        2 => version: Option<i64>,
    }
}

message! {
    /// The message in which ONNX 1.2.1 shipped its dimension denotations. No model holds one.
    ///
    /// A field that is not set has no default. The standard strings are the constants of
    /// [`denotation`](crate::onnx::denotation).
    proto2 "onnx.DenotationConstProto" struct DenotationConstProto<'a> {
        /// The text for a batch axis.
        1 => data_batch as "DATA_BATCH": Option<Cow<'a, str>>,
        /// The text for a channel axis.
        2 => data_channel as "DATA_CHANNEL": Option<Cow<'a, str>>,
        /// The text for a time axis.
        3 => data_time as "DATA_TIME": Option<Cow<'a, str>>,
        /// The text for a feature axis.
        4 => data_feature as "DATA_FEATURE": Option<Cow<'a, str>>,
        /// The text for a filter's input channels.
        5 => filter_in_channel as "FILTER_IN_CHANNEL": Option<Cow<'a, str>>,
        /// The text for a filter's output channels.
        6 => filter_out_channel as "FILTER_OUT_CHANNEL": Option<Cow<'a, str>>,
        /// The text for a filter's spatial axes.
        7 => filter_spatial as "FILTER_SPATIAL": Option<Cow<'a, str>>,
    }
}

impl DenotationConstProto<'_> {
    /// The field for one of the seven standard denotations, which is empty when it is not set.
    pub fn get(&self, denotation: &DimensionDenotation<'_>) -> &str {
        let field = match DimensionDenotation::from(denotation.as_str()) {
            DimensionDenotation::DataBatch => &self.data_batch,
            DimensionDenotation::DataChannel => &self.data_channel,
            DimensionDenotation::DataTime => &self.data_time,
            DimensionDenotation::DataFeature => &self.data_feature,
            DimensionDenotation::FilterInChannel => &self.filter_in_channel,
            DimensionDenotation::FilterOutChannel => &self.filter_out_channel,
            DimensionDenotation::FilterSpatial => &self.filter_spatial,
            DimensionDenotation::Other(_) => &None,
        };
        field.as_deref().unwrap_or_default()
    }
}
