//! What `convert` and `align` write, read again.

use std::fs;

use tensorwire::Model;

use crate::files::{Case, Folder, SHARD};
use crate::ls::rows;
use crate::run::{assert_has, run, testdata};

const GRAPH: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";

fn listed(path: &str) -> Vec<Vec<String>> {
    rows(&run(0, &["ls", path, "--json", "--digest"]).json())
}

#[test]
fn each_format_gives_back_what_went_in() {
    let folder = Folder::new();
    for suffix in ["safetensors", "npz", "index"] {
        let out = folder.path(&format!("out.{suffix}"));
        run(0, &["convert", "mlp.onnx", &out]);
        assert_eq!(listed(&out), Case::at("mlp.onnx").tensors);
        run(0, &["diff", "mlp.onnx", &out]);
        run(0, &["audit", &out]);
    }
}

#[test]
fn a_checkpoint_keeps_every_tensor_in_any_number_of_shards() {
    for name in [
        "checkpoints/dtypes",
        "checkpoints/partitioned",
        "checkpoints/variants",
        "checkpoints/big-endian",
        "mlp",
    ] {
        for flags in [&[][..], &["--max-shard-size", "100"]] {
            let folder = Folder::new();
            run(0, &[&["convert", name, &folder.path("out.index")][..], flags].concat());
            let opaque = |rows: Vec<Vec<String>>| {
                Vec::from_iter(rows.into_iter().map(|mut row| {
                    row.truncate(if row[1] == "variant" { 3 } else { 4 });
                    row
                }))
            };
            assert_eq!(opaque(listed(&folder.path("out"))), opaque(Case::at(name).tensors));
            run(0, &["diff", name, &folder.path("out")]);
            assert!(folder.names().len() == 2 || !flags.is_empty());
            let model = Model::open(folder.path("out")).unwrap();
            assert!(model.entries().all(|it| it.layout().unwrap().offset().is_multiple_of(64)));
        }
    }
}

#[test]
fn the_object_graph_stays_unless_keys_change() {
    let folder = Folder::new();
    let out = folder.path("out.index");
    run(0, &["convert", "mlp", &out, "--drop-optimizer"]);
    // TensorFlow has restored this one by object.
    assert_eq!(listed(&out), Case::at("written/2/mlp").tensors);
    for flags in [&["--human-names"][..], &["--weights"], &["--rename", "hidden/*=h/*"]] {
        let notes = run(0, &[&["convert", "mlp", &out][..], flags].concat()).stderr;
        assert!(listed(&out).iter().all(|row| row[0] != GRAPH));
        assert_has(&notes, "not by object");
    }
}

#[test]
fn names_are_changed_by_rules_that_must_match() {
    let out = Folder::new();
    let out = out.path("out.npz");
    run(
        0,
        &["convert", "mlp.onnx", &out, "--rename", "fc*.*=layers/*/*", "--rename", "*/bias=*/b"],
    );
    let names = Vec::from_iter(listed(&out).into_iter().map(|row| row[0].clone()));
    assert_eq!(names, ["layers/1/b", "layers/1/weight", "layers/2/b", "layers/2/weight"]);
    for (rule, words) in
        [("conv*=x*", "matches no"), ("fc*.bias=b", "would both be b"), ("fc", "FROM=TO")]
    {
        assert_has(&run(2, &["convert", "mlp.onnx", &out, "--rename", rule]).stderr, words);
    }
}

#[test]
fn a_failure_leaves_an_existing_checkpoint_whole() {
    let (input, folder) = (Folder::new(), Folder::new());
    let (out, sharded) = (folder.path("out.index"), ["--max-shard-size", "3000"]);
    run(0, &[&["convert", "mlp", &out][..], &sharded].concat());
    let contents = || {
        Vec::from_iter(
            folder.names().iter().map(|name| (name.clone(), fs::read(folder.path(name)).unwrap())),
        )
    };
    let before = contents();
    let damaged = input.checkpoint(|shard| shard[5000] ^= 1);
    assert_has(&run(2, &[&["convert", &damaged, &out][..], &sharded].concat()).stderr, "checksum");
    assert!(contents() == before);
    assert_has(
        &run(2, &["convert", &damaged, &format!("{damaged}.index")]).stderr,
        "would replace",
    );
    assert_eq!(input.names(), [SHARD, "ckpt-1500.index"]);
}

#[test]
fn align_moves_external_data_into_a_new_file() {
    let folder = Folder::new();
    let (out, old) =
        (folder.path("new.onnx"), fs::read(testdata("onnx/external.onnx_data")).unwrap());
    run(0, &["align", "onnx/external.onnx", &out, "--rewrite-data"]);
    assert_eq!(folder.names(), ["new.onnx", "new.onnx.data"]);
    assert_eq!(listed(&out), Case::at("onnx/external.onnx").tensors);
    let model = Model::open(&out).unwrap();
    let layouts = model.entries().map(|entry| entry.layout().unwrap());
    assert!(
        layouts.filter(|it| it.file() != model.path()).all(|it| it.offset().is_multiple_of(64))
    );
    assert_eq!(fs::read(testdata("onnx/external.onnx_data")).unwrap(), old);
}

#[test]
fn align_replaces_only_the_data_of_the_old_output() {
    let folder = Folder::new();
    let (out, data) = (folder.path("new.onnx"), folder.write("new.onnx.data", b"precious"));
    let args = ["align", "onnx/external.onnx", &out, "--rewrite-data"];
    assert_has(&run(2, &args).stderr, "another model's data");
    run(0, &["align", "mlp.onnx", &out]);
    assert_has(&run(2, &args).stderr, "another model's data");
    assert_eq!(fs::read(&data).unwrap(), b"precious");

    fs::remove_file(data).unwrap();
    run(0, &args);
    run(0, &args);
    assert_eq!(folder.names(), ["new.onnx", "new.onnx.data"]);
}

#[test]
fn a_checkpoint_takes_the_place_of_all_old_shards() {
    let folder = Folder::new();
    let (out, shard) = (folder.path("out.index"), "out.data-00000-of-00001");
    run(0, &["convert", "mlp", &out, "--max-shard-size", "100"]);
    #[cfg(unix)]
    fs::set_permissions(&out, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    run(0, &["convert", "mlp", &out]);
    assert_eq!(folder.names(), [shard, "out.index"]);
    let permissions = |path| fs::metadata(path).unwrap().permissions();
    assert_eq!(permissions(folder.path(shard)), permissions(out));
}

#[test]
fn processes_that_save_at_once_leave_the_checkpoint_of_one() {
    let folder = Folder::new();
    let out = &folder.path("out.index");
    for _ in 0..5 {
        std::thread::scope(|scope| {
            for flags in
                [["--dtype", "float16"], ["--dtype", "float64"], ["--max-shard-size", "3000"]]
            {
                scope.spawn(move || run(0, &[&["convert", "mlp", out][..], &flags].concat()));
            }
        });
        run(0, &["verify", out]);
        assert_eq!(folder.names().len(), Model::open(out).unwrap().files().count());
    }
}

#[test]
fn a_killed_save_opens_as_no_mixture_and_the_next_one_succeeds() {
    let folder = Folder::new();
    let (out, backup) = (folder.path("m.onnx"), folder.path("m.onnx.tensorwire-old"));
    let args = ["align", "onnx/external.onnx", &out, "--rewrite-data"];
    run(0, &args);
    // The new root file is complete, and the old one has just left.
    fs::copy(&out, folder.path("tensorwire-a.partial")).unwrap();
    fs::create_dir(&backup).unwrap();
    fs::rename(&out, format!("{backup}/m.onnx")).unwrap();
    for path in [&out, &folder.path("")] {
        assert_has(&run(2, &["ls", path]).stderr, &format!("move the files in {backup}"));
    }
    run(0, &args);
    assert_eq!(folder.names(), ["m.onnx", "m.onnx.data", "tensorwire-a.partial"]);
}

#[test]
fn a_saved_model_tells_of_a_killed_save_of_its_variables() {
    let folder = Folder::new();
    folder.copy(&testdata("tf/saved_model"), &|_| true);
    let index = folder.path("variables/variables.index");
    let backup = format!("{index}.tensorwire-old");
    fs::create_dir(&backup).unwrap();
    for (name, status) in [("variables.index", 2), ("variables.data-00000-of-00001", 0)] {
        fs::rename(folder.path(&format!("variables/{name}")), format!("{backup}/{name}")).unwrap();
        let said = run(status, &["ls", &folder.path("")]).stderr;
        assert_has(&said, &format!("move the files in {backup}"));
    }
}
