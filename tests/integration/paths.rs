//! Whatever path a user has opens the model.

use std::fs;

use tempfile::{TempDir, tempdir};
use tensorwire::{ErrorKind, Model};
use tensorwire_testing::testdata::{case, path};

use crate::malformed::{fault, malformed};

const SHARDED: &str = "checkpoints/sharded";

/// A new folder with the files of a case, but no state file.
fn copy_of(name: &str) -> TempDir {
    let folder = tempdir().unwrap();
    case(name).files().write(folder.path()).unwrap();
    folder
}

/// The case `name` opens by each of these additions to its path.
fn check_suffixes(name: &str, suffixes: &[&str]) {
    for suffix in suffixes {
        case(name).check(Model::read(path(&format!("{name}{suffix}"))));
    }
}

fn open_with_state(state: &str) -> (TempDir, tensorwire::Result<Model>) {
    let folder = copy_of(SHARDED);
    fs::write(folder.path().join("checkpoint"), state).unwrap();
    // A decoy, which only a guess from the file names would choose.
    fs::write(folder.path().join("model.ckpt-8.index"), "").unwrap();
    let model = Model::read(folder.path());
    (folder, model)
}

#[test]
fn a_checkpoint_by_its_folder_state_file_prefix_index_or_shard() {
    let shards = ["/model.ckpt-7.data-00000-of-00003", "/model.ckpt-7.data-00002-of-00003"];
    check_suffixes(SHARDED, &["/", "/checkpoint", "/model.ckpt-7", "/model.ckpt-7.index"]);
    check_suffixes(SHARDED, &shards);
}

#[test]
fn a_checkpoint_with_an_empty_prefix() {
    check_suffixes("checkpoints/empty-prefix", &["", "/", "/.index", "/.data-00000-of-00001"]);
}

#[test]
fn a_v1_checkpoint_by_its_prefix_or_any_shard() {
    let suffixes = ["/model", "/model-00000-of-00002", "/model-00001-of-00002"];
    check_suffixes("checkpoints/v1-sharded", &suffixes);
}

#[test]
fn a_saved_model_by_its_folder_or_its_file() {
    check_suffixes("tf/saved_model", &["/", "/saved_model.pb"]);
}

#[test]
fn the_only_model_in_a_folder() {
    for name in [SHARDED, "onnx/external.onnx"] {
        case(name).check(Model::read(copy_of(name).path()));
    }
}

#[test]
fn a_state_file_that_was_moved_or_written_on_windows() {
    for state in [
        "model_checkpoint_path: \"/home/someone/run 3/model.ckpt-7\"\n",
        "model_checkpoint_path: \"../../elsewhere/model.ckpt-7\"\n",
        "model_checkpoint_path: \"C:\\\\runs\\\\new\\\\model.ckpt-7\"\r\n",
    ] {
        let (_folder, model) = open_with_state(state);
        case(SHARDED).check(model);
    }
}

#[test]
fn a_state_file_that_names_no_checkpoint_beside_it() {
    let stale = open_with_state("model_checkpoint_path: \"model.ckpt-6\"\n");
    fault(ErrorKind::Io, "model.ckpt-6").check(stale.1);
    malformed("model_checkpoint_path").check(open_with_state("").1);
}

#[test]
fn a_folder_with_no_model_or_with_several() {
    fault(ErrorKind::UnknownFormat, "holds no").check(Model::read(tempdir().unwrap().path()));
    fault(ErrorKind::Ambiguous, "several").check(Model::read(path("checkpoints")));
}

#[test]
fn a_path_that_does_not_exist() {
    let error = fault(ErrorKind::Io, "cannot open").check(Model::read(path("absent")));
    assert_eq!(error.file(), Some(&*path("absent")));
}

#[test]
fn a_shard_without_its_index() {
    let folder = copy_of(SHARDED);
    fs::remove_file(folder.path().join("model.ckpt-7.index")).unwrap();
    let opened = Model::read(folder.path().join("model.ckpt-7.data-00000-of-00003"));
    fault(ErrorKind::Io, "model.ckpt-7.index is missing").check(opened);
}

#[test]
fn a_saved_model_that_has_lost_the_index_of_its_variables() {
    let folder = copy_of("tf/saved_model");
    fs::remove_file(folder.path().join("variables/variables.index")).unwrap();
    fault(ErrorKind::Io, "variables.index").check(Model::read(folder.path()));
}
