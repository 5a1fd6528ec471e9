//! What a format has to supply, and what it is given for that.
//!
//! A format is one implementation of [`Container`] and one row in `format/mod.rs`.

use std::ops::Range;
use std::path::Path;

use super::graph::Graph;
use super::{Claim, HumanNames, Lister, Missing, Probe};
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::io::listing::{Role, Roles};
use crate::proto::Schema;

pub(crate) trait Container: Sync {
    /// Whether root files of this format are usually called so.
    fn is_named(&self, _file: &Path) -> bool {
        false
    }

    /// Tells a search for models what the files in a folder are, as far as their names say.
    fn assign_roles(&self, roles: &mut Roles<'_>) -> Result<()> {
        let role = if self.is_model() { Role::Model } else { Role::Data };
        roles.assign(|_, name| self.is_named(name).then_some(role));
        Ok(())
    }

    /// Whether a file of this format is a model, rather than data that may lie beside one.
    fn is_model(&self) -> bool {
        false
    }

    /// Advice for a model that lacks a file, if that may be there under another name.
    fn renamed_files(&self, _root: &Path) -> Option<String> {
        None
    }

    /// How sure it is that the root file has this format.
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim>;

    /// The root file's message, if it is one. Opening by range then reads its outline, and
    /// [`Self::list`] finds that in [`Lister::root`].
    fn schema(&self) -> Option<&'static Schema> {
        None
    }

    /// Adds each tensor, with the plan for reading it.
    fn list(&self, lister: &mut Lister<'_>) -> Result<()>;

    /// The ranges of one of the model's files that are the format's own structure, whether or not
    /// values lie within them. By default that is all of the root file, and none of any other.
    fn framing(&self, file: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        Ok(file.whole_if_root())
    }

    /// Walks the nodes, if the format has any.
    fn graph<'m>(&self, _catalog: &'m Catalog) -> Result<Option<Graph<'m>>> {
        Ok(None)
    }

    /// What the graph needs, and the model's files do not give.
    fn missing(&self, _catalog: &Catalog) -> Result<Vec<Missing>> {
        Ok(Vec::new())
    }

    /// The names that people gave to entries, where those are not the stored ones.
    fn human_names(&self, _catalog: &Catalog) -> Result<HumanNames> {
        Ok(HumanNames::new())
    }

    /// For each entry, whether it belongs to an optimizer. Empty if none can.
    fn optimizer_state(&self, _catalog: &Catalog) -> Vec<bool> {
        Vec::new()
    }

    /// A stored name without the part that all of them have.
    fn short_name<'n>(&self, _name: &'n str) -> Option<&'n str> {
        None
    }

    /// Whether other readers still accept the file with padding in it.
    fn can_be_aligned(&self) -> bool {
        false
    }
}
