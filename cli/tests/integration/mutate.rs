use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;
use tensorwire::{ErrorKind, Format, Options};
use tensorwire_testing::wire::message;

use crate::run::{assert_has, items, run, testdata};

fn variants(model: &str, out: &Path, flags: &[&str]) -> Vec<Value> {
    let args = [&["mutate", model, out.to_str().unwrap(), "--json"], flags].concat();
    items(&run(0, &args).json()["variants"]).to_vec()
}

fn read(variant: &Value) -> Vec<u8> {
    fs::read(variant["path"].as_str().unwrap()).unwrap()
}

#[test]
fn a_number_always_gives_the_same_variant_and_each_differs_from_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let all = variants("mlp.onnx", &folder.path().join("a"), &[]);
    let some = variants("mlp.onnx", &folder.path().join("b/c"), &["--start", "7", "--count", "3"]);
    assert_eq!((all.len(), some.len()), (50, 3));
    assert!(some.iter().map(read).eq(all[7..10].iter().map(read)));
    let distinct = BTreeSet::from_iter(all.iter().map(read));
    assert!(distinct.len() > 40 && !distinct.contains(&fs::read(testdata("mlp.onnx")).unwrap()));
}

#[test]
fn no_variant_is_stopped_by_a_checksum_and_many_by_later_checks() {
    for (model, format) in [
        ("mlp", Format::TfCheckpoint),
        ("checkpoints/v1-snappy.ckpt", Format::TfCheckpointV1),
        ("tf/tensors.tfrecord", Format::TfRecord),
        ("tf/tensors.tfrecord.gz", Format::TfRecord),
    ] {
        let (folder, mut refused) = (tempfile::tempdir().unwrap(), 0);
        for variant in variants(model, &folder.path().join("out"), &["--count", "100"]) {
            let opened = Options::new().format(format).open(variant["path"].as_str().unwrap());
            let verified = opened.and_then(|model| {
                // The shard of strings has checksums inside it, which stay as they are.
                let mut numbers = model.entries().filter(|entry| entry.dtype().size().is_some());
                numbers.try_for_each(|entry| entry.verify().map(drop))
            });
            refused += usize::from(verified.is_err());
            assert_ne!(verified.map_err(|it| it.kind()), Err(ErrorKind::Checksum), "{variant}");
        }
        assert!(refused > 20, "{model}: {refused}");
    }
}

#[test]
fn a_variant_has_all_files_of_its_model() {
    for (model, file) in [
        ("onnx/external.onnx", "external.onnx_data"),
        ("exports/warm_started", "assets/words.txt"),
        ("exports/warm_started", "variables/variables.data-00000-of-00001"),
    ] {
        let (folder, original) = (tempfile::tempdir().unwrap(), testdata(model));
        variants(model, &folder.path().join("out"), &["--count", "2"]);
        let original =
            if original.is_dir() { original.join(file) } else { original.with_file_name(file) };
        let copy = folder.path().join("out/000001").join(file);
        assert_eq!(fs::read(copy).unwrap(), fs::read(original).unwrap());
    }
}

#[test]
fn a_refusal_leaves_nothing_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (exists, new) = (folder.path().to_str().unwrap(), folder.path().join("new"));
    assert_has(&run(2, &["mutate", "mlp.onnx", exists]).stderr, "must be a new folder");
    let new = new.to_str().unwrap();
    assert_has(&run(2, &["mutate", "arrays/plain.npy", new]).stderr, "no protobuf fields");
    assert_has(&run(2, &["mutate", "mlp.onnx", new, "--count", "2000000"]).stderr, "--max-work");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_compressed_model_keeps_its_name() {
    let folder = tempfile::tempdir().unwrap();
    variants("tf/tensors.tfrecord.gz", &folder.path().join("out"), &["--count", "1"]);
    assert!(folder.path().join("out/000000/tensors.tfrecord").is_file());
}

#[test]
fn an_asset_that_names_the_graph_does_not_undo_the_change() {
    let (folder, wire) = (tempfile::tempdir().unwrap(), message().bytes(2, "../saved_model.pb"));
    let mut graph = fs::read(testdata("exports/asset_only/saved_model.pb")).unwrap();
    graph.extend(wire.inside(&[2, 6]).0);
    fs::create_dir_all(folder.path().join("m/assets")).unwrap();
    fs::write(folder.path().join("m/assets/words.txt"), "word").unwrap();
    fs::write(folder.path().join("m/saved_model.pb"), &graph).unwrap();
    let model = folder.path().join("m");
    let all = variants(model.to_str().unwrap(), &folder.path().join("out"), &["--count", "10"]);
    assert!(all.iter().all(|variant| read(variant) != graph));
}
