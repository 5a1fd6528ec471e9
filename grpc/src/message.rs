use std::borrow::Cow;

use bytes::Bytes;
use tensorwire::Limits;
use tensorwire::serving::{Received, TensorWriter, Writer};

use crate::{Envelope, Result, Status, Tensor};

/// The request or the response of a `predict` call, in either protocol.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The model, its version, and all else but the tensors.
    pub envelope: Envelope,
    /// The inputs or the outputs, by name.
    pub tensors: Vec<(String, Tensor)>,
}

impl Message {
    /// A message with no tensors yet, from a model's name or a whole [`Envelope`].
    pub fn new(envelope: impl Into<Envelope>) -> Self {
        Self { envelope: envelope.into(), tensors: Vec::new() }
    }

    /// Adds a tensor.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, tensor: Tensor) -> Self {
        self.tensors.push((name.into(), tensor));
        self
    }

    /// The tensor with this name.
    ///
    /// # Errors
    ///
    /// `InvalidArgument`, if there is none.
    pub fn get(&self, name: &str) -> Result<&Tensor> {
        let found = self.tensors.iter().find(|(own, _)| own == name).map(|(_, tensor)| tensor);
        found.ok_or_else(|| Status::invalid_argument(format!("the message has no tensor {name:?}")))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.iter().map(|(name, _)| name.as_str())
    }

    /// `received` has been read from `bytes`.
    pub(crate) fn decode(
        received: Received<'_>,
        bytes: &Bytes,
        limits: &Limits,
    ) -> tensorwire::Result<Self> {
        let tensors = received.tensors.iter();
        let tensors =
            tensors.map(|(name, it)| Ok(((*name).into(), Tensor::received(it, bytes, limits)?)));
        Ok(Self {
            tensors: tensors.collect::<tensorwire::Result<_>>()?,
            envelope: received.envelope,
        })
    }

    /// The encoded message in pieces, of which the large ones share the tensors' memory.
    pub(crate) fn encode<'a>(
        &'a self,
        write: impl FnOnce(
            &Envelope,
            Vec<(&'a str, TensorWriter<'a>)>,
        ) -> tensorwire::Result<Writer<'a>>,
    ) -> tensorwire::Result<Vec<Bytes>> {
        let writers =
            self.tensors.iter().map(|(name, tensor)| Ok((name.as_str(), tensor.writer()?)));
        let writer = write(&self.envelope, writers.collect::<tensorwire::Result<_>>()?)?;
        // Receivers drop gRPC's prefix, and keep the message itself in aligned memory.
        let chunks = writer.aligned_behind(0).to_chunks();

        // Without the buffers that lie inside others, the last one to start holds a piece.
        let mut buffers = Vec::from_iter(self.tensors.iter().map(|(_, tensor)| tensor.buffer()));
        buffers.sort_unstable_by_key(|buffer| buffer.as_ptr());
        buffers.dedup_by(|next, kept| next.as_ptr_range().end <= kept.as_ptr_range().end);
        let share = |lent: &[u8]| {
            buffers[buffers.partition_point(|it| it.as_ptr() <= lent.as_ptr()) - 1].slice_ref(lent)
        };
        let shared = chunks.into_iter().map(|chunk| match chunk {
            Cow::Borrowed(lent) => share(lent),
            Cow::Owned(bytes) => bytes.into(),
        });
        Ok(shared.collect())
    }
}
