//! What graphs say about themselves, apart from their nodes and tensors.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::SignatureDef;
use super::schema::{graph, meta_graph, meta_info, saved_model, versions};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::message::{BadText, Decoder, Field};
use crate::proto::Value;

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
            let (saved_model::META_GRAPHS, Value::Bytes(_)) = (number, value) else {
                return Ok(false);
            };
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
            meta_graph::META_INFO_DEF => d.pick_in(value, |d, n, value| match n {
                meta_info::TAGS => self.tags.read(n, value, d),
                meta_info::TENSORFLOW_VERSION => self.tensorflow_version.read(n, value, d),
                meta_info::TENSORFLOW_GIT_VERSION => self.tensorflow_git_version.read(n, value, d),
                _ => Ok(false),
            }),
            meta_graph::GRAPH_DEF => d.pick_in(value, |d, n, value| self.graph_field(d, n, value)),
            meta_graph::SIGNATURE_DEF => self.signatures.read(n, value, d),
            _ => Ok(false),
        }
    }

    /// Reads the `versions` of a GraphDef.
    fn graph_field(&mut self, d: &mut Decoder<'a>, n: u32, value: Value<'a>) -> Result<bool> {
        match n {
            graph::VERSIONS => d.pick_in(value, |d, n, value| match n {
                versions::PRODUCER => self.producer.read(n, value, d),
                versions::MIN_CONSUMER => self.min_consumer.read(n, value, d),
                _ => Ok(false),
            }),
            _ => Ok(false),
        }
    }
}

fn decoder<'a>(message: &'a [u8], limits: &Limits) -> Decoder<'a> {
    Decoder::new(message, limits, BadText::Refuse)
}
