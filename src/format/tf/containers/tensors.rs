//! Files of tensors and nothing else: one bare tensor, records, and Predict messages.

use super::graphs::holds_meta_graph;
use crate::base::error::Result;
use crate::catalog::{Claim, Container, Lister, Probe, RootFields};
use crate::format::inference::Direction;
use crate::format::tf::record::framing::{HEADER_LEN, has_header};
use crate::format::tf::schema::{self, field, model_spec, saved_model, shape};
use crate::format::tf::tensor::typed_field;
use crate::format::tf::{list, record, serving};
use crate::proto::{BYTES, Schema, VARINT, short_tag};

pub(crate) struct BareTensor;

impl Container for BareTensor {
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        const DIM: u8 = short_tag(shape::DIM, BYTES);
        const UNKNOWN_RANK: u8 = short_tag(shape::UNKNOWN_RANK, VARINT);
        let has_dtype = |root: &&RootFields| root.varint(field::DTYPE).is_some();
        let Some(root) = probe.root().filter(has_dtype) else { return Ok(Claim::No) };
        // A tensor has one field of values. These two are a graph and an opset in ONNX.
        let [ints, strings] = [field::INT_VAL, field::STRING_VAL].map(|n| root.payload(n));
        let own = typed_field(schema::dtype(root.varint(field::DTYPE).unwrap_or(0) as i32));
        let has_values = || root.has(own) || root.has(field::TENSOR_CONTENT);
        let holds_message = |run| probe.inner(run, 1).is_some() || probe.inner(run, 5).is_some();
        Ok(match root.payload(field::TENSOR_SHAPE).map(|shape| probe.head(shape, 1)).as_deref() {
            _ if strings.is_some() && ints.is_some_and(holds_message) => Claim::Mistaken,
            Some([] | [DIM | UNKNOWN_RANK]) => Claim::Likely,
            Some(_)
                if root
                    .payload(saved_model::META_GRAPHS)
                    .is_some_and(|first| holds_meta_graph(probe, first)) =>
            {
                Claim::Mistaken
            }
            Some(_) => Claim::No,
            // ONNX has a tensor's data type there, and its values in other fields.
            None if root.varint(field::TENSOR_SHAPE).is_some() && !has_values() => Claim::Mistaken,
            None => Claim::Weak
                .when((field::TENSOR_CONTENT..RootFields::LOW as u32).any(|n| root.has(n))),
        })
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(&schema::TENSOR)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        list::bare_tensor(lister)
    }
}

pub(crate) struct RecordFile;

impl Container for RecordFile {
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        Ok(Claim::Signed.when(has_header(&probe.start(HEADER_LEN))))
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        record::list::records(lister)
    }
}

/// TF Serving's messages look like any other map of names, so they are never detected.
pub(crate) struct Predict {
    schema: &'static Schema,
    /// The field numbers of the `ModelSpec` and of the map of tensors.
    fields: [u32; 2],
}

pub(crate) const REQUEST: Predict =
    Predict { schema: &schema::PREDICT_REQUEST, fields: serving::fields(Direction::Request) };
pub(crate) const RESPONSE: Predict =
    Predict { schema: &schema::PREDICT_RESPONSE, fields: serving::fields(Direction::Response) };

impl Container for Predict {
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let [spec, tensors] = self.fields;
        let Some(root) = probe.root() else { return Ok(Claim::No) };
        // A tensor's shape reads as a map of one scalar, but its dtype is no message.
        let is_tensor = root.varint(tensors).or(root.varint(spec)).is_some();
        // The other message has an entry of its map there, with a tensor in place of a version.
        let version = root.payload(spec).and_then(|spec| probe.inner(spec, model_spec::VERSION));
        if is_tensor || version.and_then(|it| probe.inner(&it, field::TENSOR_SHAPE)).is_some() {
            return Ok(Claim::Mistaken);
        }
        Ok(Claim::IfTold.when(root.payload(tensors).or(root.payload(spec)).is_some()))
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(self.schema)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        list::tensor_map(lister, self.fields[1]).map_err(|e| e.in_field(self.schema.name))
    }
}
