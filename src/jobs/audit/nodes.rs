//! Judges every node by its op, and by its paths where they matter.

use super::ops::{self, Op, OpTable, Rule};
use super::tf::{Loader, Origin, PathTracer};
use super::{Finding, Kind, Report};
use crate::Format;
use crate::base::text::prefix;
use crate::graph::{Graph, Node};
use crate::jobs::report::{excerpt, node_name};

pub(super) fn check<'g>(
    format: Format,
    graph: &'g Graph<'g>,
    loaders: &'g [Loader],
    report: &mut Report,
) {
    let table: &OpTable<'_> = if format == Format::Onnx { &ops::ONNX } else { &ops::TENSORFLOW };
    // Most graphs have no op that takes a path, and need no tracer.
    let (mut tracer, new_tracer) = (None, || PathTracer::new(graph, loaders));
    for node in graph.nodes() {
        // The table goes first: a function cannot take the place of an op.
        match table.get(&(node.domain(), node.op())) {
            Some(op) if op.kinds.is_empty() => {}
            Some(op) => judge(node, op, tracer.get_or_insert_with(new_tracer), report),
            None if node.function().is_some() => {}
            None => add(report, Kind::UnknownOp, node, node.op(), |_| ()),
        }
        // Some ops take the name of an op where they take that of a function.
        for call in node.calls().filter(|call| !call.name().is_empty()) {
            let kinds = match table.get(&("", call.name())) {
                Some(op) => &op.kinds[..],
                None if call.scope().is_some() => &[],
                None => &[Kind::UnknownOp],
            };
            kinds.iter().for_each(|&kind| add(report, kind, node, call.name(), |_| ()));
        }
    }
}

fn judge<'g>(node: Node<'g>, op: &Op, tracer: &mut PathTracer<'g>, report: &mut Report) {
    let origins = tracer.operands(node, &op.operands);
    let is_any = |test: &dyn Fn(&str) -> bool| {
        origins.iter().any(|origin| origin.constant().is_none_or(test))
    };
    let paths = || origins.iter().filter_map(Origin::path).filter(|path| !path.is_empty());
    let mut kinds = op.kinds.clone();
    let mut when = "";
    match op.rule {
        Rule::Always => {}
        Rule::IfSet => kinds.retain(|_| is_any(&|path| !path.is_empty())),
        Rule::IfDescriptorFile => kinds.retain(|_| {
            is_any(&|source| !matches!(source, "" | "local://") && !source.starts_with("bytes://"))
        }),
        Rule::ByScheme => kinds.retain(|&kind| {
            let scheme = if kind == Kind::Network { "grpc://" } else { "file://" };
            is_any(&|url| prefix(url, scheme.len()).eq_ignore_ascii_case(scheme))
        }),
        Rule::UnlessLoaderPath => {
            match tracer.misuse(node, &origins, kinds.contains(&Kind::FileWrite)) {
                Some(misuse) => when = misuse,
                None => return,
            }
        }
    }
    let remote = paths().map(|path| match op.rule {
        Rule::ByScheme => path.strip_prefix("file://").unwrap_or_default(),
        _ => path,
    });
    if !kinds.is_empty() && !kinds.contains(&Kind::Network) && remote.into_iter().any(is_remote) {
        kinds.push(Kind::Network);
    }
    for kind in kinds {
        add(report, kind, node, node.op(), |finding| {
            finding.detail += when;
            finding.paths = paths().map(excerpt).collect();
        });
    }
}

/// Whether TensorFlow would hand a path to a file system such as `gs://` or `s3://`.
fn is_remote(path: &str) -> bool {
    path.split_once("://").is_some_and(|(scheme, _)| {
        let is_scheme = scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        is_scheme && !matches!(scheme, "" | "file" | "ram" | "memmapped")
    })
}

fn add(
    report: &mut Report,
    kind: Kind,
    node: Node<'_>,
    op: &str,
    amend: impl FnOnce(&mut Finding),
) {
    let ability = match kind {
        Kind::Code => "runs code that the audit cannot read",
        Kind::FileRead => "can read files",
        Kind::FileWrite => "can write files",
        Kind::Network => "can use the network",
        _ => "is no known op and no function of the model",
    };
    report.add(kind, ability, |finding| {
        finding.op = Some(match node.domain() {
            "" => excerpt(op),
            domain => format!("{}.{}", excerpt(domain), excerpt(op)),
        });
        finding.node = Some(excerpt(node_name(node)));
        finding.scope = excerpt(node.scope().name());
        amend(finding);
    });
}
