//! What graphs and Predict messages say about themselves, apart from their nodes and tensors.

use alloc::{borrow::Cow, collections::BTreeMap, vec, vec::Vec};

use super::schema::{graph, meta_graph, meta_info, predict, saved_model, versions};
use super::{ModelSpec, SignatureDef};
use crate::error::Result;
use crate::limits::Limits;
use crate::message::{BadText, Decoder, Field};
use crate::wire::Value;
use crate::{Format, Model};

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

impl Model {
    /// The tags, versions and signatures of each meta graph of a SavedModel, or of a MetaGraphDef.
    ///
    /// A GraphDef has one entry, with only its versions. Any other format has none.
    ///
    /// # Errors
    ///
    /// If those parts, which opening the model skips, are damaged or past a limit.
    pub fn meta_graphs(&self) -> Result<Vec<MetaGraphInfo<'_>>> {
        let (bytes, limits) = (self.structure(), self.limits());
        let found = if self.format() == Format::TfSavedModel {
            MetaGraphInfo::of_saved_model(bytes, limits)
        } else if self.format() == Format::TfMetaGraph {
            MetaGraphInfo::of_meta_graph(bytes, limits).map(|one| vec![one])
        } else if self.format() == Format::TfGraph {
            MetaGraphInfo::of_graph(bytes, limits).map(|one| vec![one])
        } else {
            Ok(Vec::new())
        };
        found.map_err(|error| self.locate(error))
    }

    /// The model that a Predict request or response names, if this is one and it names any.
    ///
    /// # Errors
    ///
    /// If that part, which opening the model skips, is damaged.
    pub fn model_spec(&self) -> Result<Option<ModelSpec<'_>>> {
        let fields = [
            (Format::TfPredictRequest, predict::REQUEST_SPEC),
            (Format::TfPredictResponse, predict::RESPONSE_SPEC),
        ];
        let mut spec = None;
        if let Some((_, field)) = fields.into_iter().find(|&(format, _)| format == self.format()) {
            decoder(self.structure(), self.limits())
                .pick(|d, n, value| Ok(n == field && spec.read(n, value, d)?))
                .map_err(|error| self.locate(error))?;
        }
        Ok(spec)
    }
}

impl<'a> MetaGraphInfo<'a> {
    fn of_saved_model(bytes: &'a [u8], limits: &Limits) -> Result<Vec<Self>> {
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

    fn of_meta_graph(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        let mut info = Self::default();
        decoder(bytes, limits).pick(|d, n, v| info.meta_graph_field(d, n, v))?;
        Ok(info)
    }

    fn of_graph(bytes: &'a [u8], limits: &Limits) -> Result<Self> {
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
