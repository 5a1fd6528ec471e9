//! The stub for onnxruntime: what it leaves in place, where it points, and what it refuses.

use std::fs;
use std::path::Path;

use tensorwire::{ErrorKind, Input, Model};
use tensorwire_testing::wire::{Wire, message, onnx};
use tensorwire_testing::{testdata, weights};

const LEN: usize = 2048;

fn values(seed: u8) -> Vec<u8> {
    (0..4 * LEN).map(|at| (at % 61) as u8 + seed).collect()
}

fn floats(name: &str, field: u32, seed: u8) -> Wire {
    onnx::tensor(name, onnx::FLOAT, &[LEN as i64]).bytes(field, values(seed))
}

fn node(op: &str, inputs: &[&str], output: &str) -> Wire {
    message().each(1, inputs).bytes(2, output).bytes(4, op)
}

/// A model in which the first payload starts `offset` bytes past a multiple of 64.
fn model_at(offset: usize, graph: &Wire) -> Vec<u8> {
    let padded = |len| onnx::header().bytes(6, " ".repeat(len)).bytes(onnx::GRAPH, graph).0;
    let start = padded(128).windows(4 * LEN).position(|it| it == values(0)).unwrap();
    padded(128 + (64 + offset - start % 64) % 64)
}

/// The names that the stub has as external data. It must read as the model itself does.
fn in_place(path: &Path) -> Vec<String> {
    let model = Model::open(path).unwrap();
    let stub = model.onnx_stub().unwrap();
    let saved = stub.folder().join("stub.onnx");
    fs::write(&saved, stub.bytes()).unwrap();
    let again = Model::open(&saved).unwrap();
    assert_eq!(again.len(), model.len());
    for (ours, theirs) in again.entries().zip(model.entries()) {
        assert_eq!((ours.name(), ours.shape()), (theirs.name(), theirs.shape()));
        assert!(
            weights::streamed(&ours.into()).unwrap() == weights::streamed(&theirs.into()).unwrap()
        );
    }
    let external = again.entries().filter(|it| it.layout().unwrap().file() != Some(&saved));
    let external = Vec::from_iter(external.map(|entry| entry.name().to_owned()));
    assert_eq!(stub.bytes_in_place(), (4 * LEN * external.len()) as u64);
    external
}

#[test]
fn a_misaligned_tensor_stays_only_for_ops_that_are_known_to_take_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    let is_tested = cfg!(target_arch = "x86_64");
    for (ops, offset, stays) in [
        (["Identity", "MatMul"], 1, is_tested),
        (["Reshape", "ReduceSum"], 1, false),
        (["Reshape", "ReduceSum"], 4, false),
        (["Reshape", "ReduceSum"], 0, true),
        (["Einsum", "MatMul"], 32, false),
    ] {
        for field in [onnx::RAW_DATA, onnx::FLOAT_DATA] {
            let nodes = [node(ops[0], &["w"], "a"), node(ops[1], &["a", "x"], "b")];
            let small = onnx::tensor("small", onnx::FLOAT, &[1]).bytes(onnx::RAW_DATA, [1; 4]);
            let initializers = [floats("w", field, 0), small];
            let graph = message().each(onnx::NODE, nodes).each(onnx::INITIALIZER, initializers);
            fs::write(&path, model_at(offset, &graph)).unwrap();
            assert_eq!(in_place(&path), &["w"][..stays.into()], "{ops:?} at {offset}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn constants_and_subgraphs_stay_but_hard_links_are_refused_in_subgraphs() {
    let attribute = |name, field, value: Wire| message().bytes(1, name).bytes(field, value);
    let constant = |name, seed| {
        node("Constant", &[], name)
            .bytes(5, attribute("value", 5, floats("", onnx::RAW_DATA, seed)))
    };
    let nodes = [constant("inner", 1), node("Add", &["inner", "own"], "sum")];
    let branch = message().each(onnx::NODE, nodes).bytes(5, floats("own", onnx::RAW_DATA, 2));
    let choice = node("If", &["x"], "y").bytes(5, attribute("then_branch", 6, branch));
    let nodes = [constant("outer", 0), node("Mul", &["x", "outer"], "z"), choice];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::write(&path, model_at(3, &message().each(onnx::NODE, nodes))).unwrap();
    assert_eq!(in_place(&path), ["outer", "inner", "own"]);
    fs::hard_link(&path, folder.path().join("link")).unwrap();
    assert_eq!(in_place(&path), ["outer"]);
}

fn with_external_data(location: &str) -> Vec<u8> {
    let tensor = onnx::tensor("w", onnx::FLOAT, &[LEN as i64]);
    let tensor = onnx::external(tensor, &[("location", location), ("offset", "3")]);
    onnx::model(onnx::INITIALIZER, [tensor]).0
}

#[test]
fn links_are_resolved_since_onnxruntime_follows_none_out_of_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let [blobs, snapshot] = ["blobs", "snapshot"].map(|name| folder.path().join(name));
    [&blobs, &snapshot].into_iter().for_each(|it| fs::create_dir(it).unwrap());
    let data = [vec![9; 3], values(0)].concat();
    for (name, blob, bytes) in
        [("model.onnx", "1", with_external_data("data")), ("data", "2", data)]
    {
        fs::write(blobs.join(blob), bytes).unwrap();
        std::os::unix::fs::symlink(blobs.join(blob), snapshot.join(name)).unwrap();
    }
    assert_eq!(in_place(&snapshot.join("model.onnx")), ["w"]);
    let stub = Model::open(&snapshot).unwrap().onnx_stub().unwrap();
    assert_eq!(stub.folder(), blobs.canonicalize().unwrap());
}

#[test]
fn a_file_that_is_replaced_is_noticed_before_and_after() {
    for replaced in ["model.onnx", "data"] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("model.onnx"), with_external_data("data")).unwrap();
        fs::write(path("data"), [0; 4 * LEN + 3]).unwrap();
        let model = Model::open(path("model.onnx")).unwrap();
        let stub = model.onnx_stub().unwrap();
        stub.check_files().unwrap();
        fs::copy(path(replaced), path("new")).unwrap();
        fs::rename(path("new"), path(replaced)).unwrap();
        for error in [stub.check_files().unwrap_err(), model.onnx_stub().unwrap_err()] {
            assert!(error.to_string().contains("has changed"), "{error}");
            assert!(error.file().unwrap().ends_with(replaced), "{error}");
        }
    }
}

#[test]
fn what_onnxruntime_could_not_map_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::write(folder.path().join("short"), [0; 9]).unwrap();
    for location in ["short", "absent", "../outside"] {
        fs::write(&path, with_external_data(location)).unwrap();
        assert_eq!(Model::open(&path).unwrap().onnx_stub().unwrap_err().tensor(), Some("w"));
    }
    let kind = |input: Input| Model::open(input).unwrap().onnx_stub().unwrap_err().kind();
    let in_memory = Input::bytes(fs::read(testdata::path("mlp.onnx")).unwrap());
    assert_eq!(kind(in_memory), ErrorKind::Unsupported);
    assert_eq!(kind(testdata::path("mlp").into()), ErrorKind::Mismatch);
}
