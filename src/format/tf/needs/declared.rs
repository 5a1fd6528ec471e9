//! What a meta graph says about its saver and its assets. It needs no [`Graph`](crate::graph::Graph).

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::tf::nodes::is_variable_op;
use crate::format::tf::schema::{
    any, any_list, asset_file, collection, graph, map_entry, meta_graph, node, saved_model,
    saved_object, saved_object_graph, saver,
};
use crate::proto::{Fields, Value};

#[derive(Default)]
pub(super) struct Declared<'a> {
    /// The node that a loader runs to restore the variables. Empty if there is none.
    pub restore_op: &'a [u8],
    /// Names in `assets/`.
    pub assets: Vec<&'a [u8]>,
    pub variable_nodes: u64,
    /// The variables in TF2's object graph.
    pub variable_objects: u64,
    /// Whether TF1 counts any variable as one to save, unlike those of a metric.
    pub has_global_variables: bool,
}

impl<'a> Declared<'a> {
    pub(super) fn of_saved_model(mut root: Fields<'a>, limits: &Limits) -> Result<Vec<Self>> {
        let (mut meta_graphs, mut budget) = (Vec::new(), Budget::new(limits));
        while let Some(meta) = root.next_message(saved_model::META_GRAPHS)? {
            let declared = Self::read(meta, &mut budget)?;
            budget.push(&mut meta_graphs, declared)?;
        }
        Ok(meta_graphs)
    }

    pub(super) fn of_meta_graph(meta: Fields<'a>, limits: &Limits) -> Result<Self> {
        Self::read(meta, &mut Budget::new(limits))
    }

    fn read(mut meta: Fields<'a>, budget: &mut Budget) -> Result<Self> {
        let mut declared = Self::default();
        while let Some((number, value)) = meta.next()? {
            let Value::Bytes(bytes) = value else { continue };
            let field = meta.nested(bytes)?;
            match number {
                meta_graph::GRAPH_DEF => declared.variable_nodes += count_variables(field)?,
                meta_graph::SAVER_DEF => {
                    let name = field.last_bytes(saver::RESTORE_OP_NAME)?;
                    declared.restore_op = name.unwrap_or(declared.restore_op);
                }
                meta_graph::COLLECTION_DEF => declared.add_collection(field, budget)?,
                meta_graph::ASSET_FILE_DEF => declared.add_asset(field, budget)?,
                meta_graph::OBJECT_GRAPH_DEF => declared.add_objects(field)?,
                _ => {}
            }
        }
        Ok(declared)
    }

    fn add_collection(&mut self, mut entry: Fields<'a>, budget: &mut Budget) -> Result<()> {
        let key = entry.last_bytes(map_entry::KEY)?;
        self.has_global_variables |= key == Some(b"variables");
        if key == Some(b"saved_model_assets")
            && let Some(mut value) = entry.next_message(map_entry::VALUE)?
            && let Some(mut list) = value.next_message(collection::ANY_LIST)?
        {
            while let Some(mut item) = list.next_message(any_list::VALUE)? {
                item.next_message(any::VALUE)?
                    .map_or(Ok(()), |file| self.add_asset(file, budget))?;
            }
        }
        Ok(())
    }

    fn add_objects(&mut self, mut graph: Fields<'a>) -> Result<()> {
        while let Some(object) = graph.next_message(saved_object_graph::NODES)? {
            self.variable_objects +=
                u64::from(object.last_bytes(saved_object::VARIABLE)?.is_some());
        }
        Ok(())
    }

    fn add_asset(&mut self, file: Fields<'a>, budget: &mut Budget) -> Result<()> {
        let name = file.last_bytes(asset_file::FILENAME)?;
        name.map_or(Ok(()), |name| budget.push(&mut self.assets, name))
    }
}

/// How many of a `GraphDef`'s own nodes are variables.
pub(super) fn count_variables(mut graph: Fields<'_>) -> Result<u64> {
    let mut count = 0;
    while let Some(node) = graph.next_message(graph::NODE)? {
        count += u64::from(node.last_bytes(node::OP)?.is_some_and(is_variable_op));
    }
    Ok(count)
}
