use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use tensorwire::serving::TensorWriter;
use tensorwire::{Array, DType, Element, Limits, SharedTensor, Values, View};

use crate::{Result, Status, invalid};

/// A tensor that shares its values, so it is cheap to clone and can outlive its call.
///
/// Each error has the code `InvalidArgument`, which suits a handler that was sent the wrong input.
#[derive(Clone)]
pub struct Tensor {
    dtype: DType,
    shape: Arc<[u64]>,
    /// Little-endian numbers, or else the buffer that `strings` lie in.
    bytes: Bytes,
    strings: Option<Arc<Vec<Range<u32>>>>,
}

impl Tensor {
    /// Takes over row-major values, such as a `Vec<f32>` or an `Arc<[f32]>`, without a copy.
    ///
    /// # Errors
    ///
    /// If the shape does not hold exactly that many.
    pub fn new<T: Element>(
        values: impl AsRef<[T]> + Send + 'static,
        shape: &[u64],
    ) -> Result<Self> {
        struct Numbers<V, T>(V, PhantomData<fn() -> T>);
        impl<V: AsRef<[T]>, T: Element> AsRef<[u8]> for Numbers<V, T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(self.0.as_ref())
            }
        }
        Self::from_bytes(T::DTYPE, Bytes::from_owner(Numbers(values, PhantomData)), shape)
    }

    /// As [`new`](Self::new), whose errors it has, for little-endian elements of any fixed size.
    pub fn from_bytes(dtype: DType, bytes: impl Into<Bytes>, shape: &[u64]) -> Result<Self> {
        let tensor = Self { dtype, shape: shape.into(), bytes: bytes.into(), strings: None };
        tensor.numbers().map(drop).map(|()| tensor)
    }

    /// Copies strings, which need not be UTF-8.
    ///
    /// # Errors
    ///
    /// If the shape does not hold exactly that many, or they take 2 GiB.
    pub fn from_strings(strings: &[impl AsRef<[u8]>], shape: &[u64]) -> Result<Self> {
        TensorWriter::from_strings(strings, shape).map_err(invalid)?;
        let mut buffer = Vec::new();
        let ranges = strings.iter().map(|string| {
            let start = buffer.len() as u32;
            buffer.extend_from_slice(string.as_ref());
            start..buffer.len() as u32
        });
        let strings = Some(Arc::new(ranges.collect()));
        Ok(Self { dtype: DType::String, shape: shape.into(), bytes: buffer.into(), strings })
    }

    /// A tensor of a model. Numbers that are [plain](tensorwire::Tensor::plain_bytes) are not
    /// copied, so those of a mapped file go to the socket from the mapping.
    ///
    /// # Errors
    ///
    /// If other values cannot be decoded under the default limits.
    pub fn from_shared(shared: &SharedTensor) -> Result<Self> {
        struct Plain(SharedTensor);
        impl AsRef<[u8]> for Plain {
            fn as_ref(&self) -> &[u8] {
                self.0.tensor().raw().map_or(&[], |raw| raw.bytes())
            }
        }
        let tensor = shared.tensor();
        match tensor.plain_bytes() {
            Some(_) => Self::from_bytes(
                tensor.dtype(),
                Bytes::from_owner(Plain(shared.clone())),
                tensor.shape(),
            ),
            None => match Array::decode(&tensor, &Limits::new()).map_err(invalid)?.values {
                Values::Numbers(bytes) => {
                    Self::from_bytes(tensor.dtype(), Bytes::from_owner(bytes), tensor.shape())
                }
                Values::Strings(all) => {
                    Ok(Self { dtype: tensor.dtype(), ..Self::from_strings(&all, tensor.shape())? })
                }
            },
        }
    }

    /// A tensor that lies in `message`, which is shorter than 4 GiB. Varints and fills are decoded.
    pub(crate) fn received(
        tensor: &tensorwire::Tensor<'_>,
        message: &Bytes,
        limits: &Limits,
    ) -> tensorwire::Result<Self> {
        let (dtype, shape) = (tensor.dtype(), tensor.shape().into());
        if dtype.size().is_none() {
            let range_of = |string: &[u8]| {
                // An empty string may point anywhere.
                let start = if string.is_empty() {
                    0
                } else {
                    string.as_ptr().addr() - message.as_ptr().addr()
                };
                start as u32..(start + string.len()) as u32
            };
            let strings = Some(Arc::new(tensor.strings()?.map(range_of).collect()));
            return Ok(Self { dtype, shape, bytes: message.clone(), strings });
        }
        let bytes = match tensor.plain_bytes() {
            Some(plain) => message.slice_ref(plain),
            None => match Array::decode(tensor, limits)?.values {
                Values::Numbers(decoded) => Bytes::from_owner(decoded),
                Values::Strings(_) => unreachable!("{dtype} has a size"),
            },
        };
        Ok(Self { dtype, shape, bytes, strings: None })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension. A scalar has none.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Borrows the elements, at any alignment.
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype.
    pub fn view<T: Element>(&self) -> Result<View<'_, T>> {
        self.numbers()?.view().map_err(invalid)
    }

    /// The library's own tensor over the same values, which can also copy and convert them.
    ///
    /// # Errors
    ///
    /// If the elements are strings.
    pub fn numbers(&self) -> Result<tensorwire::Tensor<'_>> {
        tensorwire::Tensor::from_bytes(self.dtype, &self.bytes, &self.shape).map_err(invalid)
    }

    /// The little-endian elements, unless they are strings.
    pub fn bytes(&self) -> Option<&Bytes> {
        self.strings.is_none().then_some(&self.bytes)
    }

    /// Borrows the strings.
    ///
    /// # Errors
    ///
    /// If the elements are numbers.
    pub fn strings(&self) -> Result<impl ExactSizeIterator<Item = &[u8]>> {
        let Some(ranges) = &self.strings else {
            return Err(Status::invalid_argument(format!(
                "the tensor holds {}, not strings",
                self.dtype
            )));
        };
        Ok(ranges.iter().map(|range| &self.bytes[range.start as usize..range.end as usize]))
    }

    /// The memory that [`writer`](Self::writer) borrows from.
    pub(crate) fn buffer(&self) -> &Bytes {
        &self.bytes
    }

    pub(crate) fn writer(&self) -> tensorwire::Result<TensorWriter<'_>> {
        match (self.dtype == DType::String).then(|| self.strings()) {
            Some(Ok(strings)) => TensorWriter::from_strings(strings, &self.shape),
            _ => TensorWriter::from_bytes(self.dtype, &self.bytes, &self.shape),
        }
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Tensor({} {:?})", self.dtype, self.shape)
    }
}
