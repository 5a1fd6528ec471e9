//! What each op of TensorFlow, ONNX and onnxruntime can do.
//!
//! `scripts/op_table.py` keeps the two tables complete. Their columns are:
//!
//! 1. The op; in ONNX's table, `domain:op`.
//! 2. `harmless`, `unclassified`, or the kinds of finding that it can be.
//! 3. When it is one: a [`Rule`]. Absent means always.
//! 4. What gives its paths or addresses: attributes by name, and inputs as `position=name`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Kind;

/// When an op that can do something is a finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rule {
    Always,
    /// Unless its path is empty.
    IfSet,
    /// Unless it takes its protobuf descriptors from the process or from the attribute itself.
    IfDescriptorFile,
    /// If its target is a `file://` or `grpc://` URL, rather than a log.
    ByScheme,
    /// Unless it only gets the paths that the loader gives it: the checkpoint's, or an asset's.
    UnlessLoaderPath,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Input(usize),
    Attribute(&'static str),
}

#[derive(Debug)]
pub(super) struct Op {
    /// None if it is harmless.
    pub kinds: Vec<Kind>,
    pub rule: Rule,
    pub operands: Vec<Operand>,
}

/// The ops that have a class, by domain and name.
pub(super) type OpTable<'a> = HashMap<(&'a str, &'a str), Op>;

const TENSORFLOW_ROWS: &str = include_str!("tensorflow.tsv");
const ONNX_ROWS: &str = include_str!("onnx.tsv");

pub(super) static TENSORFLOW: LazyLock<OpTable<'_>> = LazyLock::new(|| table(TENSORFLOW_ROWS));
pub(super) static ONNX: LazyLock<OpTable<'_>> = LazyLock::new(|| table(ONNX_ROWS));

fn table(rows: &'static str) -> OpTable<'static> {
    rows.lines().filter_map(row).collect()
}

/// `None` for the heading, and for an op without a class, which then counts as unknown.
fn row(line: &'static str) -> Option<((&'static str, &'static str), Op)> {
    let mut columns = line.split('\t');
    let name = columns.next()?;
    let kinds = match columns.next()? {
        "harmless" => Vec::new(),
        kinds => kinds.split(',').map(|kind| kind.parse().ok()).collect::<Option<_>>()?,
    };
    let rule = match columns.next().unwrap_or("always") {
        "always" => Rule::Always,
        "if_set" => Rule::IfSet,
        "if_descriptor_file" => Rule::IfDescriptorFile,
        "by_scheme" => Rule::ByScheme,
        "unless_loader_path" => Rule::UnlessLoaderPath,
        _ => return None,
    };
    let operand = |text: &'static str| match text.split_once('=') {
        Some((position, _)) => position.parse().ok().map(Operand::Input),
        None => Some(Operand::Attribute(text)),
    };
    let operands = columns.flat_map(|list| list.split(',')).map(operand).collect::<Option<_>>()?;
    Some((name.split_once(':').unwrap_or(("", name)), Op { kinds, rule, operands }))
}

#[test]
fn every_op_has_a_class() {
    for line in TENSORFLOW_ROWS.lines().skip(1).chain(ONNX_ROWS.lines().skip(1)) {
        let (_, op) = row(line).unwrap_or_else(|| panic!("{line}"));
        assert!(op.rule == Rule::Always || !op.operands.is_empty(), "{line}");
    }
    assert!(row("New\tunclassified").is_none());
}
