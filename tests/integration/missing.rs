//! What a model lacks. TensorFlow refuses to load each model that has lost something here.

use std::fs;

use tensorwire::MissingKind::{self, LostAsset, LostVariables, SeparateVariables, UnseenVariables};
use tensorwire::{Format, Model, Options};
use tensorwire_testing::checkpoint::{entry, index, row};
use tensorwire_testing::files::Files;
use tensorwire_testing::testdata::{cases, path};
use tensorwire_testing::wire::{Wire, message};

const TF1: &str = "tf/saved_model_v1";
const TF2: &str = "tf/saved_model";
const WARM_STARTED: &str = "exports/warm_started";
const ASSET_ONLY: &str = "exports/asset_only";
const FLOAT: i64 = 1;
const DOUBLE: i64 = 2;

/// The files of a SavedModel with its asset, if it has one, but for those that start with `lost`.
fn without(name: &str, lost: &str) -> Files {
    let mut files = Files::of(&Model::read(path(name)).unwrap()).unwrap();
    let asset = fs::read(path(name).join("assets/words.txt"));
    files.0.extend(asset.map(|bytes| ("assets/words.txt".into(), bytes)));
    files.0.retain(|(name, _)| !name.starts_with(lost));
    files
}

/// The model `name` with a checkpoint of these keys, dtypes and shapes.
fn with_variables(name: &str, variables: &[(&str, i64, &[i64])]) -> Files {
    let rows = variables.iter().map(|(key, dtype, shape)| row(0, key, &entry(*dtype, shape, 0, 0)));
    let mut files = without(name, "variables");
    files.0.push(("variables/variables.index".into(), index(rows)));
    files
}

#[track_caller]
fn check_model(model: &Model, expected: &[(MissingKind, &str)]) {
    let missing = model.missing().unwrap();
    assert_eq!(missing.len(), expected.len(), "{missing:?}");
    for (missing, (kind, words)) in missing.iter().zip(expected) {
        assert!(missing.kind() == *kind && missing.to_string().contains(words), "{missing:?}");
    }
}

/// The same from a folder and through a resolver.
#[track_caller]
fn check(files: Files, expected: &[(MissingKind, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    files.write(folder.path()).unwrap();
    check_model(&Model::read(folder.path()).unwrap(), expected);
    check_model(&files.open(&Options::new()).unwrap(), expected);
}

#[test]
fn whole_models_lack_nothing() {
    for case in cases().filter(|case| case.format != Format::TfMetaGraph) {
        check_model(&case.options().read(path(case.name)).unwrap(), &[]);
    }
    for name in [WARM_STARTED, ASSET_ONLY, "exports/local_only"] {
        check_model(&Model::read(path(name)).unwrap(), &[]);
    }
}

#[test]
fn variables_that_are_gone() {
    for name in [TF1, TF2] {
        check(without(name, "variables"), &[(LostVariables, "the graph has 1 variable")]);
        check(with_variables(name, &[]), &[(LostVariables, "variables.index: it is missing or")]);
    }
    check(without(WARM_STARTED, "variables"), &[(LostVariables, "2 variables")]);
    // Its checkpoint holds only the object graph.
    check(without(ASSET_ONLY, "variables"), &[]);
}

#[test]
fn the_variables_of_another_model() {
    let misfit = |files, words| check(files, &[(LostVariables, words)]);
    misfit(with_variables(TF1, &[("other", FLOAT, &[4, 2])]), "\"weights\" is missing");
    misfit(with_variables(TF1, &[("weights", DOUBLE, &[4, 2])]), "is float64, not float32");
    misfit(with_variables(TF1, &[("weights", FLOAT, &[2, 4])]), "[2, 4], not [4, 2]");
    let key = "kernel/.ATTRIBUTES/VARIABLE_VALUE";
    misfit(with_variables(TF2, &[(key, FLOAT, &[3])]), "[3], not [3, 2], and 1 more");
    let warm = |bias, table| {
        with_variables(WARM_STARTED, &[("new/bias", FLOAT, bias), ("table", FLOAT, table)])
    };
    misfit(warm(&[3], &[4, 2]), "\"new/bias\" has the shape [3], not [2]");
    misfit(warm(&[2], &[2, 2]), "\"table\" has the shape [2, 2], not [4, 2]");
    check(with_variables(TF1, &[("more", FLOAT, &[1]), ("weights", FLOAT, &[4, 2])]), &[]);
}

#[test]
fn variables_in_a_v1_checkpoint_are_not_lost() {
    let mut files = without(TF1, "variables");
    let v1 = fs::read(path("checkpoints/v1-dtypes.ckpt")).unwrap();
    files.0.push(("variables/variables".into(), v1));
    check(files, &[(UnseenVariables, "V1 checkpoint")]);
}

#[test]
fn an_asset_that_is_gone() {
    for name in [WARM_STARTED, ASSET_ONLY] {
        check(without(name, "assets"), &[(LostAsset, "words.txt")]);
    }
}

/// A SavedModel with one variable, no saver, and these other fields in its meta graph.
fn with_fields(fields: Wire) -> Files {
    let node = message().bytes(1, "w").bytes(2, "VariableV2").inside(&[2, 1]);
    let meta = message().bytes(1, message().bytes(4, "serve")).raw(node).raw(fields);
    Files(vec![("saved_model.pb".into(), message().int(1, 1).bytes(2, meta).0)])
}

#[test]
fn an_asset_is_not_looked_for_outside() {
    for name in ["../saved_model.pb", "/saved_model.pb", r"..\saved_model.pb"] {
        check(with_fields(message().bytes(2, name).inside(&[6])), &[(LostAsset, "not in assets/")]);
    }
}

#[test]
fn global_variables_without_a_saver() {
    let collection = message().bytes(1, "variables").inside(&[4]);
    check(with_fields(collection), &[(LostVariables, "1 variable")]);
}

#[test]
fn variables_that_only_the_object_graph_declares() {
    let variable = message().int(1, FLOAT).inside(&[7, 1, 7]);
    check(with_fields(variable), &[(LostVariables, "1 variable")]);
}

#[test]
fn bytes_alone_have_variables_that_were_not_seen() {
    let alone = |name| Model::from_bytes(fs::read(path(name).join("saved_model.pb")).unwrap());
    check_model(&alone(TF2).unwrap(), &[(UnseenVariables, "1 variable")]);
    check_model(&alone(ASSET_ONLY).unwrap(), &[]);
}

#[test]
fn a_graph_says_where_its_variables_are() {
    let meta = Model::read(path("tf/graph.meta")).unwrap();
    check_model(&meta, &[(SeparateVariables, "beside it, graph.index")]);
    let graph = message().bytes(1, "w").bytes(2, "VarHandleOp").inside(&[1]);
    check_model(&Model::from_bytes(graph.0).unwrap(), &[(SeparateVariables, "an .index file")]);
}
