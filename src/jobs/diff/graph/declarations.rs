//! Digests of what a model declares beside its nodes, where that changes what it computes.

use std::collections::HashMap;

use super::keys::{Digest, DigestKeys};
use crate::jobs::protobuf::schema::{Kind, Presence};
use crate::jobs::protobuf::{StoredMessage, with_root};
use crate::{Format, Model, Result};

const OF_TF_FUNCTION: [&str; 3] =
    ["signature.input_arg.type", "signature.output_arg.type", "control_ret.value"];
const OF_TRAINING: [&str; 4] = [
    "initialization_binding.key",
    "initialization_binding.value",
    "update_binding.key",
    "update_binding.value",
];
/// What a loader runs, and which function, constant or asset each attribute of an object is.
const OF_META_GRAPH: [&str; 11] = [
    "saver_def.restore_op_name",
    "collection_def.value.node_list.value",
    "collection_def.value.any_list.value.value",
    "asset_file_def.tensor_info.name",
    "asset_file_def.filename",
    "object_graph_def.nodes.children.node_id",
    "object_graph_def.nodes.children.local_name",
    "object_graph_def.nodes.function.concrete_functions",
    "object_graph_def.nodes.bare_concrete_function.concrete_function_name",
    "object_graph_def.nodes.constant.operation",
    "object_graph_def.nodes.asset.asset_file_def_index",
];

/// Digests to take in place of the names of functions, which hold counters of the saving process.
pub(super) type Functions = HashMap<Vec<u8>, Digest>;

impl DigestKeys {
    /// For each function, in the order of the file: its opsets, or its types and side effects.
    pub fn digest_function_headers(&self, model: &Model) -> Result<Vec<Digest>> {
        let path = match model.format() {
            Format::Onnx => "functions",
            Format::TfSavedModel => "meta_graphs.graph_def.library.function",
            Format::TfMetaGraph => "graph_def.library.function",
            _ => "library.function",
        };
        let header = |function: &StoredMessage<'_>| match model.format() {
            Format::Onnx => {
                let opsets = gather(function, "opset_import", &|opset| {
                    let domain =
                        Some(opset.text("domain")?).filter(|it| !["", "ai.onnx"].contains(&&**it));
                    Ok((domain, opset.int("version")))
                });
                Ok(self.digest_unordered(opsets?.iter()))
            }
            _ => self.digest_paths(function, &OF_TF_FUNCTION, &Functions::new()),
        };
        with_root(model, |root| gather(root, path, &header))
    }

    /// Of how the model's functions, variables and assets are bound to each other.
    pub fn digest_bindings(&self, model: &Model, functions: &Functions) -> Result<Digest> {
        let of_meta_graph = |meta: &StoredMessage<'_>| {
            let mut bound = Functions::new();
            if let Some(objects) = meta.message("object_graph_def")? {
                objects.for_each_entry("concrete_functions", |name, function| {
                    let captures = function.map(|it| it.ints("bound_inputs")).transpose()?;
                    let digest = self.digest((functions.get(name.as_bytes()), captures));
                    bound.insert(name.into(), digest);
                    Ok(())
                })?;
            }
            self.digest_paths(meta, &OF_META_GRAPH, &bound)
        };
        let of_training = |it: &StoredMessage<'_>| self.digest_paths(it, &OF_TRAINING, functions);
        let all = with_root(model, |root| match model.format() {
            Format::Onnx => gather(root, "training_info", &of_training),
            Format::TfSavedModel => gather(root, "meta_graphs", &of_meta_graph),
            Format::TfMetaGraph => gather(root, "", &of_meta_graph),
            _ => Ok(Vec::new()),
        });
        Ok(self.digest(all?))
    }

    fn digest_paths(
        &self,
        of: &StoredMessage<'_>,
        paths: &[&str],
        names: &Functions,
    ) -> Result<Digest> {
        let all = paths.iter().map(|path| self.digest_path(of, path, names));
        Ok(self.digest(all.collect::<Result<Vec<_>>>()?))
    }

    /// Of the values that a path of field names leads to, and of how they are grouped.
    fn digest_path(&self, of: &StoredMessage<'_>, path: &str, names: &Functions) -> Result<Digest> {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        let mut parts = Vec::new();
        match of.get(name).map(|known| known.field) {
            Some(map) if map.presence == Presence::Map => {
                let entry = |it: &StoredMessage<'_>| {
                    Ok(self.digest((it.text("key")?, self.digest_path(it, rest, names)?)))
                };
                parts = gather(of, name, &entry)?;
            }
            Some(field) if matches!(field.kind, Kind::Message(_)) => {
                parts = gather(of, name, &|it| self.digest_path(it, rest, names))?;
            }
            _ => of.for_each(name, |field, found| {
                let bytes = of.file.bytes(found.payload().unwrap_or_default())?;
                let value = || self.digest((field.integer(&found), &bytes));
                parts.push(names.get(&bytes).copied().unwrap_or_else(value));
                Ok(())
            })?,
        }
        Ok(self.digest(parts))
    }
}

/// What `read` makes of each message that a path of field names leads to.
fn gather<T>(
    message: &StoredMessage<'_>,
    path: &str,
    read: &dyn Fn(&StoredMessage<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    if path.is_empty() {
        return Ok(vec![read(message)?]);
    }
    let ((name, rest), mut all) = (path.split_once('.').unwrap_or((path, "")), Vec::new());
    let Some(known) = message.get(name) else { return Ok(all) };
    let mut add = |inner| gather(&inner, rest, read).map(|found| all.extend(found));
    match known.field.presence {
        Presence::Map => message.entries(known, &mut drop)?.try_for_each(|entry| add(entry?)),
        Presence::Repeated => message.for_each_message(name, add),
        _ => add(message.merged(known)?),
    }?;
    Ok(all)
}
