//! Rewriting a model so that its large payloads start on 64 bytes.
//!
//! The fields are copied in order, and a padding field goes in front of each payload. Every
//! message around a payload gets a five-byte length, so that no length can move what follows it.
//! A first pass into a counter finds those lengths, and a second one streams the output.

use alloc::vec::Vec;
use std::io;

use crate::error::{Error, Result, error};
use crate::limits::{Limit, Limits};
use crate::model::{Format, Model};
use crate::wire::writer::{Counter, IoOutput, MAX_MESSAGE, Output, PADDING};
use crate::wire::{Fields, Value};

/// Smaller payloads are not worth their padding, and smaller messages can hold no larger ones.
const LARGE: usize = 1024;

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
    /// let model = tensorwire::Model::read("model.onnx")?;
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
        let root = match self.format() {
            Format::Onnx => Kind::Model,
            Format::TfGraph => Kind::GraphDef,
            other => {
                let error =
                    error!(Unsupported, "only onnx and tf-graph can be aligned, not {other}");
                return Err(self.locate(error));
            }
        };
        let (input, limits) = (self.as_bytes(), self.limits());
        let mut lengths = Vec::new();
        let aligned = Rewriter::run(root, input, limits, &mut lengths, &mut Counter::default())
            .map_err(|error| self.locate(error))?;
        if input.len() <= MAX_MESSAGE && aligned.output_bytes > MAX_MESSAGE as u64 {
            let error = error!(Unsupported, "padding would take it past protobuf's 2 GiB");
            return Err(self.locate(error));
        }
        let mut result = Ok(aligned);
        IoOutput::write(out, |out| result = Rewriter::run(root, input, limits, &mut lengths, out))
            .map_err(|error| Error::io("write the aligned model", error))?;
        result.map_err(|error| self.locate(error))
    }
}

/// The messages that can lead to a tensor.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Model,
    TrainingInfo,
    Function,
    Graph,
    Node,
    Attribute,
    SparseTensor,
    OnnxTensor,
    GraphDef,
    Library,
    FunctionDef,
    NodeDef,
    AttrEntry,
    AttrValue,
    ListValue,
    TfTensor,
}

/// What becomes of a length-delimited field.
enum Action {
    Copy,
    Enter(Kind),
    Align,
    Drop,
}

impl Kind {
    fn action(self, number: u32, len: usize) -> Action {
        use Kind::*;
        Action::Enter(match (self, number) {
            (OnnxTensor | TfTensor, PADDING) => return Action::Drop,
            _ if len < LARGE => return Action::Copy,
            // The raw bytes, and packed runs of floats and doubles.
            (OnnxTensor, 4 | 9 | 10) | (TfTensor, 4 | 5 | 6 | 9 | 12) => return Action::Align,

            (Model, 7) | (TrainingInfo, 1 | 2) | (Attribute, 6 | 11) => Graph,
            (Model, 20) => TrainingInfo,
            (Model, 25) => Function,
            (Graph, 1) | (Function, 7) => Node,
            (Node, 5) | (Function, 11) => Attribute,
            (Graph, 15) | (Attribute, 22 | 23) => SparseTensor,
            (Graph, 5) | (Attribute, 5 | 10) | (SparseTensor, 1 | 2) => OnnxTensor,

            (GraphDef, 2) => Library,
            (Library, 1) => FunctionDef,
            (GraphDef, 1) | (FunctionDef, 3) => NodeDef,
            (NodeDef, 5) => AttrEntry,
            (AttrEntry, 2) => AttrValue,
            (AttrValue, 1) => ListValue,
            (AttrValue | ListValue, 8) => TfTensor,
            _ => return Action::Copy,
        })
    }
}

struct Rewriter<'p, S> {
    out: &'p mut S,
    limits: &'p Limits,
    /// The new length of each message that is entered. The first pass writes zeros and finds them.
    lengths: &'p mut Vec<usize>,
    entered: usize,
    offset: Counter,
    aligned: Aligned,
}

impl<'p, S: Output> Rewriter<'p, S> {
    fn run(
        root: Kind,
        input: &[u8],
        limits: &'p Limits,
        lengths: &'p mut Vec<usize>,
        out: &'p mut S,
    ) -> Result<Aligned> {
        let (offset, aligned) = Default::default();
        let mut pass = Self { out, limits, lengths, entered: 0, offset, aligned };
        pass.rewrite(root, Fields::new(input, limits))?;
        Ok(Aligned { output_bytes: pass.offset.0 as u64, ..pass.aligned })
    }

    fn rewrite(&mut self, kind: Kind, mut fields: Fields<'_>) -> Result<()> {
        loop {
            let start = fields.rest();
            let Some((number, value)) = fields.next()? else { return Ok(()) };
            let field = &start[..start.len() - fields.rest().len()];
            let Value::Bytes(payload) = value else {
                self.put(field);
                continue;
            };
            match kind.action(number, payload.len()) {
                Action::Copy => self.put(field),
                Action::Drop => {}
                Action::Enter(inner) => self.enter(number, inner, fields.nested(payload)?)?,
                Action::Align => {
                    self.padding(self.offset.0 + field.len() - payload.len());
                    self.put(field);
                    self.aligned.payloads += 1;
                    self.aligned.payload_bytes += payload.len() as u64;
                }
            }
        }
    }

    fn enter(&mut self, number: u32, kind: Kind, fields: Fields<'_>) -> Result<()> {
        let slot = self.entered;
        self.entered += 1;
        if slot == self.lengths.len() {
            // The list doubles as it grows.
            let memory = 2 * size_of_val(self.lengths.as_slice()) as u64;
            self.limits.check(Limit::Memory, memory, "the lengths of the aligned messages")?;
            self.lengths.push(0);
        }
        self.delimited_tag(number);
        self.wide_length(self.lengths[slot]);
        let start = self.offset.0;
        self.rewrite(kind, fields)?;
        self.lengths[slot] = self.offset.0 - start;
        if self.lengths[slot] as u64 >> 35 != 0 {
            return Err(error!(Unsupported, "padding would take a message past 32 GiB"));
        }
        Ok(())
    }
}

impl<S: Output> Output for Rewriter<'_, S> {
    fn put(&mut self, bytes: &[u8]) {
        self.offset.put(bytes);
        self.out.put(bytes);
    }
}
