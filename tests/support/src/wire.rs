//! Writes protobuf field by field, so that a test can say exactly which bytes it means.

use std::ops::Deref;

use prost::encoding::encode_varint;

/// A message under construction. Each method appends.
#[derive(Clone, Debug, Default)]
pub struct Wire(pub Vec<u8>);

/// An empty message.
pub fn message() -> Wire {
    Wire::default()
}

impl Wire {
    /// Bytes as they are.
    pub fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    /// A varint without a tag.
    pub fn varint(mut self, value: u64) -> Self {
        encode_varint(value, &mut self.0);
        self
    }

    /// A tag without a payload.
    pub fn tag(self, number: u32, wire_type: u32) -> Self {
        self.varint((number << 3 | wire_type).into())
    }

    /// A varint field.
    pub fn int(self, number: u32, value: i64) -> Self {
        self.tag(number, 0).varint(value as u64)
    }

    /// A length-delimited field.
    pub fn bytes(self, number: u32, payload: impl AsRef<[u8]>) -> Self {
        self.open(number, payload.as_ref().len() as u64).raw(payload)
    }

    /// The tag and the length of a field whose payload is yet to come.
    pub fn open(self, number: u32, len: u64) -> Self {
        self.tag(number, 2).varint(len)
    }

    /// A length-delimited field for each payload.
    pub fn each(self, number: u32, payloads: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        payloads.into_iter().fold(self, |wire, payload| wire.bytes(number, payload))
    }

    /// Not an append: this message inside fields with these numbers, the outermost first.
    pub fn inside(self, numbers: &[u32]) -> Self {
        numbers.iter().rfold(self, |inner, &number| message().bytes(number, inner))
    }
}

impl Deref for Wire {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Wire {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// TensorFlow's messages. A module of numbers, so that tests read by name.
#[expect(missing_docs, reason = "the names are TensorFlow's")]
pub mod tf {
    use super::{Wire, message};

    pub const DT_FLOAT: i64 = 1;
    pub const DT_UINT8: i64 = 4;
    pub const DT_INT8: i64 = 6;
    pub const DT_STRING: i64 = 7;
    pub const DT_INT64: i64 = 9;
    pub const DT_BOOL: i64 = 10;
    pub const DT_BFLOAT16: i64 = 14;
    pub const DT_HALF: i64 = 19;
    pub const DT_RESOURCE: i64 = 20;
    pub const DT_VARIANT: i64 = 21;

    pub const TENSOR_CONTENT: u32 = 4;
    pub const FLOAT_VAL: u32 = 5;
    pub const INT_VAL: u32 = 7;
    pub const STRING_VAL: u32 = 8;
    pub const INT64_VAL: u32 = 10;
    pub const BOOL_VAL: u32 = 11;
    pub const HALF_VAL: u32 = 13;
    pub const VARIANT_VAL: u32 = 15;

    /// A `TensorShapeProto`.
    pub fn shape(dims: &[i64]) -> Wire {
        message().each(2, dims.iter().map(|&size| message().int(1, size)))
    }

    /// A `TensorProto` without values, which is also how a `BundleEntryProto` starts.
    pub fn tensor(dtype: i64, dims: &[i64]) -> Wire {
        message().int(1, dtype).bytes(2, shape(dims))
    }

    /// A `GraphDef` with one `Const` node. Joined graphs merge.
    pub fn constant(name: impl AsRef<[u8]>, tensor: &Wire) -> Wire {
        let attribute = message().bytes(1, "value").bytes(2, message().bytes(8, tensor));
        message().bytes(1, name).bytes(2, "Const").bytes(5, attribute).inside(&[1])
    }

    /// One record of a TFRecord file.
    pub fn record(data: &[u8]) -> Wire {
        let (len, crc) = ((data.len() as u64).to_le_bytes(), crate::checkpoint::masked_crc);
        message().raw(len).raw(crc(&len)).raw(data).raw(crc(data))
    }
}

/// ONNX's messages.
#[expect(missing_docs, reason = "the names are ONNX's")]
pub mod onnx {
    use super::{Wire, message};

    pub const FLOAT: i64 = 1;
    pub const UINT8: i64 = 2;
    pub const INT64: i64 = 7;
    pub const STRING: i64 = 8;
    pub const BOOL: i64 = 9;

    pub const FLOAT_DATA: u32 = 4;
    pub const INT32_DATA: u32 = 5;
    pub const INT64_DATA: u32 = 7;
    pub const RAW_DATA: u32 = 9;

    pub const GRAPH: u32 = 7;
    pub const NODE: u32 = 1;
    pub const INITIALIZER: u32 = 5;
    pub const SPARSE_INITIALIZER: u32 = 15;

    /// A `TensorProto` without values.
    pub fn tensor(name: impl AsRef<[u8]>, data_type: i64, dims: &[i64]) -> Wire {
        dims.iter()
            .fold(message(), |wire, &size| wire.int(1, size))
            .int(2, data_type)
            .bytes(8, name)
    }

    /// A `TensorProto` of `int64` in `raw_data`.
    pub fn integers(name: &str, dims: &[i64], values: &[i64]) -> Wire {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        tensor(name, INT64, dims).bytes(RAW_DATA, bytes)
    }

    /// `tensor`, with these entries of `external_data`.
    pub fn external(tensor: Wire, entries: &[(&str, &str)]) -> Wire {
        let entries = entries.iter().map(|(key, value)| message().bytes(1, key).bytes(2, value));
        tensor.each(13, entries).int(14, 1)
    }

    /// A `SparseTensorProto`.
    pub fn sparse(values: &Wire, indices: &Wire, dims: &[i64]) -> Wire {
        dims.iter().fold(message().bytes(1, values).bytes(2, indices), |wire, &n| wire.int(3, n))
    }

    /// A `ModelProto` without its graph.
    pub fn header() -> Wire {
        message().int(1, 8).bytes(8, message().int(2, 17))
    }

    /// A `ModelProto` whose graph has this field for each item.
    pub fn model(field: u32, items: impl IntoIterator<Item = Wire>) -> Wire {
        header().bytes(GRAPH, message().each(field, items))
    }
}
