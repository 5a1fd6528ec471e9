//! A relative path means what it did when it was given. Another folder has files of the same names.

use std::env::set_current_dir;
use std::fs;
use std::path::Path;

use tensorwire::dataset::{RecordFiles, RecordIndex, write_examples};
use tensorwire::jobs::convert::Converter;
use tensorwire::jobs::{Filter, align, audit, mutate};
use tensorwire::{Error, ErrorKind, Model, Progress};
use tensorwire_testing::testdata::{case, path};

/// One test runs them all, since a process has one working directory.
#[test]
fn a_relative_path_outlives_the_working_directory() {
    let checks: [fn(&Path, &Path); 7] =
        [shards, records, examples, checkpoint, variants, input_files, audited_folder];
    for check in checks {
        let [first, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        set_current_dir(&first).unwrap();
        check(first.path(), other.path());
        set_current_dir(path("")).unwrap();
    }
}

/// Moves to a folder as soon as work begins, as another thread might.
struct Moves<'a> {
    to: &'a Path,
    cancels: bool,
}

impl Progress for Moves<'_> {
    fn begin(&self, _: &'static str, _: u64) {
        set_current_dir(self.to).unwrap();
    }

    fn is_cancelled(&self) -> bool {
        self.cancels
    }
}

fn names(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names);
    names.sort();
    names
}

fn shards(_: &Path, other: &Path) {
    set_current_dir(path("checkpoints")).unwrap();
    let model = Model::read("sharded");
    set_current_dir(other).unwrap();
    case("checkpoints/sharded").check(model);
}

fn records(_: &Path, other: &Path) {
    fs::copy(path("records/examples.tfrecord"), "a.tfrecord").unwrap();
    let files = RecordFiles::new(["*.tfrecord"]).unwrap();
    let len = Model::open("a.tfrecord").unwrap().len();
    set_current_dir(other).unwrap();
    fs::write("a.tfrecord", "").unwrap();
    let inputs = files.inputs().to_vec();
    assert_eq!(Model::open(inputs[0].clone()).unwrap().len(), len);
    for files in [files, RecordFiles::new(inputs.clone()).unwrap(), RecordFiles::exactly(inputs)] {
        assert_eq!(RecordIndex::new(files).unwrap().len(), 4);
    }
}

fn examples(first: &Path, other: &Path) {
    let written = write_examples::<Error>("a.tfrecord".as_ref(), false, |_| {
        set_current_dir(other).unwrap();
        Ok(())
    });
    assert_eq!(written.unwrap(), 0);
    assert_eq!((names(first), names(other)), (vec!["a.tfrecord".into()], vec![]));
}

fn checkpoint(first: &Path, other: &Path) {
    let model = Model::open(path("mlp.onnx")).unwrap();
    let write = |out: &Path, shard_size, progress: &dyn Progress| {
        let converter = Converter::new(out).unwrap().max_shard_size(shard_size).unwrap();
        converter.write(&model, &Filter::new(), progress).unwrap();
    };
    write(&first.join("a.index"), Some(1), &());
    write(&other.join("a.index"), Some(1), &());
    let before = names(other);
    write("a.index".as_ref(), None, &Moves { to: other, cancels: false });
    assert_eq!(names(first), ["a.data-00000-of-00001", "a.index"]);
    assert_eq!((before.len(), names(other)), (5, before));
}

fn variants(first: &Path, other: &Path) {
    let model = Model::open(path("mlp.onnx")).unwrap();
    fs::create_dir(other.join("out")).unwrap();
    let write = |cancels: bool| {
        set_current_dir(first).unwrap();
        mutate::write(&model, "out".as_ref(), 0..1, &Moves { to: other, cancels })
    };
    assert_eq!(write(true).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!((names(first), names(other)), (vec![], vec!["out".into()]));
    assert_eq!(write(false).unwrap()[0].path, Path::new("out/000000/mlp.onnx"));
    assert!(first.join("out/000000/mlp.onnx").exists() && names(&other.join("out")).is_empty());
}

fn input_files(first: &Path, other: &Path) {
    for name in ["external.onnx", "external.onnx_data"] {
        fs::copy(path("onnx").join(name), name).unwrap();
    }
    let model = Model::open("external.onnx").unwrap();
    set_current_dir(other).unwrap();
    fs::write("external.onnx_data", "another model's").unwrap();
    let refusal = |out: &Path| align::write(&model, out, false, &()).unwrap_err().to_string();
    assert!(refusal(&first.join("external.onnx")).contains("would replace a file of the input"));
    assert!(refusal("a.onnx".as_ref()).contains("needs the external data here"));
}

fn audited_folder(_: &Path, other: &Path) {
    for folder in [Path::new("model"), &other.join("model")] {
        fs::create_dir(folder).unwrap();
        fs::copy(path("mlp.onnx"), folder.join("mlp.onnx")).unwrap();
    }
    fs::write("model/run.py", "print()").unwrap();
    let model = Model::open("model").unwrap();
    set_current_dir(other).unwrap();
    let kinds = Vec::from_iter(audit::audit(&model).findings.iter().map(|it| it.kind));
    assert_eq!(kinds, [audit::Kind::Unaudited]);
}
