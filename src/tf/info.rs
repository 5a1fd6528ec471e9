//! What graphs and Predict messages say about themselves, apart from their nodes and tensors.

use alloc::{borrow::Cow, collections::BTreeMap, vec::Vec};

use super::{ModelSpec, SignatureDef};
use crate::error::Result;
use crate::limits::Limits;
use crate::message::{BadText, Decoder, Field};
use crate::wire::Value;

/// The description of one meta graph, from [`Model::meta_graphs`](crate::Model::meta_graphs).
///
/// A field that the file lacks is zero or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MetaGraphInfo<'a> {
    /// The tags by which a loader picks it, such as `serve`.
    pub tags: Vec<Cow<'a, str>>,
    /// The release of TensorFlow that wrote it.
    pub tensorflow_version: Cow<'a, str>,
    /// That release's commit.
    pub tensorflow_git_version: Cow<'a, str>,
    /// The version of the graph format that its writer had.
    pub producer: i32,
    /// The oldest version of the graph format that may read it.
    pub min_consumer: i32,
    /// Its signatures, by name.
    pub signatures: BTreeMap<Cow<'a, str>, SignatureDef<'a>>,
}

impl<'a> MetaGraphInfo<'a> {
    pub(crate) fn of_saved_model(bytes: &'a [u8], limits: &Limits) -> Result<Vec<Self>> {
        let mut all = Vec::<Self>::new();
        decoder(bytes, limits).pick(|decoder, number, value| {
            let (2, Value::Bytes(_)) = (number, value) else { return Ok(false) };
            let info = decoder.push(&mut all)?;
            decoder.pick_in(value, |d, n, value| info.meta_graph_field(d, n, value))
        })?;
        Ok(all)
    }

    pub(crate) fn of_meta_graph(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        let mut info = Self::default();
        decoder(bytes, limits).pick(|d, n, v| info.meta_graph_field(d, n, v))?;
        Ok(info)
    }

    pub(crate) fn of_graph(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        let mut info = Self::default();
        decoder(bytes, limits).pick(|d, n, value| info.graph_field(d, n, value))?;
        Ok(info)
    }

    /// Reads the `meta_info_def`, `graph_def` or `signature_def` of a MetaGraphDef.
    fn meta_graph_field(&mut self, d: &mut Decoder<'a>, n: u32, value: Value<'a>) -> Result<bool> {
        match n {
            1 => d.pick_in(value, |d, n, value| match n {
                4 => self.tags.read(n, value, d),
                5 => self.tensorflow_version.read(n, value, d),
                6 => self.tensorflow_git_version.read(n, value, d),
                _ => Ok(false),
            }),
            2 => d.pick_in(value, |d, n, value| self.graph_field(d, n, value)),
            5 => self.signatures.read(n, value, d),
            _ => Ok(false),
        }
    }

    /// Reads the `versions` of a GraphDef.
    fn graph_field(&mut self, d: &mut Decoder<'a>, n: u32, value: Value<'a>) -> Result<bool> {
        match n {
            4 => d.pick_in(value, |d, n, value| match n {
                1 => self.producer.read(n, value, d),
                2 => self.min_consumer.read(n, value, d),
                _ => Ok(false),
            }),
            _ => Ok(false),
        }
    }
}

impl<'a> ModelSpec<'a> {
    pub(crate) fn of_request(bytes: &'a [u8], limits: &Limits) -> Result<Option<Self>> {
        Self::in_field(decoder(bytes, limits), 1)
    }

    pub(crate) fn of_response(bytes: &'a [u8], limits: &Limits) -> Result<Option<Self>> {
        Self::in_field(decoder(bytes, limits), 2)
    }

    fn in_field(mut d: Decoder<'a>, field: u32) -> Result<Option<Self>> {
        let mut spec = None;
        d.pick(|d, n, value| Ok(n == field && spec.read(n, value, d)?))?;
        Ok(spec)
    }
}

fn decoder<'a>(message: &'a [u8], limits: &Limits) -> Decoder<'a> {
    Decoder::new(message, limits, BadText::Refuse)
}
