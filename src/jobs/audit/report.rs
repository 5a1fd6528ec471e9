use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;

use crate::jobs::report::{Cause, excerpt, lossy_path};
use crate::{Error, Format};

/// The most findings of one kind, or names in a note, that a report keeps.
const MOST_KEPT: usize = 1000;
const MOST_ERRORS: usize = 10;

named_enum! {
    /// What a [`Finding`] is about. It displays, parses and serializes as its [name](Self::name).
    enum Kind {
        /// It runs Python, or a program that is carried in the model and that the audit cannot read.
        Code = "code",
        /// It reads or lists files.
        FileRead = "file_read",
        /// It creates, changes or deletes files.
        FileWrite = "file_write",
        /// It talks to other processes or machines.
        Network = "network",
        /// Its op is neither in the tables nor a function of the model, so it could do anything.
        UnknownOp = "unknown_op",
        /// A file holds bytes that are no part of the model.
        UnusedBytes = "unused_bytes",
        /// The folder or archive holds a file that a framework could load, or that cannot be looked at.
        Unaudited = "unaudited",
    }
    parses(Mismatch, "kind of finding")
}

/// Something that a model could do, or holds, beyond computing with tensors.
///
/// Its text comes from the file, cut to 1,000 bytes. Escape it before it reaches a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: Kind,
    /// The op, as `domain.op` outside the default domain, or the class of a layer.
    pub op: Option<String>,
    /// The name of the node, layer or tensor. A node without one goes by its first output.
    pub node: Option<String>,
    /// The function, subgraph or meta graph that holds it. Empty at the top level.
    pub scope: String,
    /// What it could do, and when.
    pub detail: String,
    /// The paths or addresses that it is given, as far as they are constants.
    pub paths: Vec<String>,
    /// The file, for what is not in the graph.
    #[serde(serialize_with = "lossy_path")]
    pub file: Option<PathBuf>,
    /// How many bytes of that file are unused.
    pub bytes: Option<u64>,
    /// The largest of their ranges, in the order of the file.
    pub ranges: Vec<Range<u64>>,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// Tensors that no node uses.
    UnusedWeights,
    /// Files in the model's folder that the model does not name.
    UnnamedFiles,
    /// Assets or variables that the model names, and that are not there.
    MissingFiles,
}

/// Something worth knowing, which is no reason to refuse a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// How many such things there are.
    pub count: u64,
    /// The names of the first thousand.
    pub names: Vec<String>,
}

/// What [`audit`](super::audit) found. It serializes to the JSON of `tensorwire audit`.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether all of the model was looked at, and every finding is [allowed](Self::allow).
    pub ok: bool,
    /// The findings that are not allowed, up to a thousand of each kind.
    pub findings: Vec<Finding>,
    /// The findings that are allowed.
    pub allowed: Vec<Finding>,
    /// What the model was read as.
    pub format: Format,
    /// How many findings there are of each kind that has any, allowed or not.
    pub counts: BTreeMap<Kind, u64>,
    /// The notes, one for each kind.
    pub notes: Vec<Note>,
    /// The first ten reasons why a part of the model could not be looked at.
    pub errors: Vec<Cause>,
    /// How many nodes have each op.
    pub ops: BTreeMap<String, u64>,
}

impl Report {
    /// Whether all of the model was looked at, and every finding is of one of these kinds.
    pub fn is_ok(&self, allowed: &[Kind]) -> bool {
        self.errors.is_empty() && self.counts.keys().all(|kind| allowed.contains(kind))
    }

    /// Accepts the findings of these kinds, and no others.
    #[must_use]
    pub fn allow(self, kinds: &[Kind]) -> Self {
        let ok = self.is_ok(kinds);
        let all = self.findings.into_iter().chain(self.allowed);
        let (allowed, findings) = all.partition(|finding| kinds.contains(&finding.kind));
        Self { ok, findings, allowed, ..self }
    }

    pub(super) fn new(format: Format) -> Self {
        let (ok, findings, allowed, counts, notes, errors, ops) = Default::default();
        Self { ok, findings, allowed, format, counts, notes, errors, ops }
    }

    /// Counts a finding. If it is among those that are kept, `place` fills in where it is.
    pub(super) fn add(
        &mut self,
        kind: Kind,
        detail: impl fmt::Display,
        place: impl FnOnce(&mut Finding),
    ) {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        if *count <= MOST_KEPT as u64 {
            let (op, node, scope, paths, file, bytes, ranges) = Default::default();
            let detail = detail.to_string();
            let mut finding = Finding { kind, op, node, scope, detail, paths, file, bytes, ranges };
            place(&mut finding);
            self.findings.push(finding);
        }
    }

    pub(super) fn note(&mut self, kind: NoteKind, name: &str) {
        let at = self.notes.iter().position(|note| note.kind == kind).unwrap_or_else(|| {
            self.notes.push(Note { kind, count: 0, names: Vec::new() });
            self.notes.len() - 1
        });
        let note = &mut self.notes[at];
        note.count += 1;
        if note.names.len() < MOST_KEPT {
            note.names.push(excerpt(name));
        }
    }

    /// The value of a step that worked. The error of one that did not is kept.
    pub(super) fn attempt<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.fail(error)).ok()
    }

    pub(super) fn fail(&mut self, error: Error) {
        if self.errors.len() < MOST_ERRORS {
            self.errors.push(error.into());
        }
    }
}
