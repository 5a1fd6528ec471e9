use super::schema::{self, field};
use crate::base::error::{Result, error};
use crate::format::message::{Payload, Sizes, constructors, output_methods};
use crate::proto::writer::{Counter, Lend, Output};
use crate::tensor::DType;

/// Writes an ONNX `TensorProto` straight from the caller's memory.
///
/// Numbers go into `raw_data` and strings into `string_data`, as `onnx.numpy_helper.from_array`
/// writes them. Each constructor refuses elements that the shape does not hold exactly, and 2 GiB
/// of them, which onnx would not read.
///
/// ```
/// use tensorwire::onnx;
///
/// let writer = onnx::TensorWriter::new(&[1i64, 2, 3], &[3])?.name("ids").aligned(true);
/// let bytes = writer.to_vec();
/// assert_eq!(onnx::decode_tensor(&bytes)?.view::<i64>()?.as_bytes(), &bytes[64..]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorWriter<'a> {
    payload: Payload<'a>,
    shape: Sizes,
    /// The bytes that [`write_shape`] writes.
    shape_len: usize,
    data_type: i32,
    name: &'a str,
    aligned: bool,
}

impl<'a> TensorWriter<'a> {
    constructors!(packs_bits: true);

    #[inline(always)]
    fn with(payload: Payload<'a>, shape: &[u64]) -> Result<Self> {
        let shape_len = Counter::measure(|counter| write_shape(shape, counter));
        match schema::dtype_number(payload.dtype) {
            Some(data_type) => Ok(Self {
                payload,
                shape: Sizes::new(shape),
                shape_len,
                data_type,
                name: "",
                aligned: false,
            }),
            None => Err(error!(Unsupported, "ONNX has no {}", payload.dtype)),
        }
    }

    /// Gives the tensor a name.
    #[must_use]
    pub fn name(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// Whether to start the numbers a multiple of 64 bytes into the message. The padding is a
    /// field that readers skip.
    #[must_use]
    pub fn aligned(self, aligned: bool) -> Self {
        Self { aligned, ..self }
    }

    output_methods!();

    #[inline(always)]
    fn write(&self, out: &mut impl Lend<'a>) {
        self.write_description(out);
        if self.aligned {
            let offset = Counter::measure(|counter| self.write_description(counter));
            self.payload.pad(field::RAW_DATA, offset, out);
        }
        match self.payload.len() {
            Some(_) => self.payload.write(field::RAW_DATA, out),
            None => self.payload.write(field::STRING_DATA, out),
        }
    }

    #[inline(always)]
    fn write_description(&self, out: &mut impl Output) {
        out.measured(self.shape_len, |out| write_shape(self.shape.as_slice(), out));
        out.varint_field(field::DATA_TYPE, self.data_type as u64);
        if !self.name.is_empty() {
            out.bytes_field(field::NAME, self.name.as_bytes());
        }
    }
}

#[inline(always)]
fn write_shape(shape: &[u64], out: &mut impl Output) {
    for &size in shape {
        out.varint_field(field::DIMS, size);
    }
}
