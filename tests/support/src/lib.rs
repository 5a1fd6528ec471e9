//! Builders, oracles and checks that the tests, the fuzzers and the scaling script share.

pub mod agree;
pub mod checkpoint;
pub mod files;
pub mod oracle;
pub mod repair;
pub mod testdata;
pub mod wire;
