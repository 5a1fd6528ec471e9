//! What TensorFlow's loaders do with a meta graph: which nodes they run, and what they feed them.

use std::collections::{HashMap, HashSet};

use super::origin::leads_outside;
use crate::jobs::audit::with_root;
use crate::jobs::protobuf::{StoredMessage, tables};
use crate::tf::{Encoding, MetaGraphInfo, TensorInfo};
use crate::{Format, Model, Result};

/// Why a node is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Occasion {
    /// For a signature, or a function that Python can call.
    Serving,
    /// By an initialiser, with the assets fed.
    Initialising,
    /// By the saver's restore op, with the checkpoint's prefix fed.
    Restoring,
    /// By the saver's save op, likewise.
    Saving,
}

/// A file that the loader finds in `assets/`, and whose path it feeds to a node.
pub(in crate::jobs::audit) struct Asset {
    pub node: String,
    pub filename: String,
    pub leads_outside: bool,
}

/// What Python's loader hands to one of a function's last parameters.
#[derive(Clone, Copy)]
pub(super) enum Capture {
    /// By its position among [`Loader::assets`].
    Asset(usize),
    /// By its position among [`Loader::constants`].
    Constant(usize),
    Other,
}

/// One meta graph, as a loader sees it. Nodes go by name.
#[derive(Default)]
pub(in crate::jobs::audit) struct Loader {
    pub assets: Vec<Asset>,
    /// The identifier of an object, and the JSON with which Keras describes it in older exports.
    pub metadata: Vec<(String, String)>,
    pub(super) roots: Vec<(String, Occasion)>,
    /// Without signatures, whoever uses the graph picks the nodes to run.
    pub(super) has_signatures: bool,
    pub(super) signature_inputs: HashSet<String>,
    pub(super) saver_filename: String,
    /// The functions that Python can call.
    pub(super) functions: HashMap<String, Vec<Capture>>,
    /// The constants that Python makes objects of.
    pub(super) constants: Vec<String>,
}

impl Loader {
    /// One for each main graph of a TensorFlow model.
    pub(in crate::jobs::audit) fn all(model: &Model) -> Result<Vec<Self>> {
        if !matches!(model.format(), Format::TfSavedModel | Format::TfMetaGraph) {
            return Ok(Vec::new());
        }
        let (mut loaders, mut infos) = (Vec::new(), model.meta_graphs()?.into_iter());
        let mut read = |meta: &StoredMessage<'_>| {
            loaders.extend(infos.next().map(|info| Self::read(meta, &info)).transpose()?);
            Ok(())
        };
        with_root(model, |root| match model.format() {
            Format::TfSavedModel => root.for_each_message("meta_graphs", |meta| read(&meta)),
            _ => read(root),
        })?;
        Ok(loaders)
    }

    /// The nodes that something outside the graph asks for.
    pub(in crate::jobs::audit) fn fetched(&self) -> impl Iterator<Item = &str> {
        self.roots.iter().map(|(name, _)| &**name).chain(self.constants.iter().map(String::as_str))
    }

    fn read(meta: &StoredMessage<'_>, info: &MetaGraphInfo<'_>) -> Result<Self> {
        let mut loader = Self::default();
        loader.signatures(info);
        if let Some(saver) = meta.message("saver_def")? {
            let node = |field| saver.text(field).map(|tensor| node_of(&tensor).to_owned());
            loader.saver_filename = node("filename_tensor_name")?;
            loader.roots.push((node("save_tensor_name")?, Occasion::Saving));
            loader.roots.push((node("restore_op_name")?, Occasion::Restoring));
        }
        meta.for_each_message("asset_file_def", |asset| loader.asset(&asset))?;
        if let Some(graph) = meta.message("object_graph_def")? {
            loader.object_graph(&graph)?;
        }
        meta.for_each_entry("collection_def", |key, collection| {
            collection.map_or(Ok(()), |collection| loader.collection(&key, &collection))
        })?;
        Ok(loader)
    }

    fn signatures(&mut self, info: &MetaGraphInfo<'_>) {
        for (key, signature) in &info.signatures {
            let is_initialiser = key == "__saved_model_init_op";
            let occasion = if is_initialiser { Occasion::Initialising } else { Occasion::Serving };
            self.has_signatures = true;
            for output in signature.outputs.values() {
                for_each_node(output, &mut |name| self.roots.push((name.into(), occasion)));
            }
            for input in signature.inputs.values() {
                for_each_node(input, &mut |name| _ = self.signature_inputs.insert(name.into()));
            }
        }
    }

    /// Loaders run the nodes of several collections, and training loops those of others.
    fn collection(&mut self, key: &str, collection: &StoredMessage<'_>) -> Result<()> {
        if let Some(nodes) = collection.message("node_list")? {
            nodes.for_each("value", |_, name| {
                self.roots.push((node_of(&nodes.text_of(&name)?).into(), Occasion::Initialising));
                Ok(())
            })?;
        }
        // TF1's place for assets counts only while the newer one is empty.
        if key == "saved_model_assets"
            && self.assets.is_empty()
            && let Some(items) = collection.message("any_list")?
        {
            items.for_each_message("value", |any| {
                let value = any.get("value").and_then(|it| it.last.payload()).unwrap_or_default();
                self.asset(&StoredMessage::root(any.file, &tables::TF_ASSET_FILE_DEF, value)?)
            })?;
        }
        Ok(())
    }

    fn asset(&mut self, asset: &StoredMessage<'_>) -> Result<()> {
        let tensor = asset.message("tensor_info")?.map(|info| info.text("name")).transpose()?;
        let (node, filename) =
            (node_of(&tensor.unwrap_or_default()).into(), asset.text("filename")?);
        self.assets.push(Asset { node, leads_outside: leads_outside(&filename), filename });
        Ok(())
    }

    fn object_graph(&mut self, graph: &StoredMessage<'_>) -> Result<()> {
        let mut objects = Vec::new();
        graph.for_each_message("nodes", |it| {
            self.object(&it).map(|capture| objects.push(capture))
        })?;
        graph.for_each_entry("concrete_functions", |name, function| {
            let ids = function.map(|it| it.ints("bound_inputs")).transpose()?.unwrap_or_default();
            let object = |id: i32| objects.get(id as usize).copied().unwrap_or(Capture::Other);
            self.functions.insert(name, ids.into_iter().map(object).collect());
            Ok(())
        })
    }

    /// Reads a `SavedObject`, and tells what a function gets that captures it.
    fn object(&mut self, object: &StoredMessage<'_>) -> Result<Capture> {
        if let Some(user) = object.message("user_object")? {
            let (identifier, json) = (user.text("identifier")?, user.text("metadata")?);
            self.metadata.extend((!json.is_empty()).then_some((identifier, json)));
        } else if let Some(asset) = object.message("asset")? {
            return Ok(Capture::Asset(asset.int("asset_file_def_index") as usize));
        } else if let Some(constant) = object.message("constant")? {
            self.constants.push(constant.text("operation")?);
            return Ok(Capture::Constant(self.constants.len() - 1));
        }
        for (kind, names) in [
            ("function", "concrete_functions"),
            ("bare_concrete_function", "concrete_function_name"),
        ] {
            let Some(function) = object.message(kind)? else { continue };
            function.for_each(names, |_, name| {
                self.functions.entry(function.text_of(&name)?).or_default();
                Ok(())
            })?;
        }
        Ok(Capture::Other)
    }
}

fn for_each_node(info: &TensorInfo<'_>, visit: &mut impl FnMut(&str)) {
    match &info.encoding {
        Some(Encoding::Name(name)) => visit(node_of(name)),
        Some(Encoding::CooSparse(sparse)) => {
            visit(node_of(&sparse.values_tensor_name));
            visit(node_of(&sparse.indices_tensor_name));
            visit(node_of(&sparse.dense_shape_tensor_name));
        }
        Some(Encoding::CompositeTensor(composite)) => {
            composite.components.iter().for_each(|component| for_each_node(component, visit));
        }
        _ => {}
    }
}

/// The node in `node`, `node:0` or `^node`.
fn node_of(tensor: &str) -> &str {
    tensor.trim_start_matches('^').split(':').next().unwrap_or_default()
}
