//! The body of a unary gRPC call, which holds one message.
//!
//! ```text
//! [ is compressed: u8 ][ length: big-endian u32 ][ message ]   and, in a response, trailers
//! ```
//!
//! tonic's own codec would copy each message into a buffer to send it, and receives it unaligned.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use http::{HeaderMap, HeaderValue};
use http_body::{Body, Frame};
use http_body_util::BodyExt;
use tensorwire::serving::GRPC_PREFIX;

use crate::{Code, Result, Status};

pub(crate) const CONTENT_TYPE: HeaderValue = HeaderValue::from_static("application/grpc");
const ALIGNMENT: usize = 64;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The body that sends a message, which is in pieces and shorter than 2 GiB.
pub(crate) fn body(pieces: Vec<Bytes>, trailers: Option<HeaderMap>) -> tonic::body::Body {
    struct Frames(VecDeque<Frame<Bytes>>);

    impl Body for Frames {
        type Data = Bytes;
        type Error = Infallible;

        fn poll_frame(
            mut self: Pin<&mut Self>,
            _: &mut Context<'_>,
        ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
            Poll::Ready(self.0.pop_front().map(Ok))
        }

        fn is_end_stream(&self) -> bool {
            self.0.is_empty()
        }
    }

    let len = pieces.iter().map(Bytes::len).sum::<usize>() as u32;
    let prefix = Bytes::from_iter([0].into_iter().chain(len.to_be_bytes()));
    let data = [prefix].into_iter().chain(pieces).map(Frame::data);
    tonic::body::Body::new(Frames(data.chain(trailers.map(Frame::trailers)).collect()))
}

/// Reads a body to its end, and gives its trailers. The message in it may be cut short, since the
/// trailers may tell why. `fault` is the code for a body that breaks the rules.
pub(crate) async fn receive(
    body: impl Body<Data = Bytes, Error: Into<BoxError>>,
    max_len: usize,
    fault: Code,
) -> Result<(Incoming, HeaderMap)> {
    let (mut body, mut trailers) = (pin!(body), HeaderMap::new());
    let mut incoming =
        Incoming { prefix: Vec::new(), buffer: Vec::new(), start: 0, max_len, fault };
    while let Some(frame) = body.frame().await {
        match frame.map_err(|error| Status::from_error(error.into()))?.into_data() {
            Ok(data) => incoming.add(data)?,
            Err(frame) => trailers.extend(frame.into_trailers().unwrap_or_default()),
        }
    }
    Ok((incoming, trailers))
}

/// A message, as far as it has arrived.
pub(crate) struct Incoming {
    prefix: Vec<u8>,
    buffer: Vec<u8>,
    /// The aligned position in `buffer` at which the message starts.
    start: usize,
    max_len: usize,
    fault: Code,
}

impl Incoming {
    pub(crate) fn into_message(self) -> Result<Bytes> {
        match self.declared_len()? {
            Some(len) if len == self.len() => Ok(Bytes::from(self.buffer).slice(self.start..)),
            Some(len) => {
                Err(self.fault(format!("the message ends after {} of {len} bytes", self.len())))
            }
            None => Err(self.fault("the call ended without a message")),
        }
    }

    fn add(&mut self, mut data: Bytes) -> Result<()> {
        let of_prefix = data.len().min(GRPC_PREFIX - self.prefix.len());
        self.prefix.extend_from_slice(&data[..of_prefix]);
        data.advance(of_prefix);
        let Some(declared) = self.declared_len()? else { return Ok(()) };
        if data.len() > declared - self.len() {
            return Err(self.fault("the call has more than one message"));
        }
        if data.len() > self.buffer.capacity() - self.buffer.len() {
            self.grow(self.len() + data.len(), declared)?;
        }
        self.buffer.extend_from_slice(&data);
        Ok(())
    }

    /// The declared length costs a peer nothing, so memory is taken only as bytes arrive: at most
    /// sixteen times as much. The steps end on that length, so a fifteenth is copied again.
    fn grow(&mut self, needed: usize, declared: usize) -> Result<()> {
        let steps = std::iter::successors(Some(declared), |len| Some(len / 16));
        let room = steps.take_while(|&len| len >= needed).last().unwrap_or(declared);
        let mut larger = Vec::<u8>::new();
        let no_memory =
            |_| Status::resource_exhausted(format!("no memory for a message of {declared} bytes"));
        larger.try_reserve_exact(room + ALIGNMENT).map_err(no_memory)?;
        let start = larger.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        larger.resize(start, 0);
        larger.extend_from_slice(&self.buffer[self.start..]);
        (self.buffer, self.start) = (larger, start);
        Ok(())
    }

    fn len(&self) -> usize {
        self.buffer.len() - self.start
    }

    fn declared_len(&self) -> Result<Option<usize>> {
        let [flag, a, b, c, d] = self.prefix[..] else { return Ok(None) };
        match (flag, u32::from_be_bytes([a, b, c, d]) as usize, self.max_len) {
            (1, ..) => Err(Status::unimplemented("compressed messages are not read")),
            (2.., ..) => Err(self.fault("the body is not a gRPC message")),
            (_, len, max) if len > max => Err(Status::resource_exhausted(format!(
                "the message has {len} bytes, and max_message_size is {max}"
            ))),
            (_, len, _) => Ok(Some(len)),
        }
    }

    fn fault(&self, text: impl Into<String>) -> Status {
        Status::new(self.fault, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gather(body: &[u8], piece_len: usize) -> Result<Bytes> {
        let (prefix, buffer) = Default::default();
        let mut incoming =
            Incoming { prefix, buffer, start: 0, max_len: 1 << 20, fault: Code::Internal };
        for piece in body.chunks(piece_len) {
            incoming.add(Bytes::copy_from_slice(piece))?;
            assert!(incoming.buffer.capacity() <= 16 * (incoming.len() + 1) + ALIGNMENT);
        }
        incoming.into_message()
    }

    #[test]
    fn a_message_in_any_pieces_arrives_whole_and_aligned() {
        for len in [0_u32, 1, 15, 16, 17, 4097, 70_000] {
            let message = Vec::from_iter((0..len).map(|i| (i % 251) as u8));
            let body = [&[0][..], &len.to_be_bytes(), &message].concat();
            for piece_len in [1, 3, 5, 6, 1000, usize::MAX] {
                let got = gather(&body, piece_len).unwrap();
                assert_eq!(got, message);
                assert!(len == 0 || got.as_ptr().addr().is_multiple_of(ALIGNMENT));
            }
        }
    }

    #[test]
    fn a_bad_body_is_an_error_that_says_why() {
        for (body, code, text) in [
            (&b""[..], Code::Internal, "without a message"),
            (b"\0\0\0", Code::Internal, "without a message"),
            (b"\0\0\x0f\0\0abc", Code::Internal, "ends after 3 of 983040 bytes"),
            (b"\0\0\0\0\x01ab", Code::Internal, "more than one message"),
            (b"<html>", Code::Internal, "not a gRPC message"),
            (b"\x01\0\0\0\0", Code::Unimplemented, "compressed"),
            (b"\0\xff\xff\xff\xff", Code::ResourceExhausted, "max_message_size is 1048576"),
        ] {
            let error = gather(body, 2).unwrap_err();
            assert!(error.code() == code && error.message().contains(text), "{error}");
        }
    }
}
