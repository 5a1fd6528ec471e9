use alloc::{borrow::Cow, vec::Vec};

use super::reader::check_distinct;
use super::{Envelope, Protocol, TensorWriter};
use crate::base::error::{Result, error};
use crate::format::inference::Direction;
use crate::format::message::output_methods;
use crate::format::{kserve, tf};
use crate::proto::writer::{ALIGNMENT, Chunks, Lend, MAX_MESSAGE};

/// A request or a response that is ready to be written, each tensor straight from its owner's memory.
#[derive(Clone, Debug)]
#[must_use]
pub struct Writer<'a> {
    protocol: Protocol,
    direction: Direction,
    envelope: Envelope,
    tensors: Vec<(&'a str, TensorWriter<'a>)>,
    prefix: Option<usize>,
}

impl Protocol {
    /// The request of a [`Predict`](super::Call::Predict) call.
    ///
    /// # Errors
    ///
    /// If a name repeats, the protocol has no place for a dtype or for a field of `envelope`, or
    /// the message would take 2 GiB, which protobuf's own parser refuses.
    pub fn write_request<'a>(
        self,
        envelope: &Envelope,
        inputs: impl IntoIterator<Item = (&'a str, TensorWriter<'a>)>,
    ) -> Result<Writer<'a>> {
        Writer::new(self, Direction::Request, envelope, Vec::from_iter(inputs))
    }

    /// As [`write_request`](Self::write_request), whose errors it has, for the response.
    pub fn write_response<'a>(
        self,
        envelope: &Envelope,
        outputs: impl IntoIterator<Item = (&'a str, TensorWriter<'a>)>,
    ) -> Result<Writer<'a>> {
        if !envelope.outputs.is_empty() {
            return Err(error!(Mismatch, "only a request has a list of wanted outputs"));
        }
        Writer::new(self, Direction::Response, envelope, Vec::from_iter(outputs))
    }
}

impl<'a> Writer<'a> {
    fn new(
        protocol: Protocol,
        direction: Direction,
        envelope: &Envelope,
        mut tensors: Vec<(&'a str, TensorWriter<'a>)>,
    ) -> Result<Self> {
        check_distinct(tensors.iter().map(|&(name, _)| name))?;
        match protocol {
            // A map goes out by key, as protobuf's deterministic form has it.
            Protocol::Tf => {
                tf::serving::check(envelope).map(|()| tensors.sort_by_key(|it| it.0))?
            }
            Protocol::Kserve => kserve::check(direction, envelope, &tensors)?,
        }
        let room_for_padding = 2 * ALIGNMENT * tensors.len();
        let writer =
            Self { protocol, direction, envelope: envelope.clone(), tensors, prefix: None };
        match writer.encoded_len() {
            len if len.saturating_add(room_for_padding) > MAX_MESSAGE => {
                Err(error!(Unsupported, "protobuf messages end at 2 GiB: this has {len} bytes"))
            }
            _ => Ok(writer),
        }
    }

    /// Starts each tensor's numbers a multiple of 64 bytes into a buffer that holds `prefix` other
    /// bytes and then the message. They are then a plain slice for whoever receives into aligned
    /// memory. Give [`GRPC_PREFIX`](super::GRPC_PREFIX) if the receiver keeps gRPC's five bytes in
    /// front, and 0 if it drops them. The padding is a field that readers skip.
    pub fn aligned_behind(self, prefix: usize) -> Self {
        Self { prefix: Some(prefix % ALIGNMENT), ..self }
    }

    output_methods!();

    /// The encoded message in pieces, for a transport that sends them one after another. The values
    /// of a large tensor, or a large string, are a piece that is borrowed.
    pub fn to_chunks(&self) -> Vec<Cow<'a, [u8]>> {
        let mut chunks = Chunks::default();
        self.write(&mut chunks);
        chunks.0
    }

    fn write(&self, out: &mut impl Lend<'a>) {
        let Self { direction, ref envelope, ref tensors, prefix, .. } = *self;
        match self.protocol {
            Protocol::Tf => {
                let tensors = tensors.iter().map(|(name, tensor)| (*name, tensor));
                tf::serving::write(direction, envelope, tensors, prefix, out);
            }
            Protocol::Kserve => kserve::write(direction, envelope, tensors, prefix, out),
        }
    }
}
