//! A file that changes after the model was opened gives the old values or an error.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tempfile::tempdir;
use tensorwire::{ErrorKind, Model, Options, Result};
use tensorwire_testing::map;
use tensorwire_testing::wire::onnx;

const OLD: [u8; 2000] = [1; 2000];
const NEW: [u8; 2000] = [7; 2000];

type Open = fn(&Path) -> Result<Model>;
const UNMAPPED: [Open; 2] = [|path| Model::open(path), |path| Model::read(path)];

/// Opens a model with this many external files, changes the last, and reads that in every way.
fn check(open: Open, files: usize, change: fn(&Path)) {
    let folder = tempdir().unwrap();
    let tensors = (0..files).map(|i| {
        let name = i.to_string();
        write_long_ago(&folder.path().join(&name), &OLD);
        onnx::external(onnx::tensor(&name, onnx::UINT8, &[2000]), &[("location", &name)])
    });
    fs::write(folder.path().join("m.onnx"), onnx::model(onnx::INITIALIZER, tensors)).unwrap();
    let model = open(&folder.path().join("m.onnx")).unwrap();
    change(&folder.path().join((files - 1).to_string()));
    old_or_error(&model);
}

fn old_or_error(model: &Model) {
    let (entry, mut copy) = (model.entries().next_back().unwrap(), [0u8; 2000]);
    let results = [
        entry.copy_to(&mut copy).map(|()| copy.to_vec()),
        entry.shared().and_then(|shared| shared.tensor().to_vec()),
        entry.tensor().and_then(|tensor| tensor.to_vec()),
    ];
    for result in results {
        match result {
            Ok(values) => assert!(values == OLD, "another file's bytes"),
            Err(error) => {
                assert!(error.kind() == ErrorKind::Io && error.file().is_some(), "{error}")
            }
        }
    }
}

/// A test is quicker than a file system's clock.
fn write_long_ago(path: &Path, bytes: &[u8]) {
    fs::write(path, bytes).unwrap();
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

fn rename_over(path: &Path) {
    fs::write(path.with_extension("new"), NEW).unwrap();
    fs::rename(path.with_extension("new"), path).unwrap();
}

#[test]
fn renamed_over_deleted_or_made_anew() {
    let made_anew =
        |path: &Path| fs::remove_file(path).and_then(|()| fs::write(path, NEW)).unwrap();
    let changes = [rename_over, |path: &Path| fs::remove_file(path).unwrap(), made_anew];
    let mapped: Open = |path| map(&Options::new(), path);
    // Only the first files of a model are held open.
    for (open, files) in
        UNMAPPED.into_iter().chain([mapped]).flat_map(|open| [(open, 1), (open, 70)])
    {
        changes.into_iter().for_each(|change| check(open, files, change));
    }
}

#[test]
fn shortened_or_overwritten_without_a_mapping() {
    let changes: [fn(&Path); 2] =
        [|path| fs::write(path, [7]).unwrap(), |path| fs::write(path, NEW).unwrap()];
    for (open, files) in UNMAPPED.into_iter().flat_map(|open| [(open, 1), (open, 70)]) {
        changes.into_iter().for_each(|change| check(open, files, change));
    }
}

#[test]
fn the_root_file_of_inline_weights() {
    let model = |values| {
        let weight = onnx::tensor("w", onnx::UINT8, &[2000]).bytes(onnx::RAW_DATA, values);
        onnx::model(onnx::INITIALIZER, [weight])
    };
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    write_long_ago(&path, &model(OLD));
    let opened = Model::open(&path).unwrap();
    fs::write(&path, model(NEW)).unwrap();
    old_or_error(&opened);
    assert!(opened.read_root().is_err() && opened.write_aligned(Vec::new()).is_err());
}

#[test]
fn a_file_that_appears_later_is_not_the_models() {
    let folder = tempdir().unwrap();
    let weight = onnx::external(onnx::tensor("w", onnx::UINT8, &[2000]), &[("location", "w")]);
    fs::write(folder.path().join("m.onnx"), onnx::model(onnx::INITIALIZER, [weight])).unwrap();
    let model = Model::open(folder.path()).unwrap();
    fs::write(folder.path().join("w"), NEW).unwrap();
    assert_eq!(model.tensor("w").unwrap_err().kind(), ErrorKind::Io);
}
