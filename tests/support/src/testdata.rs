//! The files in `testdata/`, and what TensorFlow and onnx read from them.

use std::path::{Path, PathBuf};

use tensorwire::{Format, Options};

use crate::files::Files;

/// The path of a file in `testdata/`.
pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(name)
}

/// One block of `expected.tsv`.
#[derive(Debug)]
pub struct Case {
    /// The path that a user would open, within `testdata/`.
    pub name: &'static str,
    /// The format.
    pub format: Format,
    /// Whether the bytes tell the format.
    pub detectable: bool,
    /// A line for each tensor, sorted: name, dtype, shape and digest.
    pub rows: Vec<&'static str>,
}

impl Case {
    /// Options that name the format only if a user would have to.
    pub fn options(&self) -> Options {
        if self.detectable { Options::new() } else { Options::new().format(self.format) }
    }

    /// The files, in memory.
    pub fn files(&self) -> Files {
        Files::of(&self.options().read(path(self.name)).unwrap()).unwrap()
    }
}

/// Every case.
pub fn cases() -> impl Iterator<Item = Case> {
    include_str!("../../../testdata/expected.tsv").split("\n\n").map(|block| {
        let mut lines = block.lines();
        let head: Vec<_> = lines.next().unwrap().split('\t').collect();
        let (format, detectable) = (head[1].parse().unwrap(), head[2] == "detected");
        Case { name: head[0], format, detectable, rows: lines.collect() }
    })
}

/// The case with this name.
pub fn case(name: &str) -> Case {
    cases().find(|case| case.name == name).unwrap()
}
