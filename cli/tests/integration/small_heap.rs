//! With `--no-mmap`, memory does not follow the size of a model or of a tensor.
//! `scripts/small-heap.sh` shows the same at 1 GiB.

use std::path::Path;

use assert_cmd::Command;
use tensorwire_testing::large::Large;

use crate::files::Folder;
use crate::run::{BINARY, assert_has};

/// Writes a checkpoint and an ONNX model, and returns their paths.
fn write(folder: &Folder, large: Large) -> [String; 2] {
    large.write_checkpoint(Path::new(&folder.path(""))).unwrap();
    large.write_onnx(Path::new(&folder.path("model.onnx"))).unwrap();
    ["ckpt", "model.onnx"].map(|name| folder.path(name))
}

/// Runs the command under a heap of 16 MiB. Returns what it printed, and how much it read.
#[track_caller]
fn run(args: &[&str]) -> (String, u64) {
    // A shell's count of bytes read includes those of the children that it has waited for.
    let script = r#"ulimit -d 16384 && "$@" --no-mmap 2>&1 && grep rchar /proc/$$/io"#;
    let mut shell = Command::new("sh");
    shell.env("RAYON_NUM_THREADS", "2").args(["-c", script, "sh", BINARY]).args(args);
    let output = String::from_utf8(shell.assert().success().get_output().stdout.clone()).unwrap();
    let (printed, read) = output.rsplit_once("rchar:").unwrap();
    (printed.into(), read.trim().parse().unwrap())
}

#[test]
fn every_command_works_on_a_tensor_larger_than_the_heap() {
    let folder = Folder::new();
    let [checkpoint, onnx] = &write(&folder, Large { tensors: 1, rows: 17 << 8 });
    for model in [checkpoint, onnx] {
        assert_has(&run(&["ls", model, "--digest", "--stats", "--json"]).0, r#""max":1.0"#);
        assert_has(&run(&["info", model]).0, "17.00 MiB");
        assert_has(&run(&["verify", model]).0, "ok: ");
        assert_has(&run(&["show", model, "layer0", "--no-histogram"]).0, "1.]]");
        run(&["convert", model, &folder.path("out.safetensors"), "--human-names"]);
    }
    run(&["convert", onnx, &folder.path("out.npz"), "--dtype", "float16"]);
    assert_has(&run(&["diff", checkpoint, onnx, "-i", "layer*"]).0, "equal: ");
    assert_has(&run(&["dump", onnx, "--type", "onnx.ModelProto", "--elide"]).0, "layer0");
    assert_has(&run(&["align", onnx, &folder.path("out.onnx")]).0, "aligned 1 tensor");
}

#[test]
fn ten_rows_of_a_gibibyte_take_little_reading() {
    let folder = Folder::new();
    let [checkpoint, onnx] = write(&folder, Large { tensors: 205, rows: 5 << 8 });
    // The checksum needs the tensor's 5 MiB, once.
    for (model, most) in [(checkpoint, 8 << 20), (onnx, 4 << 20)] {
        for (slice, ending) in [("-10:", "101.]]"), ("600:610", "0.]]"), (":10", "0.]]")] {
            let (printed, read) = run(&["show", &model, "layer100", "--slice", slice]);
            assert_has(&printed, ending);
            assert!(read < most, "{model} {slice}: {read} bytes");
        }
    }
}
