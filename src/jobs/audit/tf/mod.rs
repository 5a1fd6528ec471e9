//! The parts of the audit that only TensorFlow needs: where paths come from, and Keras's layers.

pub(super) mod keras;
mod loader;
mod origin;
mod reach;
mod trace;

pub(super) use self::loader::Loader;
use self::loader::{Capture, Occasion};
pub(super) use self::origin::Origin;
use self::origin::{Origins, leads_outside};
pub(super) use self::trace::PathTracer;
use super::ops::Operand;
use crate::graph::{Graph, Node, Scope, ScopeKind};

impl<'g> PathTracer<'g> {
    /// All that these operands of a node may be. An absent attribute has a harmless default.
    pub(super) fn operands(&mut self, node: Node<'g>, operands: &[Operand]) -> Vec<Origin> {
        let mut origins = Origins::default();
        for &operand in operands {
            origins.add_all(match operand {
                Operand::Attribute(name) => trace::attribute(node, name).unwrap_or_default(),
                Operand::Input(index) => match self.input(node, index) {
                    Origins(none) if none.is_empty() => Origin::Unknown.into(),
                    some => some,
                },
            });
        }
        origins.0
    }

    /// Why a saver's or a table's op is a finding, if it is one. It ends the finding's sentence.
    pub(super) fn misuse(
        &self,
        node: Node<'g>,
        origins: &[Origin],
        writes: bool,
    ) -> Option<&'static str> {
        let is_expected = |occasion, origin: &Origin| match (origin, occasion) {
            (Origin::Checkpoint, None | Some(Occasion::Saving)) | (Origin::OtherSaver, None) => {
                true
            }
            (Origin::Checkpoint, Some(Occasion::Restoring)) | (Origin::Asset, _) => !writes,
            (Origin::UnfedAsset(_), None | Some(Occasion::Initialising)) => !writes,
            (Origin::Checkpoint | Origin::OtherSaver | Origin::UnfedAsset(_), Some(_)) => false,
            (Origin::Constant(_) | Origin::Unknown, _) => false,
        };
        let is_misused = |occasion| !origins.iter().all(|origin| is_expected(occasion, origin));
        let occasions = [
            (Occasion::Restoring, " when the model is loaded"),
            (Occasion::Initialising, " when the model is initialised"),
            (Occasion::Serving, " when a signature or function is called"),
            (Occasion::Saving, " other than the checkpoint when the model is saved"),
        ];
        let reached = occasions.into_iter().filter(|&(each, _)| self.reach.includes(node, each));
        if let Some((_, when)) = reached.into_iter().find(|&(each, _)| is_misused(Some(each))) {
            Some(when)
        } else if origins.iter().filter_map(Origin::constant).any(leads_outside) {
            Some(" outside the model")
        } else {
            let is_open = self.loader(node.scope()).is_none_or(|loader| !loader.has_signatures);
            (is_open && is_misused(None)).then_some(" other than a saver's or an asset's")
        }
    }
}

pub(super) fn mains<'g>(graph: &'g Graph<'g>) -> impl Iterator<Item = Scope<'g>> {
    graph.scopes().filter(|scope| scope.kind() == ScopeKind::Main)
}

fn main_of<'g, 'l>(
    scope: Scope<'g>,
    mains: &[(Scope<'g>, &'l Loader)],
) -> Option<(Scope<'g>, &'l Loader)> {
    let main = scope.parent().unwrap_or(scope).position();
    mains.binary_search_by_key(&main, |(main, _)| main.position()).ok().map(|i| mains[i])
}

/// What Python's loader binds to a function's last parameters, if Python can call the function.
fn captures<'g, 'l>(
    function: Scope<'g>,
    mains: &[(Scope<'g>, &'l Loader)],
) -> Option<&'l [Capture]> {
    let (main, loader) = main_of(function, mains)?;
    let name = match main.name() {
        "" => function.name(),
        outer => function.name().strip_prefix(outer)?.strip_prefix('/')?,
    };
    loader.functions.get(name).map(Vec::as_slice)
}
