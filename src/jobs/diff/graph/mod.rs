//! Compares the graphs of two models.

mod declarations;
mod digest;
mod keys;
mod order;
mod outcome;

use std::collections::HashMap;

use self::digest::Digests;
use self::keys::{Digest, DigestKeys};
pub use self::outcome::{Aspect, GraphDifference, Graphs, NodeIdentity};
use crate::base::error::error;
use crate::format::tf::record::list::for_each_unlisted;
use crate::graph::{Graph, Node, ScopeKind};
use crate::jobs::report::first_output;
use crate::{Error, ErrorKind, Format, Model, Result};

pub(super) fn has_graph(model: &Model) -> bool {
    let formats = [Format::Onnx, Format::TfGraph, Format::TfMetaGraph, Format::TfSavedModel];
    formats.contains(&model.format())
}

pub(super) fn compare([a, b]: [&Model; 2]) -> Result<Graphs> {
    if a.format() != b.format() {
        let are_graphs = has_graph(a) && has_graph(b);
        let kind = if are_graphs { ErrorKind::Unsupported } else { ErrorKind::Mismatch };
        return Err(Error::new(kind, format_args!("the models are of two formats")));
    }
    let keys = DigestKeys::default();
    if a.format() == Format::TfRecord {
        let [a, b] = [a, b].map(|it| keys.digest_bytes(|add| for_each_unlisted(&it.catalog, add)));
        return Ok(if a? == b? {
            Graphs::Same
        } else {
            Graphs::differ(Aspect::Records, [None; 2])
        });
    }
    // Only one graph is in memory at a time, unless a node has to be named.
    let outlines = [Outline::new(a, &keys)?, Outline::new(b, &keys)?];
    if outlines[0].nodes != outlines[1].nodes {
        let graphs = [graph_of(a)?, graph_of(b)?];
        return first_node([
            Digests::new(a, &graphs[0], &keys)?,
            Digests::new(b, &graphs[1], &keys)?,
        ]);
    }
    if let Some(aspect) = first_aspect(&outlines[0].aspects, &outlines[1].aspects) {
        return Ok(Graphs::differ(aspect, [None; 2]));
    }
    if keys.digest_assets(a)? != keys.digest_assets(b)? {
        return Ok(Graphs::differ(Aspect::Assets, [None; 2]));
    }
    let doubt = outlines[0].doubt.or(outlines[1].doubt);
    doubt.map_or(Ok(Graphs::Same), |doubt| Err(error!(Unsupported, "{doubt}")))
}

fn graph_of(model: &Model) -> Result<Graph<'_>> {
    // In a zip, only the checksum of the whole member covers the nodes.
    model.check_root()?;
    model.graph()?.ok_or_else(|| error!(Mismatch, "the format {} has no graph", model.format()))
}

/// Digests of a whole graph.
struct Outline {
    nodes: Digest,
    aspects: [(Aspect, Digest); 7],
    doubt: Option<&'static str>,
}

impl Outline {
    fn new(model: &Model, keys: &DigestKeys) -> Result<Self> {
        let graph = graph_of(model)?;
        let mut digests = Digests::new(model, &graph, keys)?;
        if model.is_empty() && digests.nodes.is_empty() {
            digests.doubt = Some("the models have no nodes and no tensors, so nothing to compare");
        }
        let scopes = |are_functions: bool| {
            let scopes = graph.scopes().filter(|scope| scope.kind() != ScopeKind::Subgraph);
            let scopes = scopes.filter(|it| (it.kind() == ScopeKind::Function) == are_functions);
            keys.digest_unordered(scopes.map(|scope| digests.scopes[scope.position()]))
        };

        let info = model.onnx_info()?.unwrap_or_default();
        let [inputs, outputs] = [&info.inputs, &info.outputs]
            .map(|values| keys.digest_unordered(values.iter().map(|it| (&it.name, &it.r#type))));
        let opsets = info.opsets.iter().map(|opset| {
            let domain = opset.domain.as_deref().filter(|&domain| domain != "ai.onnx");
            (domain.unwrap_or_default(), opset.version)
        });
        let metas = model.meta_graphs()?;
        let signatures =
            metas.iter().map(|it| (keys.digest_unordered(it.tags.iter()), &it.signatures));
        // A scope's name has that of its meta graph in front.
        let functions =
            graph.scopes().filter(|scope| scope.kind() == ScopeKind::Function).map(|it| {
                (
                    it.name().rsplit('/').next().unwrap_or_default().into(),
                    digests.scopes[it.position()],
                )
            });
        let aspects = [
            (Aspect::Inputs, inputs),
            (Aspect::Outputs, outputs),
            (Aspect::Opsets, keys.digest_unordered(opsets)),
            (Aspect::Signatures, keys.digest(Vec::from_iter(signatures))),
            (Aspect::Functions, scopes(true)),
            (Aspect::Outputs, scopes(false)),
            (Aspect::Bindings, keys.digest_bindings(model, &functions.collect())?),
        ];
        let nodes = keys.digest_unordered(digests.nodes.iter().map(|&(_, digest)| digest));
        Ok(Self { nodes, aspects, doubt: digests.doubt })
    }
}

/// The first aspect that one list has and the other has not, or with another digest.
fn first_aspect(a: &[(Aspect, Digest)], b: &[(Aspect, Digest)]) -> Option<Aspect> {
    let at = a.iter().zip(b).position(|(a, b)| a != b)?;
    let is_in_both = b.iter().any(|(aspect, _)| *aspect == a[at].0);
    Some(if is_in_both { &b[at].0 } else { &a[at].0 }.clone())
}

/// The first node that the other graph lacks. All that it is made from is in both, so it is a cause
/// and not a consequence.
fn first_node(mut digests: [Digests<'_>; 2]) -> Result<Graphs> {
    let [a, b] = [0, 1].map(|side| {
        let mut others = HashMap::<_, i64>::new();
        digests[1 - side].nodes.iter().for_each(|&(_, it)| *others.entry(it).or_default() += 1);
        let is_unmatched = |&&(_, digest): &&(_, Digest)| {
            let left = others.entry(digest).or_default();
            *left -= 1;
            *left < 0
        };
        Vec::from_iter(digests[side].nodes.iter().filter(is_unmatched).map(|&(node, _)| node))
    });
    let alone = |a, b| Graphs::differ(Aspect::Node, [a, b]);
    let (Some(&first_a), Some(&first_b)) = (a.first(), b.first()) else {
        return Ok(alone(a.first().copied(), b.first().copied()));
    };

    // A node that was put in shows as a new input of the next one, which has kept its name.
    let has_namesake = |node: Node<'_>, others: &[Node<'_>]| {
        others.iter().any(|&other| first_output(other) == first_output(node))
    };
    let (a, b) = match (has_namesake(first_a, &b), has_namesake(first_b, &a)) {
        (true, false) => return Ok(alone(None, Some(first_b))),
        (false, true) => return Ok(alone(Some(first_a), None)),
        (false, false) => (first_a, first_b),
        (true, true) => {
            let namesake = b.iter().find(|&&other| first_output(other) == first_output(first_a));
            (first_a, namesake.copied().unwrap_or(first_b))
        }
    };
    Ok(match first_aspect(&digests[0].aspects(a)?, &digests[1].aspects(b)?) {
        Some(aspect) => Graphs::differ(aspect, [Some(a), Some(b)]),
        None => alone(Some(a), None),
    })
}
