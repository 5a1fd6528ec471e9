use core::{iter::FusedIterator, marker::PhantomData};

use super::Message;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::proto::varint;

/// The messages of a length-delimited stream, from [`Message::decode_delimited`].
///
/// It ends after the first error, whose offset counts from the start of the stream.
///
/// ```
/// use tensorwire::{Message, tf::TensorShapeProto};
///
/// let shapes: [TensorShapeProto; 2] = [[2, 3].into_iter().collect(), Default::default()];
/// let mut stream = Vec::new();
/// shapes.iter().for_each(|shape| shape.encode_delimited(&mut stream));
///
/// let read: Vec<_> = TensorShapeProto::decode_delimited(&stream).collect::<Result<_, _>>()?;
/// assert_eq!(read, shapes);
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone)]
pub struct Delimited<'a, M> {
    stream: &'a [u8],
    rest: &'a [u8],
    limits: Limits,
    failed: bool,
    message: PhantomData<fn() -> M>,
}

impl<'a, M> Delimited<'a, M> {
    pub(super) fn new(stream: &'a [u8], limits: &Limits) -> Self {
        Self { stream, rest: stream, limits: *limits, failed: false, message: PhantomData }
    }

    /// What follows the last message that was decoded. After an error it starts at the length of
    /// the bad message, so a caller whose stream was cut short can add to it and go on.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a, M: Message<'a>> Iterator for Delimited<'a, M> {
    type Item = Result<M>;

    fn next(&mut self) -> Option<Result<M>> {
        if self.failed || self.rest.is_empty() {
            return None;
        }
        let mut rest = self.rest;
        let message = varint::take_delimited(&mut rest)
            .and_then(|bytes| super::decode(bytes, &self.limits))
            .map_err(|error| error.within(self.stream));
        match message {
            Ok(_) => self.rest = rest,
            Err(_) => self.failed = true,
        }
        Some(message)
    }
}

impl<'a, M: Message<'a>> FusedIterator for Delimited<'a, M> {}

debug_as!(Delimited<'_, M> for M, |it| bytes_left: it.rest.len());
