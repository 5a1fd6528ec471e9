//! No command says "ok" or "equal" of what is not there.

use std::fs;

use tempfile::{TempDir, tempdir};
use tensorwire_testing::archive::Zip;
use tensorwire_testing::wire::{message, onnx};

use crate::files::Folder;
use crate::run::{assert_has, items, pipe, run, testdata};

const FILES: [&str; 4] = [
    "saved_model.pb",
    "assets/words.txt",
    "variables/variables.index",
    "variables/variables.data-00000-of-00001",
];

/// A folder with these files of a model, and its path.
fn copy(model: &str, files: &[&str]) -> (TempDir, String) {
    let folder = tempdir().unwrap();
    for name in files {
        let copy = folder.path().join(name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(testdata(model).join(name), copy).unwrap();
    }
    let path = folder.path().to_str().unwrap().into();
    (folder, path)
}

#[test]
fn a_saved_model_without_its_variables() {
    let (folder, model) = copy("exports/warm_started", &FILES[..2]);
    let report = run(1, &["verify", &model, "--json"]).json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["missing"][0]["kind"], "lost_variables");
    assert_has(&run(1, &["verify", &model]).stdout, "2 variables");
    assert_has(&run(2, &["diff", &model, &model]).stderr, "variables.index");
    assert_has(&run(2, &["convert", &model, &format!("{model}/out.npz")]).stderr, "variables");
    assert!(!folder.path().join("out.npz").exists());
    for command in ["ls", "info"] {
        assert_has(&run(0, &[command, &model]).stderr, "variables.index");
        assert_eq!(run(0, &[command, "exports/warm_started"]).stderr, "");
    }
}

#[test]
fn a_saved_model_without_its_asset() {
    let (_folder, model) = copy("exports/warm_started", &[FILES[0], FILES[2], FILES[3]]);
    assert_has(&run(1, &["verify", &model]).stdout, "words.txt");
    let out = format!("{model}/out.npz");
    let tensors_only = ["diff", &model, &model, "--no-graph"];
    for args in [&["ls", &model][..], &["convert", &model, &out], &tensors_only] {
        assert_has(&run(0, args).stderr, "words.txt");
    }
    assert_has(&run(2, &["diff", "exports/warm_started", &model]).stderr, "words.txt");
}

#[test]
fn another_vocabulary_is_another_model() {
    let (folder, model) = copy("exports/warm_started", &FILES);
    let diff = ["diff", "exports/warm_started", &model, "--json"];
    run(0, &diff);
    let mut words = fs::read(folder.path().join(FILES[1])).unwrap();
    words[0] ^= 1;
    fs::write(folder.path().join(FILES[1]), words).unwrap();
    assert_eq!(run(1, &diff).json()["graph"]["aspect"], "assets");
}

/// A zip of stored members, in which the first `part` is then changed.
fn damaged_zip(members: &[(&str, Vec<u8>)], part: &[u8]) -> Vec<u8> {
    let zip = members.iter().fold(Zip::default(), |zip, (name, bytes)| zip.add(name, bytes, false));
    let mut bytes = zip.finish();
    let at = bytes.windows(part.len()).position(|window| window == part).unwrap();
    bytes[at] ^= 1;
    bytes
}

#[test]
fn an_asset_in_a_zip_has_a_checksum() {
    let read = |name| (name, fs::read(testdata("exports/warm_started").join(name)).unwrap());
    let mut members = FILES.map(read);
    members[1].1 = b"a vocabulary".into();
    let zip = damaged_zip(&members, b"a vocabulary");
    assert_has(&pipe(1, &["verify", "-"], &zip).stdout, "words.txt");
    assert_has(&pipe(2, &["diff", "-", "exports/warm_started"], &zip).stderr, "words.txt");
}

#[test]
fn so_has_a_graph_without_tensors() {
    let graph = |op: &str| onnx::model(onnx::NODE, [message().bytes(2, "y").bytes(4, op)]);
    let folder = Folder::new();
    let zip = damaged_zip(&[("m.onnx", graph("Relu").as_ref().into())], b"Relu");
    let alike = folder.write("m.onnx", graph("Selu").as_ref());
    assert_has(&pipe(2, &["diff", "-", &alike], &zip).stderr, "cannot compare the graphs");
}

#[test]
fn a_damaged_node_is_not_ok() {
    let cut_varint = message().bytes(1, "axes").bytes(8, [0x80]);
    let model = onnx::model(onnx::NODE, [message().bytes(4, "Op").bytes(5, cut_varint)]);
    let report = pipe(1, &["verify", "-", "--json"], model.as_ref()).json();
    assert_eq!(report["file_problems"][0]["status"], "damaged");
}

#[test]
fn a_saved_model_on_standard_input() {
    let bytes = fs::read(testdata("tf/saved_model/saved_model.pb")).unwrap();
    assert!(!items(&pipe(0, &["ls", "-", "--json"], &bytes).json()["tensors"]).is_empty());
    assert_has(&pipe(2, &["verify", "-"], &bytes).stdout, "incomplete");
    assert_has(&pipe(2, &["diff", "-", "tf/saved_model"], &bytes).stderr, "variables/");
}

#[test]
fn a_meta_graph_points_to_its_checkpoint() {
    assert_has(&run(0, &["ls", "tf/graph.meta"]).stderr, "graph.index");
    assert_has(&run(0, &["verify", "tf/graph.meta"]).stdout, "graph.index");
    assert_has(&run(2, &["diff", "tf/graph.meta", "tf/graph.meta"]).stderr, "graph.index");
    let folder = crate::files::Folder::new();
    let args = ["convert", "tf/graph.meta", &folder.path("out.npz"), "--allow-loss"];
    assert_has(&run(2, &args[..3]).stderr, "graph.index; --allow-loss");
    assert_has(&run(0, &args).stderr, "graph.index");
}

#[test]
fn a_damaged_object_graph_changes_no_name_silently() {
    const SHARD: &str = "ckpt-1500.data-00000-of-00001";
    let (folder, model) = copy("mlp", &["ckpt-1500.index", SHARD]);
    let mut shard = fs::read(folder.path().join(SHARD)).unwrap();
    *shard.last_mut().unwrap() ^= 1;
    fs::write(folder.path().join(SHARD), shard).unwrap();

    let out = format!("{model}/out.npz");
    assert_has(&run(2, &["convert", &model, &out, "--human-names"]).stderr, "no human names");
    // The sound tensors can still be saved.
    for flags in [&["--drop-optimizer"][..], &["--include", "*kernel*"]] {
        let args = [&["convert", &model, &out][..], flags].concat();
        assert_has(&run(0, &args).stderr, "no human names");
    }
    assert_has(&run(0, &["ls", &model]).stderr, "no human names");
}
