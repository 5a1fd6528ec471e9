//! Whatever path a user has opens the model.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use tempfile::{TempDir, tempdir};
use tensorwire::{ErrorKind, Format, Model, Options, Source, Store};
use tensorwire_testing::testdata::{case, path};

use crate::malformed::{fault, malformed};

const SHARDED: &str = "checkpoints/sharded";
const V1: &str = "checkpoints/v1-dtypes.ckpt";
const V1_SHARDED: &str = "checkpoints/v1-sharded";
const SHARDS: &str = "arrays/sharded";
const WEIGHTS: &str = "arrays/dtypes.safetensors";
const ARRAY: &str = "arrays/plain.npy";
const SAVED: &str = "tf/saved_model";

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

/// A new folder with the files of each case in a folder of its own, which may be "".
fn tree(cases: &[(&str, &str)]) -> TempDir {
    let top = tempdir().unwrap();
    for (folder, name) in cases {
        case(name).files().write(&top.path().join(folder)).unwrap();
    }
    top
}

fn rename(top: &TempDir, from: &str, to: impl AsRef<Path>) {
    fs::rename(top.path().join(from), top.path().join(to)).unwrap();
}

fn open_naming(top: &TempDir, prefix: &str) -> tensorwire::Result<Model> {
    fs::write(top.path().join("checkpoint"), format!("model_checkpoint_path: '{prefix}'")).unwrap();
    Model::read(top.path())
}

#[test]
fn a_state_file_leads_into_a_subfolder_and_never_to_a_namesake() {
    let top = tree(&[("best", SHARDED)]);
    case(SHARDED).check(open_naming(&top, "/moved/run/best/model.ckpt-7"));

    fs::write(top.path().join("model.ckpt-7.index"), "").unwrap();
    let absolute = top.path().canonicalize().unwrap().join("best/model.ckpt-7");
    for prefix in ["best/model.ckpt-7", "./x/../best//model.ckpt-7", r"best\\model.ckpt-7"] {
        case(SHARDED).check(open_naming(&top, prefix));
    }
    if cfg!(unix) {
        case(SHARDED).check(open_naming(&top, absolute.to_str().unwrap()));
    }
    fault(ErrorKind::Ambiguous, "both").check(open_naming(&top, "/moved/best/model.ckpt-7"));
    let gone = open_naming(&top, "worst/model.ckpt-7");
    fault(ErrorKind::Io, "not there; the folder holds model.ckpt-7.index").check(gone);
}

#[test]
fn a_state_file_may_name_its_own_folder_or_a_bucket() {
    let top = tree(&[("", SHARDED)]);
    let own = top.path().file_name().unwrap().to_str().unwrap();
    for folder in [own, "gs://bucket/run"] {
        case(SHARDED).check(open_naming(&top, &format!("{folder}/model.ckpt-7")));
    }
}

#[test]
fn v2_goes_before_a_v1_file_of_that_name_but_not_before_another_model() {
    let top = tree(&[("", SHARDED), ("", V1), ("other", "mlp.onnx")]);
    let prefix = top.path().join("model.ckpt-7");
    rename(&top, "v1-dtypes.ckpt", &prefix);
    case(SHARDED).check(Model::read(&prefix));
    case(SHARDED).check(open_naming(&top, "model.ckpt-7"));
    case(V1).check(Options::new().format(Format::TfCheckpointV1).read(&prefix));
    rename(&top, "other/mlp.onnx", &prefix);
    case("mlp.onnx").check(Model::read(&prefix));
}

#[test]
fn a_v1_pattern_as_the_path_or_in_the_state_file() {
    let top = tree(&[("", V1_SHARDED)]);
    for pattern in ["model-?????-of-00002", "model-?????-of-?????", "model-*", "mod*"] {
        case(V1_SHARDED).check(Model::read(top.path().join(pattern)));
        case(V1_SHARDED).check(open_naming(&top, pattern));
    }
    fs::copy(path(V1), top.path().join("model-00000-of-00001")).unwrap();
    case(V1_SHARDED).check(Model::read(top.path().join("model-?????-of-00002")));
    fault(ErrorKind::Ambiguous, "several").check(Model::read(top.path().join("model")));
}

#[test]
#[cfg(target_os = "linux")]
fn a_prefix_that_is_not_utf8() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    for (name, prefix) in [(V1_SHARDED, "model"), (SHARDED, "model.ckpt-7")] {
        let top = tree(&[("", name)]);
        let named = |end: &[u8]| top.path().join(OsStr::from_bytes(&[b"m\xe9", end].concat()));
        let files = case(name).files().0;
        let ends = files.iter().map(|(file, _)| &file.as_bytes()[prefix.len()..]);
        files.iter().zip(ends.clone()).for_each(|((file, _), end)| rename(&top, file, named(end)));
        ends.chain([&b""[..]]).for_each(|end| case(name).check(Model::read(named(end))));
        case(name).check(open_naming(&top, r"m\351"));
    }
}

#[test]
fn the_only_model_under_a_folder() {
    for name in [SAVED, SHARDED, V1, V1_SHARDED, "tf/frozen.pb", "onnx/external.onnx"] {
        for folder in ["", "1", "export/servo/1515151515"] {
            let top = tree(&[(folder, name), ("", "tf/graph.meta"), ("", "mlp-input.pb")]);
            fs::write(top.path().join("README.md"), "A model.").unwrap();
            case(name).check(Model::read(top.path()));
        }
    }
}

#[test]
fn several_models_under_a_folder_are_named() {
    let several = |words, cases: &[_]| {
        fault(ErrorKind::Ambiguous, words).check(Model::read(tree(cases).path()));
    };
    several("models: 1/saved_model.pb and 2/saved_model.pb;", &[("1", SAVED), ("2", SAVED)]);
    several("models: frozen.pb and saved_model.pb;", &[("", "tf/frozen.pb"), ("", SAVED)]);
    several("models: frozen.pb and mlp.onnx;", &[("", "tf/frozen.pb"), ("", "mlp.onnx")]);
    several("ckpt-1500.index and mlp.onnx", &[("", "mlp"), ("", "mlp.onnx"), ("deeper", SAVED)]);
    several(
        "models: mlp.onnx and model.safetensors.index.json;",
        &[("", "mlp.onnx"), ("", SHARDS)],
    );
    several("a/dtypes.safetensors and b/mlp.onnx", &[("a", WEIGHTS), ("b", "mlp.onnx")]);
    several("frozen.pb and v1-dtypes.ckpt", &[("", "tf/frozen.pb"), ("", V1)]);
}

#[test]
fn a_folder_whose_files_are_no_whole_model_names_them() {
    let opened = Model::read(tree(&[("", "tf/graph.meta"), ("", "tf/tensors.tfrecord")]).path());
    fault(ErrorKind::Ambiguous, "graph.meta and tensors.tfrecord").check(opened);

    let top = tree(&[("", SAVED)]);
    fs::write(top.path().join("model.h5"), b"\x89HDF\r\n").unwrap();
    fs::remove_file(top.path().join("saved_model.pb")).unwrap();
    fault(ErrorKind::UnknownFormat, "variables of a SavedModel").check(Model::read(top.path()));
    fs::remove_dir_all(top.path().join("variables")).unwrap();
    fault(ErrorKind::UnknownFormat, "it has model.h5").check(Model::read(top.path()));
}

#[test]
fn a_wrong_prefix_opens_nothing_and_names_what_is_there() {
    let top = tree(&[("", SHARDED), ("", V1)]);
    for wrong in ["model.ckpt", "model.ckpt-8", "model.ckpt-7.data", "model.ckpt-8.index"] {
        let opened = Model::read(top.path().join(wrong));
        fault(ErrorKind::Io, "holds model.ckpt-7.index and v1-dtypes.ckpt").check(opened);
    }
}

#[test]
fn the_prefix_of_sharded_records_does_not_open_the_first_of_them() {
    let top = tree(&[("", "tf/tensors.tfrecord")]);
    rename(&top, "tensors.tfrecord", "train-00000-of-00002");
    fault(ErrorKind::Io, "train-00000-of-00002").check(Model::read(top.path().join("train")));
}

#[test]
fn a_renamed_index_is_named() {
    let top = tree(&[("", SHARDED)]);
    rename(&top, "model.ckpt-7.index", "model.ckpt-7.index.tempstate123");
    for given in ["", "model.ckpt-7", "model.ckpt-7.data-00001-of-00003"] {
        let error = Model::read(top.path().join(given)).unwrap_err().to_string();
        assert!(error.contains("model.ckpt-7.index.tempstate123"), "{error}");
    }
}

#[test]
fn a_missing_shard_names_the_file_that_it_may_have_become() {
    const SHARD: &str = "ckpt-1500.data-00000-of-00001";
    for (from, to, given, named) in [
        (SHARD, "ckpt-1500", "ckpt-1500", "ckpt-1500"),
        (SHARD, "ckpt-1500.data", "", "ckpt-1500.data"),
        (SHARD, "best.data-00000-of-00001", "ckpt-1500", "best.data-00000-of-00001"),
        (SHARD, "a.data-00000-of-00001 (1)", "", "a.data-00000-of-00001 (1)"),
        ("ckpt-1500.index", "ckpt-1500.index.tempstate7", "ckpt-1500.index.tempstate7", SHARD),
    ] {
        let top = copy_of("mlp");
        rename(&top, from, to);
        let model = Model::open(top.path().join(given)).unwrap();
        let error = model.get(0).unwrap().verify().unwrap_err().to_string();
        assert!(error.contains(&format!("the folder has {named}:")), "{error}");
    }
}

#[test]
fn a_renamed_shard_is_told_what_to_be_called() {
    let top = copy_of("mlp");
    rename(&top, "ckpt-1500.data-00000-of-00001", "a.data-00000-of-00001.part");
    let opened = Model::open(top.path().join("a.data-00000-of-00001.part"));
    fault(ErrorKind::Io, "PREFIX.data-N-of-N to be read; the folder holds ckpt-1500").check(opened);
    rename(&top, "a.data-00000-of-00001.part", "ckpt-1500.data");
    fault(ErrorKind::Io, "holds ckpt-1500.index")
        .check(Model::open(top.path().join("ckpt-1500.data")));
}

#[test]
fn the_shallowest_model_counts_and_arrays_only_if_nothing_else_does() {
    for (name, cases) in [
        (WEIGHTS, &[("", WEIGHTS), ("onnx", "mlp.onnx"), ("2_Dense", WEIGHTS)][..]),
        ("tf/frozen.pb", &[("a", "tf/frozen.pb"), ("a/saved", SAVED), ("b/c", "mlp.onnx")]),
        (SHARDS, &[("", ARRAY), ("deep/down", SHARDS)]),
        (ARRAY, &[("", ARRAY), ("deeper", ARRAY), ("", "tf/graph.meta")]),
    ] {
        case(name).check(Model::read(tree(cases).path()));
    }
    let arrays = tree(&[("a", ARRAY), ("b", ARRAY)]);
    fault(ErrorKind::Ambiguous, "a/plain.npy and b/plain.npy").check(Model::read(arrays.path()));
}

#[test]
fn a_state_file_makes_one_model_of_its_series_but_not_of_other_formats() {
    let top = tree(&[("", SHARDED), ("", "mlp"), ("", V1)]);
    case(SHARDED).check(open_naming(&top, "model.ckpt-7"));
    fs::copy(path("mlp.onnx"), top.path().join("m.onnx")).unwrap();
    fault(ErrorKind::Ambiguous, "checkpoint and m.onnx").check(Model::read(top.path()));
}

#[test]
fn an_index_and_the_files_that_it_names_are_one_model() {
    let top = tree(&[("", SHARDS)]);
    let (index, first) = ("model.safetensors.index.json", "model-00001-of-00002.safetensors");
    let text = fs::read_to_string(top.path().join(index)).unwrap();
    fs::write(top.path().join(index), text.replace(first, "model.safetensors")).unwrap();
    rename(&top, first, "model.safetensors");
    case(SHARDS).check(Model::read(top.path()));

    fs::copy(path(WEIGHTS), top.path().join("other.safetensors")).unwrap();
    fault(ErrorKind::Ambiguous, "index.json and other.safetensors").check(Model::read(top.path()));
}

#[test]
fn shards_without_their_index_leave_no_deeper_model_as_the_only_one() {
    let top = tree(&[("", SHARDS), ("onnx", "mlp.onnx")]);
    fs::remove_file(top.path().join("model.safetensors.index.json")).unwrap();
    fault(ErrorKind::Ambiguous, "no index").check(Model::read(top.path()));
}

/// A folder as a store, which fails to open or list one name.
struct Failing(TempDir, &'static str, io::ErrorKind);

impl Failing {
    fn path(&self, name: &str) -> io::Result<std::path::PathBuf> {
        let failure = || io::Error::new(self.2, "the store has failed");
        if name == self.1 { Err(failure()) } else { Ok(self.0.path().join(name)) }
    }
}

impl Store for Failing {
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        match self.0.path().join(name).is_file() {
            true => Ok(Arc::new(fs::read(self.path(name)?)?)),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(self.path(folder)?).into_iter().flatten().map(Result::unwrap);
        let mark = |entry: &fs::DirEntry| if entry.path().is_dir() { "/" } else { "" };
        Ok(entries.map(|it| format!("{}{}", it.file_name().display(), mark(&it))).collect())
    }
}

#[test]
fn what_cannot_be_read_or_listed_is_an_error_and_no_absence() {
    let two = [("m/a", "mlp.onnx"), ("m/b", "tf/frozen.pb")];
    for kind in [io::ErrorKind::PermissionDenied, io::ErrorKind::TimedOut] {
        for (cases, given, failing) in [
            (&two[..], "m", "m"),
            (&two, "m/", "m"),
            (&two, "m", "m/b"),
            (&two, "m", "m/b/frozen.pb"),
            (&[("m", V1_SHARDED)], "m/model", "m"),
            (&[("m", V1_SHARDED)], "m/model", "m/model-00000-of-00002"),
        ] {
            let store = Arc::new(Failing(tree(cases), failing, kind));
            fault(ErrorKind::Io, "the store has failed")
                .check(Options::new().open_in(store, given));
        }
        let run = Failing(tree(&[("m", V1), ("m", SHARDED)]), "m/v1-dtypes.ckpt", kind);
        let run = tensorwire::Input::store(Arc::new(run), "m");
        assert!(tensorwire::jobs::verify::checkpoints(&run).is_err());
    }
}

#[test]
fn a_saved_model_in_a_store_that_has_lost_its_index_or_cannot_show_its_asset() {
    let top = tree(&[("m", SAVED)]);
    fs::remove_file(top.path().join("m/variables/variables.index")).unwrap();
    let store = Arc::new(Failing(top, "", io::ErrorKind::Other));
    fault(ErrorKind::Io, "variables.index").check(Options::new().open_in(store, "m"));

    let top = tempdir().unwrap();
    fs::create_dir_all(top.path().join("m/assets")).unwrap();
    for name in ["saved_model.pb", "assets/words.txt"] {
        fs::copy(path("exports/asset_only").join(name), top.path().join("m").join(name)).unwrap();
    }
    let store = Arc::new(Failing(top, "m/assets/words.txt", io::ErrorKind::TimedOut));
    let model = Options::new().open_in(store, "m").unwrap();
    fault(ErrorKind::Io, "the store has failed").check(model.missing());
}
