use super::schema::dim::SIZE;
use super::schema::shape::DIM;
use super::schema::{self, field};
use crate::base::error::{Result, error};
use crate::base::limits::{Limit, Limits};
use crate::format::message::{Payload, Sizes, constructors, output_methods};
use crate::proto::writer::{Counter, Lend, Output};
use crate::proto::{BYTES, VARINT, short_tag};
use crate::tensor::DType;

/// Writes a TensorFlow `TensorProto` straight from the caller's memory.
///
/// Numbers go into `tensor_content` and strings into `string_val`, as `tf.io.serialize_tensor`
/// writes them. Each constructor refuses elements that the shape does not hold exactly, and what
/// TensorFlow would not read: a rank above 254, or 2 GiB of elements.
///
/// ```
/// use tensorwire::tf;
///
/// let bytes = tf::TensorWriter::new(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2])?.to_vec();
/// assert_eq!(tf::decode_tensor(&bytes)?.view::<f32>()?.get(3), Some(4.0));
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorWriter<'a> {
    pub(crate) payload: Payload<'a>,
    pub(crate) shape: Sizes,
    /// The bytes that [`write_shape`] writes.
    shape_len: usize,
    dtype: i32,
    pub(crate) aligned: bool,
}

impl<'a> TensorWriter<'a> {
    constructors!(packs_bits: false);

    #[inline(always)]
    fn with(payload: Payload<'a>, shape: &[u64]) -> Result<Self> {
        let (rank, most) = (shape.len() as u64, Limits::new().get(Limit::Rank));
        let shape_len = Counter::measure(|counter| write_shape(shape, counter));
        match schema::dtype_number(payload.dtype) {
            None => Err(error!(Unsupported, "TensorFlow has no {}", payload.dtype)),
            _ if rank > most => Err(error!(Unsupported, "TensorFlow's ranks end at {most}")),
            Some(dtype) => {
                Ok(Self { payload, shape: Sizes::new(shape), shape_len, dtype, aligned: false })
            }
        }
    }

    /// Whether to start the numbers a multiple of 64 bytes into the message, or into the request
    /// that holds it. The padding is a field that readers skip.
    #[must_use]
    pub fn aligned(self, aligned: bool) -> Self {
        Self { aligned, ..self }
    }

    output_methods!();

    #[inline(always)]
    fn write(&self, out: &mut impl Lend<'a>) {
        self.write_at(self.aligned.then_some(0), out);
    }

    /// Writes the message, whose numbers are aligned if it is told its `offset` in the output.
    #[inline(always)]
    pub(super) fn write_at(&self, offset: Option<usize>, out: &mut impl Lend<'a>) {
        self.write_description(out);
        if let Some(offset) = offset {
            let offset = offset + Counter::measure(|counter| self.write_description(counter));
            self.payload.pad(field::TENSOR_CONTENT, offset, out);
        }
        match self.payload.len() {
            Some(0) => {}
            Some(_) => self.payload.write(field::TENSOR_CONTENT, out),
            None => self.payload.write(field::STRING_VAL, out),
        }
    }

    #[inline(always)]
    fn write_description(&self, out: &mut impl Output) {
        out.varint_field(field::DTYPE, self.dtype as u64);
        out.head(field::TENSOR_SHAPE, self.shape_len);
        out.measured(self.shape_len, |out| write_shape(self.shape.as_slice(), out));
    }
}

#[inline(always)]
pub(super) fn write_shape(shape: &[u64], out: &mut impl Output) {
    for &size in shape {
        match size {
            0 => out.head(DIM, 0),
            1..0x80 => out.put(&[short_tag(DIM, BYTES), 2, short_tag(SIZE, VARINT), size as u8]),
            _ => {
                out.head(DIM, Counter::measure(|counter| counter.varint_field(SIZE, size)));
                out.varint_field(SIZE, size);
            }
        }
    }
}
