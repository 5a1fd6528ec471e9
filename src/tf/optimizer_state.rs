//! Which entries are optimizer state. The table is built on first use.

use alloc::vec::Vec;

use crate::error::Result;
use crate::model::{Entry, Model};
use crate::tf::checkpoint::object_graph::{ObjectGraph, with_graph};
use crate::tf::optimizer::{self, Stored};

impl Entry<'_> {
    /// Whether this is an optimizer's slot, counter or setting, and no part of the model itself.
    ///
    /// A TF2 object graph tells that. Without one it goes by how keys extend each other and how
    /// shapes fit, and in doubt the answer is no. See also [`Model::check_object_graph`].
    ///
    /// ```
    /// let model = tensorwire::Model::read("testdata/mlp")?;
    /// assert_eq!(model.entries().filter(|entry| entry.is_optimizer_state()).count(), 10);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    pub fn is_optimizer_state(&self) -> bool {
        let model = self.model;
        model.optimizer_state.get_or_init(|| model.find_optimizer_state())[self.position()]
    }
}

impl Model {
    /// Checks the object graph of a TF2 checkpoint or SavedModel, if there is one.
    ///
    /// # Errors
    ///
    /// If it cannot be read. No entry then has a [human name](Entry::human_name), and
    /// [optimizer state](Entry::is_optimizer_state) is told by keys alone.
    pub fn check_object_graph(&self) -> Result<()> {
        with_graph(self, |graph| ObjectGraph::new(graph)?.check()).map(drop)
    }

    fn find_optimizer_state(&self) -> Vec<bool> {
        let stored = self.entries().map(|entry| Stored {
            name: entry.name(),
            shape: entry.shape(),
            is_float: entry.dtype().is_float(),
            is_variable: entry.is_in_checkpoint(),
        });
        let stored: Vec<_> = stored.collect();
        let by_objects = with_graph(self, |graph| optimizer::by_objects(&stored, graph));
        by_objects.ok().flatten().unwrap_or_else(|| optimizer::by_keys(&stored))
    }
}
