//! Rewriting a model so that its large payloads start on 64 bytes.
//!
//! The fields are copied in order, and a padding field goes in front of each payload. Every
//! message around a payload gets a five-byte length, so that no length can move what follows it.
//! A first pass finds those lengths, and a second one streams the output.

use std::io;
use std::ops::Range;

use super::Format;
use super::onnx::relocate::Relocation;
use crate::base::error::{Error, Result, error};
use crate::base::limits::{Limit, Limits};
use crate::catalog::Catalog;
use crate::io::Window;
use crate::proto::Schema;
use crate::proto::ranged::RangedFields;
use crate::proto::writer::{Counter, IoOutput, MAX_MESSAGE, Output, PADDING};

/// Smaller payloads are not worth their padding, and smaller messages can hold no larger ones.
const LARGE: u64 = 1024;

/// What [`Model::write_aligned`](crate::Model::write_aligned) wrote.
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

/// Writes the aligned root file of a model.
pub(crate) fn rewrite(
    catalog: &Catalog,
    format: Format,
    relocation: &Relocation,
    out: impl io::Write,
) -> Result<Aligned> {
    let container = catalog.container;
    let Some(schema) = container.schema().filter(|_| container.can_be_aligned()) else {
        let error = error!(Unsupported, "only onnx and tf-graph can be aligned, not {format}");
        return Err(catalog.locate(error));
    };
    let (mut lengths, replaced) = (Vec::new(), &relocation.messages[..]);
    let aligned = Rewriter::<Counter>::run(catalog, schema, replaced, &mut lengths, None)?;
    if catalog.root().size() <= MAX_MESSAGE as u64 && aligned.output_bytes > MAX_MESSAGE as u64 {
        let error = error!(Unsupported, "padding would take it past protobuf's 2 GiB");
        return Err(catalog.locate(error));
    }
    let mut result = Ok(aligned);
    IoOutput::write(out, |out| {
        result = Rewriter::run(catalog, schema, replaced, &mut lengths, Some(out));
    })
    .map_err(|error| Error::io("write the aligned model", error))?;
    result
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
        catalog: &'p Catalog,
        root: &Schema,
        replaced: &'p [(Range<u64>, Vec<u8>)],
        lengths: &'p mut Vec<u64>,
        out: Option<&'p mut O>,
    ) -> Result<Aligned> {
        let (size, limits) = (catalog.root().size(), catalog.limits());
        let input = Window::new(catalog.root(), size);
        let mut pass =
            Self { input, out, limits, replaced, lengths, entered: 0, aligned: Aligned::default() };
        pass.rewrite(root, RangedFields::new(0..size, limits)).map_err(|e| catalog.locate(e))?;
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
                _ if schema.is_leaf() && field.number == PADDING && field.payload().is_some() => {}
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
