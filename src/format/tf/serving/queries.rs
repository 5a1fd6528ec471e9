//! The messages of `GetModelMetadata` and `GetModelStatus`.

use alloc::{borrow::Cow, collections::BTreeMap, string::String, vec::Vec};

use super::lookup::read_entry;
use super::reader::model_in;
use super::writer::write_model;
use crate::base::error::{Excerpt, Result, error};
use crate::base::limits::Limits;
use crate::format::inference::{Envelope, Metadata, TensorSpec, Version};
use crate::format::message::{BadText, Decoder, Field, Message};
use crate::format::tf::schema::map_entry::{KEY, VALUE};
use crate::format::tf::schema::model_metadata::{METADATA, METADATA_FIELD, MODEL_SPEC};
use crate::format::tf::schema::{self, any, model_status, signature_map, version_status};
use crate::format::tf::{DataType, Encoding, SignatureDef, TensorInfo, TensorShapeProto};
use crate::proto::Fields;
use crate::proto::writer::Output;

/// The only kind of metadata that TF Serving has.
const SIGNATURES: &str = "signature_def";
/// Two states of a model's version.
const LOADING: u64 = 20;
const AVAILABLE: u64 = 30;

type Infos<'a> = BTreeMap<Cow<'a, str>, TensorInfo<'a>>;

pub(crate) fn write_query(envelope: &Envelope, wants_metadata: bool) -> Vec<u8> {
    let mut out = Vec::new();
    write_model(MODEL_SPEC, envelope, &mut out);
    out.text_field(METADATA_FIELD, if wants_metadata { SIGNATURES } else { "" });
    out
}

pub(crate) fn read_query(bytes: &[u8], limits: &Limits) -> Result<Envelope> {
    model_in(bytes, MODEL_SPEC, limits)
}

/// The model has one signature, which is the one that `query` names.
pub(crate) fn write_metadata(query: &Envelope, metadata: &Metadata) -> Result<Vec<u8>> {
    let signature = SignatureDef {
        inputs: metadata.inputs.iter().map(info_of).collect::<Result<_>>()?,
        outputs: metadata.outputs.iter().map(info_of).collect::<Result<_>>()?,
        method_name: "tensorflow/serving/predict".into(),
        ..SignatureDef::default()
    };
    let version = query
        .version
        .iter()
        .chain(metadata.versions.last())
        .find(|it| matches!(it, Version::Number(_)));
    let (model, mut out) = (Envelope::new(&*metadata.model), Vec::new());
    write_model(MODEL_SPEC, &Envelope { version: version.cloned(), ..model }, &mut out);
    out.message(METADATA, |entry| {
        entry.text_field(KEY, SIGNATURES);
        entry.message(VALUE, |any| {
            any.text_field(any::TYPE_URL, "type.googleapis.com/tensorflow.serving.SignatureDefMap");
            any.message(any::VALUE, |map| {
                map.message(signature_map::SIGNATURE_DEF, |entry| {
                    entry.text_field(KEY, signature_name(query));
                    entry.bytes_field(VALUE, &signature.to_vec());
                });
            });
        });
    });
    Ok(out)
}

/// Describes the signature that `query` names.
pub(crate) fn read_metadata(query: &Envelope, bytes: &[u8], limits: &Limits) -> Result<Metadata> {
    let (mut root, mut signature_map) = (Fields::new(bytes, limits), &[][..]);
    while let Some(entry) = root.next_message(METADATA)? {
        let (key, value) = read_entry(entry, limits)?;
        for part in value.iter().filter(|_| key == SIGNATURES.as_bytes()) {
            signature_map = part.last_bytes(any::VALUE)?.unwrap_or(signature_map);
        }
    }
    let mut signatures = BTreeMap::<Cow<'_, str>, SignatureDef<'_>>::new();
    Decoder::new(signature_map, limits, BadText::Refuse).pick(|decoder, number, value| {
        Ok(number == signature_map::SIGNATURE_DEF && signatures.read(number, value, decoder)?)
    })?;
    let Some(signature) = signatures.get(signature_name(query)) else {
        let names = Vec::from_iter(signatures.keys().map(|name| &**name)).join(", ");
        let (wanted, names) = (Excerpt(signature_name(query)), Excerpt(&names));
        return Err(error!(NotFound, "the model has no signature \"{wanted}\", only [{names}]"));
    };
    let Envelope { model, version, .. } = model_in(bytes, MODEL_SPEC, limits)?;
    let metadata = Metadata::new(model, specs_of(&signature.inputs), specs_of(&signature.outputs));
    Ok(Metadata { versions: Vec::from_iter(version), ..metadata })
}

fn signature_name(query: &Envelope) -> &str {
    if query.signature.is_empty() { "serving_default" } else { &query.signature }
}

fn info_of(spec: &TensorSpec) -> Result<(Cow<'_, str>, TensorInfo<'_>)> {
    let unknown = || error!(Unsupported, "TensorFlow has no {}", spec.dtype).in_tensor(&spec.name);
    let open_rank = TensorShapeProto { unknown_rank: true, ..TensorShapeProto::default() };
    let info = TensorInfo {
        encoding: Some(Encoding::Name(alloc::format!("{}:0", spec.name).into())),
        dtype: DataType::from_dtype(spec.dtype).ok_or_else(unknown)?,
        tensor_shape: Some(spec.sizes().map_or(open_rank, Iterator::collect)),
        ..TensorInfo::default()
    };
    Ok(((&spec.name).into(), info))
}

fn specs_of(infos: &Infos<'_>) -> Vec<TensorSpec> {
    let spec = |(name, info): (&Cow<'_, str>, &TensorInfo<'_>)| {
        let shape = info.tensor_shape.as_ref().filter(|shape| !shape.unknown_rank);
        let shape = shape.map(|it| it.dim.iter().map(|dim| dim.size.try_into().ok()).collect());
        TensorSpec { name: String::from(&**name), dtype: schema::dtype(info.dtype.0), shape }
    };
    infos.iter().map(spec).collect()
}

pub(crate) fn write_status(query: &Envelope, is_ready: bool) -> Vec<u8> {
    let mut out = Vec::new();
    out.message(model_status::VERSION_STATUS, |out| {
        if let Some(Version::Number(number)) = query.version {
            out.varint_field(version_status::VERSION, number as u64);
        }
        out.varint_field(version_status::STATE, if is_ready { AVAILABLE } else { LOADING });
    });
    out
}

/// Whether any version is available.
pub(crate) fn read_status(mut root: Fields<'_>) -> Result<bool> {
    let mut is_ready = false;
    while let Some(status) = root.next_message(model_status::VERSION_STATUS)? {
        is_ready |= status.last_varint(version_status::STATE)? == AVAILABLE;
    }
    Ok(is_ready)
}
