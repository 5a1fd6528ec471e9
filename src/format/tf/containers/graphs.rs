//! Files that hold a graph: a GraphDef, a SavedModel and a MetaGraphDef.

use std::ops::Range;
use std::path::Path;

use super::Checkpoint;
use crate::base::error::Result;
use crate::catalog::graph::Graph;
use crate::catalog::{
    Catalog, Claim, Container, HumanNames, Lister, Missing, Probe, RootFields, Unread,
};
use crate::format::tf::checkpoint::{table, v2};
use crate::format::tf::schema::{self, graph, meta_graph, meta_info, node, saved_model, versions};
use crate::format::tf::{graph as constants, locate, needs, nodes};
use crate::proto::{BYTES, Schema, VARINT, short_tag};

pub(crate) struct GraphDef;

impl Container for GraphDef {
    fn is_model(&self) -> bool {
        true
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let Some(root) = probe.root() else { return Ok(Claim::No) };
        let has_producer = |found| probe.starts_with(found, short_tag(versions::PRODUCER, VARINT));
        Ok(match root.payload(graph::NODE) {
            Some(first) if is_node(probe, first) => Claim::Certain,
            // An entry of a map has a name too, and a whole message where the op would be.
            Some(first) => {
                let both = probe.inner(first, node::NAME).and(probe.inner(first, node::OP));
                Claim::IfTold.when(both.is_none())
            }
            None if root.varint(graph::NODE).is_some() => Claim::No,
            None if root.payload(graph::VERSIONS).is_some_and(has_producer) => Claim::Likely,
            None => {
                let has = |number| root.payload(number).is_some();
                Claim::IfTold.when(has(graph::LIBRARY) || has(graph::VERSIONS))
            }
        })
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(&schema::GRAPH)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        constants::graph(lister)
    }

    fn graph<'m>(&self, catalog: &'m Catalog) -> Result<Option<Graph<'m>>> {
        nodes::graph(catalog).map(Some)
    }

    fn missing(&self, catalog: &Catalog) -> Result<Vec<Missing>> {
        needs::graph(catalog)
    }

    fn can_be_aligned(&self) -> bool {
        true
    }
}

pub(crate) struct SavedModel;

impl Container for SavedModel {
    fn is_named(&self, file: &Path) -> bool {
        file.ends_with(locate::SAVED_MODEL)
    }

    fn is_model(&self) -> bool {
        true
    }

    fn renamed_files(&self, root: &Path) -> Option<String> {
        locate::stray_shards(&root.with_file_name(locate::VARIABLES))
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let Some(root) = probe.root() else { return Ok(Claim::No) };
        let has_version = root.varint(saved_model::SCHEMA_VERSION).is_some();
        let has_info = |meta| probe.starts_with(meta, short_tag(meta_graph::META_INFO_DEF, BYTES));
        Ok(match root.payload(saved_model::META_GRAPHS) {
            _ if has_version && self.is_named(probe.name) => Claim::Named,
            Some(first) if has_version && has_info(first) => Claim::Likely,
            // TensorFlow loads it without a version, when it starts as a MetaGraphDef's graph does.
            Some(first) if !has_version && root.payload(meta_graph::META_INFO_DEF).is_none() => {
                match holds_meta_graph(probe, first) {
                    true => Claim::Certain,
                    false if self.is_named(probe.name) => Claim::Named,
                    false => Claim::IfTold,
                }
            }
            found => Claim::IfTold.when(has_version && found.is_some()),
        })
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(&schema::SAVED_MODEL)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        constants::saved_model(lister)?;
        variables(lister)
    }

    fn framing(&self, file: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        let is_index = file.name == Path::new(locate::VARIABLES);
        if is_index { table::framing(file) } else { Ok(file.whole_if_root()) }
    }

    fn graph<'m>(&self, catalog: &'m Catalog) -> Result<Option<Graph<'m>>> {
        nodes::saved_model(catalog).map(Some)
    }

    fn missing(&self, catalog: &Catalog) -> Result<Vec<Missing>> {
        Ok([needs::saved_model(catalog)?, Checkpoint.missing(catalog)?].concat())
    }

    fn human_names(&self, catalog: &Catalog) -> Result<HumanNames> {
        Checkpoint.human_names(catalog)
    }

    fn optimizer_state(&self, catalog: &Catalog) -> Vec<bool> {
        Checkpoint.optimizer_state(catalog)
    }

    fn short_name<'n>(&self, name: &'n str) -> Option<&'n str> {
        Checkpoint.short_name(name)
    }
}

/// Lists a SavedModel's variables. A TF1 export that has none has no index either.
fn variables(lister: &mut Lister<'_>) -> Result<()> {
    let name = Path::new(locate::VARIABLES);
    let has_shards = || -> Result<bool> {
        let names = lister.files.siblings.entries("variables")?;
        Ok(names.keys().any(|name| locate::resembles_data(name.as_encoded_bytes())))
    };
    let index = match lister.files.open(name) {
        Err(error) if error.is_not_found() && !has_shards()? => return Ok(()),
        opened => opened?,
    };
    let file = lister.opened_file(name, index.clone())?;
    v2::index(lister, &*index, file, &locate::index_prefix(name))
}

pub(crate) struct MetaGraphDef;

impl Container for MetaGraphDef {
    fn is_named(&self, file: &Path) -> bool {
        file.extension().is_some_and(|suffix| suffix == "meta")
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let numbers = [meta_graph::META_INFO_DEF, meta_graph::GRAPH_DEF];
        let are_messages = |root: &&RootFields| numbers.iter().all(|&n| root.varint(n).is_none());
        let Some(root) = probe.root().filter(are_messages) else { return Ok(Claim::No) };
        Ok(match numbers.map(|number| root.payload(number)) {
            [None, None] => Claim::No,
            [info, graph] if is_meta_graph(probe, info, graph) => Claim::Certain,
            _ if self.is_named(probe.name) => Claim::Named,
            _ => Claim::IfTold,
        })
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(&schema::META_GRAPH)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        constants::meta_graph(lister)
    }

    fn graph<'m>(&self, catalog: &'m Catalog) -> Result<Option<Graph<'m>>> {
        nodes::meta_graph(catalog).map(Some)
    }

    fn missing(&self, catalog: &Catalog) -> Result<Vec<Missing>> {
        needs::meta_graph(catalog)
    }
}

pub(super) fn holds_meta_graph(probe: &Probe<'_>, message: &Unread) -> bool {
    let [info, graph] =
        [meta_graph::META_INFO_DEF, meta_graph::GRAPH_DEF].map(|n| probe.inner(message, n));
    is_meta_graph(probe, info.as_ref(), graph.as_ref())
}

/// Whether these are a `MetaInfoDef` with a list of ops, or a `GraphDef` with a node.
fn is_meta_graph(probe: &Probe<'_>, info: Option<&Unread>, graph: Option<&Unread>) -> bool {
    let ops = info.and_then(|info| probe.inner(info, meta_info::STRIPPED_OP_LIST));
    let first_node = || probe.inner(graph?, graph::NODE);
    ops.is_some_and(|ops| probe.starts_with(&ops, short_tag(schema::op_list::OP, BYTES)))
        || first_node().is_some_and(|first| is_node(probe, &first))
}

/// Whether this is a `NodeDef`: it has a name, and an op that is an identifier.
fn is_node(probe: &Probe<'_>, message: &Unread) -> bool {
    let is_op = |op: &[u8]| {
        !op.is_empty() && op.iter().all(|&c| c.is_ascii_alphanumeric() || b"_>.-/".contains(&c))
    };
    probe.inner(message, node::NAME).is_some()
        && probe.inner(message, node::OP).is_some_and(|op| is_op(&probe.head(&op, 1024)))
}
