//! TensorFlow's TensorProto, in each of its forms.

use bytes::Bytes;

use super::rng::Rng;
use super::writer::Writer;

// TensorFlow's dtypes.
pub const FLOAT: i32 = 1;
pub const INT8: i32 = 6;
pub const STRING: i32 = 7;
pub const INT64: i32 = 9;
pub const BOOL: i32 = 10;
pub const BFLOAT16: i32 = 14;
pub const HALF: i32 = 19;

/// The field that holds the values.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Content = 4,
    Float = 5,
    /// int8 weights.
    Int = 7,
    String = 8,
    Int64 = 10,
    Bool = 11,
    Half = 13,
}

/// A serialized tensor and what it must decode to.
pub struct Tensor {
    pub message: Bytes,
    /// The packed values, or else all their fields.
    pub payload: Bytes,
    pub field: Field,
    pub dtype: i32,
    pub dims: [i64; 2],
    /// Floats as their bits, zero-extended, and strings as their [`checksum`].
    pub values: Vec<i64>,
}

impl Tensor {
    pub fn packed(
        rng: &mut Rng,
        field: Field,
        dtype: i32,
        dims: [i64; 2],
        draw: fn(&mut Rng) -> i64,
    ) -> Self {
        let values: Vec<i64> = (0..dims[0] * dims[1]).map(|_| draw(rng)).collect();
        let (mut payload, mut out) = <(Writer, Writer)>::default();
        for &v in &values {
            match (field, dtype) {
                (_, FLOAT) => payload.0.extend((v as u32).to_le_bytes()),
                (Field::Content, _) => payload.0.extend((v as u16).to_le_bytes()),
                _ => payload.varint(v as u64),
            }
        }
        out.description(dtype, dims).bytes(field as u64, &payload.0);
        let (message, payload) = split(out, payload.0.len());
        Tensor { message, payload, field, dtype, dims, values }
    }

    /// Words of 1 to 16 letters, as in a vocabulary.
    pub fn strings(rng: &mut Rng, dims: [i64; 2]) -> Self {
        let (mut out, mut values) = (Writer::default(), Vec::new());
        let start = out.description(STRING, dims).0.len();
        for _ in 0..dims[0] * dims[1] {
            let word: Vec<u8> = (0..=rng.below(16)).map(|_| b'a' + rng.below(26) as u8).collect();
            values.push(checksum(&word));
            out.bytes(Field::String as u64, word);
        }
        let len = out.0.len() - start;
        let (message, payload) = split(out, len);
        Tensor { message, payload, field: Field::String, dtype: STRING, dims, values }
    }

    /// The same values, each under a tag of its own.
    pub fn unpacked(self) -> Self {
        let mut out = Writer::default();
        let start = out.description(self.dtype, self.dims).0.len();
        for &v in &self.values {
            match self.field {
                Field::Float => out.fixed32(self.field as u64, v as u32),
                _ => out.int(self.field as u64, v),
            };
        }
        let len = out.0.len() - start;
        let (message, payload) = split(out, len);
        Tensor { message, payload, ..self }
    }

    /// The same tensor, as the output `scores` of a PredictResponse.
    pub fn in_response(self) -> Self {
        let mut out = Writer::default();
        out.bytes(1, &Writer::default().bytes(1, "scores").bytes(2, &self.message).0);
        let (message, payload) = split(out, self.payload.len());
        Tensor { message, payload, ..self }
    }

    /// The same tensor, with its payload apart from the message, where an encoder would find it.
    pub fn for_encoding(self) -> Self {
        Tensor { payload: Bytes::copy_from_slice(&self.payload), ..self }
    }

    pub fn floats(&self) -> Vec<f32> {
        self.values.iter().map(|&bits| f32::from_bits(bits as u32)).collect()
    }

    /// Whether `floats` are the tensor's float16 or bfloat16 values.
    pub fn widens_to(&self, floats: &[f32]) -> bool {
        let widen = |&bits: &i64| match self.dtype {
            BFLOAT16 => f32::from_bits((bits as u32) << 16),
            _ => half::f16::from_bits(bits as u16).to_f32_const(),
        };
        self.values.iter().map(widen).eq(floats.iter().copied())
    }

    /// Whether `bits` are the tensor's floats, rounded to `dtype`.
    pub fn rounds_to(&self, dtype: i32, bits: &[u16]) -> bool {
        let round = |float| match dtype {
            BFLOAT16 => half::bf16::from_f32_const(float).to_bits(),
            _ => half::f16::from_f32_const(float).to_bits(),
        };
        self.floats().into_iter().map(round).eq(bits.iter().copied())
    }

    /// The wrapping sum of the floats' bits.
    pub fn sum(&self) -> u32 {
        self.values.iter().sum::<i64>() as u32
    }

    /// The total length of the strings, each of which has a byte of tag and a byte of length.
    pub fn string_bytes(&self) -> usize {
        self.payload.len() - 2 * self.values.len()
    }
}

/// The message, and its last `len` bytes.
fn split(out: Writer, len: usize) -> (Bytes, Bytes) {
    let message = Bytes::from(out.0);
    (message.clone(), message.slice(message.len() - len..))
}

pub fn checksum(string: impl AsRef<[u8]>) -> i64 {
    crc32c::crc32c(string.as_ref()).into()
}
