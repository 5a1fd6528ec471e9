//! Both `TensorProto`s as prost decodes them, and the plainest possible reading of their values.
//!
//! The tables of dtypes are written out again here, so that a slip in the library's is seen.

#![expect(missing_docs, reason = "the fields are those of the .proto files")]

use prost::Message;
use tensorwire::{DType, Tensor};

use crate::agree::{canonical_bytes, canonical_strings};

#[derive(Clone, PartialEq, Message)]
pub struct TfTensor {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, optional, tag = "2")]
    pub tensor_shape: Option<TfShape>,
    #[prost(bytes, tag = "4")]
    pub tensor_content: Vec<u8>,
    // Floats are held as their bits, which keeps the payload of a NaN.
    #[prost(fixed32, repeated, tag = "5")]
    pub float_val: Vec<u32>,
    #[prost(fixed64, repeated, tag = "6")]
    pub double_val: Vec<u64>,
    #[prost(int32, repeated, tag = "7")]
    pub int_val: Vec<i32>,
    #[prost(bytes, repeated, tag = "8")]
    pub string_val: Vec<Vec<u8>>,
    #[prost(fixed32, repeated, tag = "9")]
    pub scomplex_val: Vec<u32>,
    #[prost(int64, repeated, tag = "10")]
    pub int64_val: Vec<i64>,
    #[prost(bool, repeated, tag = "11")]
    pub bool_val: Vec<bool>,
    #[prost(fixed64, repeated, tag = "12")]
    pub dcomplex_val: Vec<u64>,
    #[prost(int32, repeated, tag = "13")]
    pub half_val: Vec<i32>,
    #[prost(uint32, repeated, tag = "16")]
    pub uint32_val: Vec<u32>,
    #[prost(uint64, repeated, tag = "17")]
    pub uint64_val: Vec<u64>,
    #[prost(bytes, tag = "18")]
    pub float8_val: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TfShape {
    #[prost(message, repeated, tag = "2")]
    pub dim: Vec<TfDim>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TfDim {
    #[prost(int64, tag = "1")]
    pub size: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct OnnxTensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(fixed32, repeated, tag = "4")]
    pub float_data: Vec<u32>,
    #[prost(int32, repeated, tag = "5")]
    pub int32_data: Vec<i32>,
    #[prost(bytes, repeated, tag = "6")]
    pub string_data: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "7")]
    pub int64_data: Vec<i64>,
    #[prost(bytes, optional, tag = "9")]
    pub raw_data: Option<Vec<u8>>,
    #[prost(fixed64, repeated, tag = "10")]
    pub double_data: Vec<u64>,
    #[prost(uint64, repeated, tag = "11")]
    pub uint64_data: Vec<u64>,
}

/// TensorFlow's dtypes from 1 on, each with the number of its typed field.
#[rustfmt::skip]
pub const TF_DTYPES: [(DType, u32); 34] = {
    use DType::*;
    [
        (F32, 5), (F64, 6), (I32, 7), (U8, 7), (I16, 7), (I8, 7), (String, 8), (C64, 9), (I64, 10),
        (Bool, 11), (QI8, 7), (QU8, 7), (QI32, 7), (BF16, 13), (QI16, 7), (QU16, 7), (U16, 7),
        (C128, 12), (F16, 13), (Resource, 14), (Variant, 15), (U32, 16), (U64, 17), (F8E5M2, 18),
        (F8E4M3FN, 18), (F8E4M3FNUZ, 18), (F8E4M3B11FNUZ, 18), (F8E5M2FNUZ, 18), (I4, 7), (U4, 7),
        (I2, 7), (U2, 7), (F4E2M1FN, 18), (F8E8M0FNU, 18),
    ]
};

/// ONNX's data types from 1 on, each with the number of its typed field.
#[rustfmt::skip]
pub const ONNX_DTYPES: [(DType, u32); 28] = {
    use DType::*;
    [
        (F32, 4), (U8, 5), (I8, 5), (U16, 5), (I16, 5), (I32, 5), (I64, 7), (String, 6), (Bool, 5),
        (F16, 5), (F64, 10), (U32, 11), (U64, 11), (C64, 4), (C128, 10), (BF16, 5), (F8E4M3FN, 5),
        (F8E4M3FNUZ, 5), (F8E5M2, 5), (F8E5M2FNUZ, 5), (U4, 5), (I4, 5), (F4E2M1FN, 5),
        (F8E8M0FNU, 5), (U2, 5), (I2, 5), (F6E2M3FN, 5), (F6E3M2FN, 5),
    ]
};

/// Panics unless `tensor` is what prost finds in TensorFlow's `bytes`. Returns whether the two
/// could be compared: prost refuses some valid input, and a huge fill is not expanded.
pub fn check_tf(bytes: &[u8], tensor: &Tensor<'_>) -> bool {
    let Ok(proto) = TfTensor::decode(bytes) else { return false };
    let (dtype, field) = TF_DTYPES[proto.dtype as usize - 1];
    let dims = proto.tensor_shape.iter().flat_map(|shape| &shape.dim).map(|dim| dim.size);
    compare(tensor, dtype, dims.collect(), |len| proto.values(dtype, field, len))
}

/// As [`check_tf`], for ONNX.
pub fn check_onnx(bytes: &[u8], tensor: &Tensor<'_>) -> bool {
    let Ok(proto) = OnnxTensor::decode(bytes) else { return false };
    let (dtype, field) = ONNX_DTYPES[proto.data_type as usize - 1];
    compare(tensor, dtype, proto.dims.clone(), |len| proto.values(dtype, field, len))
}

/// Whether the elements are messages.
pub fn is_opaque(tensor: &Tensor<'_>) -> bool {
    matches!(tensor.dtype(), DType::Variant | DType::Resource)
}

fn compare(
    tensor: &Tensor<'_>,
    dtype: DType,
    dims: Vec<i64>,
    values: impl FnOnce(usize) -> Vec<u8>,
) -> bool {
    assert_eq!(tensor.dtype(), dtype);
    assert_eq!(tensor.shape().iter().map(|&size| size as i64).collect::<Vec<_>>(), dims);
    match canonical_bytes(tensor) {
        Ok(Some(ours)) if !is_opaque(tensor) => {
            let len = dims.iter().product::<i64>() as usize;
            assert_eq!(ours, if len == 0 { Vec::new() } else { values(len) });
            true
        }
        _ => false,
    }
}

impl TfTensor {
    fn values(&self, dtype: DType, field: u32, len: usize) -> Vec<u8> {
        let Some(size) = dtype.size() else { return canonical_strings(&self.strings(len)) };
        let mut bytes = match field {
            _ if !self.tensor_content.is_empty() => return normalize(dtype, &self.tensor_content),
            5 => cut(&self.float_val, 4),
            6 => cut(&self.double_val, 8),
            7 => cut(&self.int_val, size),
            9 => cut(&self.scomplex_val, 4),
            10 => cut(&self.int64_val, 8),
            11 => cut(&self.bool_val, 1),
            12 => cut(&self.dcomplex_val, 8),
            13 => cut(&self.half_val, 2),
            16 => cut(&self.uint32_val, 4),
            17 => cut(&self.uint64_val, 8),
            _ => self.float8_val.clone(),
        };
        bytes.truncate(size * len.min(bytes.len() / size));
        let last = bytes.rchunks(size).next().map_or(vec![0; size], <[u8]>::to_vec);
        bytes.extend(last.repeat(len - bytes.len() / size));
        normalize(dtype, &bytes)
    }

    fn strings(&self, len: usize) -> Vec<&[u8]> {
        let mut rest = &self.tensor_content[..];
        if rest.is_empty() {
            let stored = |i| self.string_val.get(i).or(self.string_val.last());
            return (0..len).map(|i| stored(i).map_or(&[][..], |string| string)).collect();
        }
        let mut length = || {
            let varint = rest.split_off(..=rest.iter().position(|&byte| byte < 0x80).unwrap());
            varint.unwrap().iter().rfold(0u64, |sum, byte| sum << 7 | u64::from(byte & 0x7f))
        };
        let lengths: Vec<_> = (0..len).map(|_| length()).collect();
        lengths.into_iter().map(|len| rest.split_off(..len as usize).unwrap()).collect()
    }
}

impl OnnxTensor {
    fn values(&self, dtype: DType, field: u32, len: usize) -> Vec<u8> {
        let Some(size) = dtype.size() else { return canonical_strings(&self.string_data) };
        let bytes = match (&self.raw_data, field) {
            (Some(raw), _) => raw.clone(),
            (None, 4) => cut(&self.float_data, 4),
            (None, 5) => cut(&self.int32_data, size),
            (None, 7) => cut(&self.int64_data, 8),
            (None, 10) => cut(&self.double_data, 8),
            (None, _) => cut(&self.uint64_data, size),
        };
        match dtype.bits().unwrap() as usize {
            6 if self.raw_data.is_none() => normalize(dtype, &bytes),
            bits @ ..8 => {
                let bit = |at: usize| bytes[at / 8] >> (at % 8) & 1;
                (0..len).map(|i| (0..bits).map(|b| bit(i * bits + b) << b).sum()).collect()
            }
            _ => normalize(dtype, &bytes),
        }
    }
}

/// The low `size` bytes of each number.
fn cut<T: Copy + Into<i128>>(numbers: &[T], size: usize) -> Vec<u8> {
    numbers.iter().flat_map(|&number| number.into().to_le_bytes().into_iter().take(size)).collect()
}

/// Makes bools 0 or 1, and clears the high bits of types that are narrower than their byte.
fn normalize(dtype: DType, bytes: &[u8]) -> Vec<u8> {
    let mask = 0xff >> 8u32.saturating_sub(dtype.bits().unwrap());
    let normal = |&byte| if dtype == DType::Bool { u8::from(byte != 0) } else { byte & mask };
    bytes.iter().map(normal).collect()
}
