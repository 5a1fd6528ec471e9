//! Builders, oracles and checks that the tests, the fuzzers and the scaling script share.

pub mod agree;
pub mod archive;
pub mod calls;
pub mod checkpoint;
pub mod dataset;
pub mod files;
pub mod graph;
pub mod large;
pub mod oracle;
pub mod ranged;
pub mod records;
pub mod repair;
pub mod sources;
pub mod testdata;
pub mod weights;
pub mod wire;

use std::path::Path;

use tensorwire::{Model, Options, Result};

/// Maps a model from `testdata/`, or from a temporary folder that the test no longer writes to.
#[expect(unsafe_code)]
pub fn map(options: &Options, path: impl AsRef<Path>) -> Result<Model> {
    // SAFETY: no test changes a file after it has opened it.
    unsafe { options.map(path) }
}
