//! Rewriting a model so that its large payloads start on 64 bytes.
//!
//! The fields are copied in order, and a padding field goes in front of each payload. Every
//! message around a payload gets a five-byte length, so that no length can move what follows it.
//! A first pass finds those lengths, and a second one streams the output.

use alloc::vec::Vec;
use core::ops::Range;
use std::io;

use crate::container::Format;
use crate::error::{Error, Result, error};
use crate::limits::{Limit, Limits};
use crate::model::Model;
use crate::onnx::relocate::{self, Relocation};
use crate::source::Window;
use crate::wire::Schema;
use crate::wire::ranged::RangedFields;
use crate::wire::writer::{Counter, IoOutput, MAX_MESSAGE, Output, PADDING};

/// Smaller payloads are not worth their padding, and smaller messages can hold no larger ones.
const LARGE: u64 = 1024;

/// What [`Model::write_aligned`] wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Aligned {
    /// The payloads that now start on 64 bytes.
    pub payloads: u64,
    /// The bytes in them.
    pub payload_bytes: u64,
    /// The bytes of the whole output.
    pub output_bytes: u64,
}

impl Model {
    /// Writes this ONNX model or GraphDef with each payload of 1 KiB or more on a 64-byte boundary.
    ///
    /// When the result is mapped, [`View::as_slice`](crate::View::as_slice) succeeds on those
    /// tensors. Other readers skip the padding, and aligning it again changes nothing. External
    /// data is neither copied nor changed: the result names the same files, relative to itself.
    ///
    /// `out` needs no buffer, and is not flushed.
    ///
    /// ```no_run
    /// let model = tensorwire::Model::open("model.onnx")?;
    /// let aligned = model.write_aligned(std::fs::File::create("aligned.onnx")?)?;
    /// println!("{} weights are plain slices now", aligned.payloads);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model has another format or is damaged, or if padding would take it past the 2 GiB
    /// that other readers accept; nothing has been written then. If `out` fails.
    pub fn write_aligned(&self, out: impl io::Write) -> Result<Aligned> {
        self.rewrite(&Relocation::default(), out)
    }

    /// As [`write_aligned`](Self::write_aligned), but also moves all external data into `data`,
    /// which the result expects at `location`, relative to itself.
    ///
    /// Each tensor there starts on 64 bytes, or on 4 KiB if it is that large. Bytes that no tensor
    /// uses are left behind, and so are the checksums that were declared for the old files.
    ///
    /// # Errors
    ///
    /// Also if `location` leads out of the model's folder, or if external data is missing.
    pub fn write_aligned_with_data(
        &self,
        out: impl io::Write,
        location: &str,
        data: impl io::Write,
    ) -> Result<Aligned> {
        let relocation = match self.format() {
            Format::Onnx => relocate::plan(self, location).map_err(|error| self.locate(error))?,
            _ => Relocation::default(),
        };
        let mut aligned = self.rewrite(&relocation, out)?;
        relocation.write_data(self.sources(), data)?;
        aligned.payloads += relocation.moves.len() as u64;
        aligned.payload_bytes += relocation.moves.iter().map(|(from, _)| from.len).sum::<u64>();
        Ok(aligned)
    }

    fn rewrite(&self, relocation: &Relocation, out: impl io::Write) -> Result<Aligned> {
        let (format, container) = (self.format(), self.format().container());
        let Some(schema) = container.schema().filter(|_| container.can_be_aligned()) else {
            let error = error!(Unsupported, "only onnx and tf-graph can be aligned, not {format}");
            return Err(self.locate(error));
        };
        let (mut lengths, replaced) = (Vec::new(), &relocation.messages[..]);
        let aligned = Rewriter::<Counter>::run(self, schema, replaced, &mut lengths, None)?;
        if self.root().size() <= MAX_MESSAGE as u64 && aligned.output_bytes > MAX_MESSAGE as u64 {
            let error = error!(Unsupported, "padding would take it past protobuf's 2 GiB");
            return Err(self.locate(error));
        }
        let mut result = Ok(aligned);
        IoOutput::write(out, |out| {
            result = Rewriter::run(self, schema, replaced, &mut lengths, Some(out));
        })
        .map_err(|error| Error::io("write the aligned model", error))?;
        result
    }
}

struct Rewriter<'p, O> {
    input: Window<'p>,
    /// The first pass has none, and reads no payload.
    out: Option<&'p mut O>,
    limits: &'p Limits,
    /// The messages that are still to be replaced, and by what.
    replaced: &'p [(Range<u64>, Vec<u8>)],
    /// The new length of each message that is entered. The first pass writes zeros and finds them.
    lengths: &'p mut Vec<u64>,
    entered: usize,
    aligned: Aligned,
}

impl<'p, O: Output> Rewriter<'p, O> {
    fn run(
        model: &'p Model,
        root: &Schema,
        replaced: &'p [(Range<u64>, Vec<u8>)],
        lengths: &'p mut Vec<u64>,
        out: Option<&'p mut O>,
    ) -> Result<Aligned> {
        let (size, limits) = (model.root().size(), model.limits());
        let input = Window::new(model.root(), size);
        let mut pass =
            Self { input, out, limits, replaced, lengths, entered: 0, aligned: Aligned::default() };
        pass.rewrite(root, RangedFields::new(0..size, limits)).map_err(|e| model.locate(e))?;
        Ok(pass.aligned)
    }

    fn rewrite(&mut self, schema: &Schema, mut fields: RangedFields) -> Result<()> {
        while let Some(field) = fields.next(&mut self.input)? {
            if let [(old, new), rest @ ..] = self.replaced
                && field.payload().as_ref() == Some(old)
            {
                self.bytes_field(field.number, new);
                self.replaced = rest;
                continue;
            }
            let changes = |payload: &Range<u64>| {
                payload.end - payload.start >= LARGE
                    || self.replaced.first().is_some_and(|(old, _)| payload.contains(&old.start))
            };
            match (field.payload().filter(changes), schema.message(field.number)) {
                _ if schema.is_tensor() && field.number == PADDING && field.payload().is_some() => {
                }
                (Some(payload), Some(inner)) => {
                    self.enter(field.number, inner, fields.nested(payload)?)?
                }
                (Some(payload), None) if schema.elements.contains(&field.number) => {
                    self.padding(
                        (self.aligned.output_bytes + payload.start - field.whole.start) as usize,
                    );
                    self.copy(field.whole)?;
                    self.aligned.payloads += 1;
                    self.aligned.payload_bytes += payload.end - payload.start;
                }
                _ => self.copy(field.whole)?,
            }
        }
        Ok(())
    }

    fn enter(&mut self, number: u32, schema: &Schema, fields: RangedFields) -> Result<()> {
        let slot = self.entered;
        self.entered += 1;
        if slot == self.lengths.len() {
            // The list doubles as it grows.
            let memory = 2 * size_of_val(self.lengths.as_slice()) as u64;
            self.limits.check(Limit::Memory, memory, "the lengths of the aligned messages")?;
            self.lengths.push(0);
        }
        self.delimited_tag(number);
        self.wide_length(self.lengths[slot] as usize);
        let start = self.aligned.output_bytes;
        self.rewrite(schema, fields)?;
        self.lengths[slot] = self.aligned.output_bytes - start;
        if self.lengths[slot] >> usize::BITS.min(35) != 0 {
            return Err(error!(
                Unsupported,
                "padding would make a message too long for its length"
            ));
        }
        Ok(())
    }

    fn copy(&mut self, range: Range<u64>) -> Result<()> {
        self.aligned.output_bytes += range.end - range.start;
        let Some(out) = &mut self.out else { return Ok(()) };
        self.input.for_each_chunk(range.start, range.end, |chunk| out.put(chunk))
    }
}

impl<O: Output> Output for Rewriter<'_, O> {
    fn put(&mut self, bytes: &[u8]) {
        self.aligned.output_bytes += bytes.len() as u64;
        self.out.iter_mut().for_each(|out| out.put(bytes));
    }
}
