//! Tests that change the whole process: they count its allocations, or move its working directory.

mod allocations;
mod damage;
mod dump;

use std::env::set_current_dir;

use tensorwire::Model;
use tensorwire_testing::testdata::{case, path};

#[test]
fn a_relative_path_outlives_the_working_directory() {
    set_current_dir(path("checkpoints")).unwrap();
    let model = Model::read("sharded");
    set_current_dir(path("onnx")).unwrap();
    case("checkpoints/sharded").check(model);
}
