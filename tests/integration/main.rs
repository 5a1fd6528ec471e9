//! The library, through its public API.

mod audit;
mod auto_traits;
mod checkpoint_writer;
#[cfg(unix)]
mod containment;
mod defaults;
mod diff;
mod graph;
mod half_floats;
mod layers;
mod limits;
mod listing;
mod loading;
mod lookalikes;
mod malformed;
mod messages;
mod missing;
mod optimizer;
mod paths;
mod records;
mod shortcuts;
mod storage_forms;
#[cfg(unix)]
mod stub;
mod testdata;
mod weights;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Runs `test` on the same random values every time.
fn check<S: Strategy>(cases: u32, values: S, test: impl Fn(S::Value)) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let outcome = TestRunner::new_with_rng(config, rng).run(&values, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}
