//! What TensorFlow's loaders do with a meta graph: which nodes they run, and what they feed them.

use std::collections::{HashMap, HashSet};

use super::origin::leads_outside;
use crate::jobs::audit::message::{MergedMessage, ProtobufFile};
use crate::jobs::protobuf::error::{Error, Result};
use crate::tf::{Encoding, MetaGraphInfo, TensorInfo};
use crate::{Format, Message, Model};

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
    /// By its position.
    Asset(usize),
    /// By its position among [`Loader::constants`].
    Constant(usize),
    Other,
}

/// The JSON with which Keras describes an object in older exports.
pub(in crate::jobs::audit) struct ObjectMetadata {
    pub identifier: String,
    pub json: String,
}

/// One meta graph, as a loader sees it. Nodes go by name.
#[derive(Default)]
pub(in crate::jobs::audit) struct Loader {
    pub assets: Vec<Asset>,
    pub metadata: Vec<ObjectMetadata>,
    pub(super) roots: Vec<(String, Occasion)>,
    /// Without any, whoever uses the graph picks the nodes to run.
    pub(super) has_signatures: bool,
    pub(super) signature_inputs: HashSet<String>,
    pub(super) saver_filename: String,
    /// The functions that Python can call.
    pub(super) functions: HashMap<String, Vec<Capture>>,
    /// The constants that Python makes objects of.
    pub(super) constants: Vec<String>,
}

impl Loader {
    /// One for each main graph of a TensorFlow model, whose root file is `root`.
    pub(in crate::jobs::audit) fn all(
        model: &Model,
        root: &ProtobufFile,
    ) -> crate::Result<Vec<Self>> {
        const META_GRAPHS: u32 = 2;
        let metas = match model.format() {
            Format::TfSavedModel => root.root().messages(META_GRAPHS).map(Vec::from_iter),
            Format::TfMetaGraph => Ok(vec![root.root()]),
            _ => return Ok(Vec::new()),
        };
        let metas = metas.map_err(|error| root.blame(error))?.into_iter().zip(model.meta_graphs()?);
        metas
            .map(|(meta, info)| Self::read(&meta, &info).map_err(|error| root.blame(error)))
            .collect()
    }

    /// The nodes that something outside the graph asks for.
    pub(in crate::jobs::audit) fn fetched(&self) -> impl Iterator<Item = &str> {
        self.roots.iter().map(|(name, _)| &**name).chain(self.constants.iter().map(String::as_str))
    }

    fn read(meta: &MergedMessage<'_>, info: &MetaGraphInfo<'_>) -> Result<Self> {
        const SAVER_DEF: u32 = 3;
        const ASSET_FILE_DEF: u32 = 6;
        const OBJECT_GRAPH_DEF: u32 = 7;
        let mut loader = Self::default();
        loader.signatures(info);
        loader.saver(&meta.message(SAVER_DEF)?)?;
        loader.assets = meta.messages(ASSET_FILE_DEF)?.map(asset).collect::<Result<_>>()?;
        loader.object_graph(&meta.message(OBJECT_GRAPH_DEF)?)?;
        loader.collections(meta)?;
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

    fn saver(&mut self, saver: &MergedMessage<'_>) -> Result<()> {
        const FILENAME_TENSOR_NAME: u32 = 1;
        const SAVE_TENSOR_NAME: u32 = 2;
        const RESTORE_OP_NAME: u32 = 3;
        self.saver_filename = node_of(&saver.text(FILENAME_TENSOR_NAME)?).into();
        self.roots.push((node_of(&saver.text(SAVE_TENSOR_NAME)?).into(), Occasion::Saving));
        self.roots.push((node_of(&saver.text(RESTORE_OP_NAME)?).into(), Occasion::Restoring));
        Ok(())
    }

    /// Loaders run the nodes of several collections, and training loops those of others.
    fn collections(&mut self, meta: &MergedMessage<'_>) -> Result<()> {
        const COLLECTION_DEF: u32 = 4;
        const NODE_LIST: u32 = 1;
        const ANY_LIST: u32 = 5;
        const ITEMS: u32 = 1;
        const ANY_VALUE: u32 = 2;
        for (key, collection) in meta.map(COLLECTION_DEF)? {
            match collection.oneof(&[NODE_LIST, 2, 3, 4, ANY_LIST])? {
                (NODE_LIST, nodes) => {
                    for name in nodes.texts(ITEMS)? {
                        self.roots.push((node_of(&name).into(), Occasion::Initialising));
                    }
                }
                // TF1's place for assets counts only while the newer one is empty.
                (ANY_LIST, items) if key == "saved_model_assets" && self.assets.is_empty() => {
                    for any in items.messages(ITEMS)? {
                        let value = any.last(ANY_VALUE)?.unwrap_or_default();
                        self.assets.push(asset(meta.file.message(value))?);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn object_graph(&mut self, graph: &MergedMessage<'_>) -> Result<()> {
        const NODES: u32 = 1;
        const CONCRETE_FUNCTIONS: u32 = 2;
        const BOUND_INPUTS: u32 = 2;
        let objects = graph.messages(NODES)?.map(|object| self.object(&object));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        for (name, function) in graph.map(CONCRETE_FUNCTIONS)? {
            let object = |id: i32| objects.get(id as usize).copied().unwrap_or(Capture::Other);
            let captures = function.ints(BOUND_INPUTS)?.into_iter().map(object).collect();
            self.functions.insert(name, captures);
        }
        Ok(())
    }

    /// Reads a `SavedObject`, and tells what a function gets that captures it.
    fn object(&mut self, object: &MergedMessage<'_>) -> Result<Capture> {
        const USER_OBJECT: u32 = 4;
        const ASSET: u32 = 5;
        const FUNCTION: u32 = 6;
        const BARE_CONCRETE_FUNCTION: u32 = 8;
        const CONSTANT: u32 = 9;
        const KINDS: [u32; 8] = [4, 5, 6, 7, 8, 9, 10, 12];
        /// Each kind has what names it in its first field.
        const SUBJECT: u32 = 1;
        const METADATA: u32 = 3;
        match object.oneof(&KINDS)? {
            (USER_OBJECT, user) => {
                let (identifier, json) = (user.text(SUBJECT)?, user.text(METADATA)?);
                self.metadata
                    .extend((!json.is_empty()).then_some(ObjectMetadata { identifier, json }));
            }
            (FUNCTION | BARE_CONCRETE_FUNCTION, function) => {
                for name in function.texts(SUBJECT)? {
                    self.functions.entry(name).or_default();
                }
            }
            (ASSET, asset) => return Ok(Capture::Asset(asset.int(SUBJECT)? as usize)),
            (CONSTANT, constant) => {
                self.constants.push(constant.text(SUBJECT)?);
                return Ok(Capture::Constant(self.constants.len() - 1));
            }
            _ => {}
        }
        Ok(Capture::Other)
    }
}

fn asset(asset: MergedMessage<'_>) -> Result<Asset> {
    const TENSOR_INFO: u32 = 1;
    const FILENAME: u32 = 2;
    let info = asset.message(TENSOR_INFO)?.joined()?;
    let damaged =
        |cause| Error::malformed(asset.spans[0].start, format_args!("in an asset: {cause}"));
    let node = match TensorInfo::decode(&info).map_err(damaged)?.encoding {
        Some(Encoding::Name(name)) => node_of(&name).into(),
        _ => String::new(),
    };
    let filename = asset.text(FILENAME)?;
    Ok(Asset { node, leads_outside: leads_outside(&filename), filename })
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
