use crate::run::{assert_has, pipe, run};

const INFO: [&str; 4] = ["dump", "-", "--type", "tensorflow.TensorInfo"];

#[test]
fn a_typed_message_prints_its_names() {
    let output = pipe(0, &INFO, b"\x0a\x03x:0\x10\x01");
    assert_eq!(output.stdout, "name: \"x:0\"\ndtype: DT_FLOAT\n");
    let output = run(0, &["dump", "tf/tensors/variant.pb", "--type", "tensorflow.TensorProto"]);
    assert_has(&output.stdout, "dtype: DT_VARIANT\n");
    assert_has(&output.stdout, r#"tensor_content: "R\n\026tensorflow::TensorList"#);
}

#[test]
fn without_a_type_fields_print_by_number() {
    assert_eq!(pipe(0, &["dump", "-"], b"\x0a\x03x:0\x10\x01").stdout, "1: \"x:0\"\n2: 1\n");
    assert_has(&run(0, &["dump", "mlp.onnx"]).stdout, "\n7 {\n  1 {\n");
}

#[test]
fn a_stream_prints_each_message_up_to_a_damaged_one() {
    let args = [&INFO[..], &["--delimited"]].concat();
    let expected = "# message 0: 2 bytes\ndtype: DT_FLOAT\n# message 1: 0 bytes\n";
    assert_eq!(pipe(0, &args, b"\x02\x10\x01\x80\x00").stdout, expected);
    let output = pipe(2, &args, b"\x02\x10\x01\x00\x05\x10");
    assert_eq!(output.stdout, expected);
    assert_has(&output.stderr, "at byte 4");
}

#[test]
fn a_damaged_message_prints_only_its_error() {
    let output = pipe(2, &INFO, b"\x10\x01\x0a\x01\xff");
    assert_eq!(output.stdout, "");
    assert_has(&output.stderr, "not UTF-8 (in tensorflow.TensorInfo.encoding, at byte 4)");
}

#[test]
fn a_limit_names_its_flag() {
    let args = [&INFO[..], &["--max-depth", "1"]].concat();
    assert_has(&pipe(2, &args, b"\x1a\x02\x12\x00").stderr, "--max-depth");
}

#[test]
fn control_characters_are_escaped() {
    assert_eq!(pipe(0, &INFO, b"\x0a\x04\x1b[2J").stdout, "name: \"\\033[2J\"\n");
}

#[test]
fn an_unknown_type_lists_the_known_ones() {
    let output = run(2, &["dump", "mlp.onnx", "--type", "CooSparse"]);
    assert_has(&output.stderr, "tensorflow.TensorInfo.CooSparse");
    assert_has(&output.stderr, "onnx.DenotationConstProto");
}

#[test]
fn an_empty_file_is_a_message_only_if_its_type_is_named() {
    assert_has(&pipe(2, &["dump", "-"], b"").stderr, "empty");
    assert_eq!(pipe(0, &INFO, b"").stdout, "");
}

#[test]
fn a_folder_stands_for_the_file_that_describes_its_model() {
    let by_number = run(0, &["dump", "tf/saved_model"]).stdout;
    assert_eq!(by_number, run(0, &["dump", "tf/saved_model/saved_model.pb"]).stdout);
    let by_name = run(0, &["dump", "tf/saved_model", "--type", "tensorflow.SavedModel"]).stdout;
    assert!(by_name.starts_with("saved_model_schema_version: 1\nmeta_graphs {\n"));
}

#[test]
fn a_tfrecord_is_told_the_flag_that_reads_it() {
    for file in ["tf/tensors.tfrecord", "tf/tensors.tfrecord.gz"] {
        for args in [&["dump", file][..], &["dump", file, "--delimited"]] {
            let output = run(2, args);
            assert_has(&output.stderr, "TFRecord");
            assert_has(&output.stderr, "--records");
            assert!(output.stdout.is_empty() && !output.stderr.contains("--delimited"));
        }
        let output = run(0, &["dump", file, "--records", "--type", "tensorflow.TensorProto"]);
        assert_has(&output.stdout, " bytes\ndtype: DT_");
    }
}

#[test]
fn a_checkpoint_is_told_the_command_that_reads_it() {
    let files = ["mlp/ckpt-1500.index", "mlp/ckpt-1500.data-00000-of-00001", "mlp/checkpoint"];
    for path in files.into_iter().chain(["mlp", "checkpoints/v1-dtypes.ckpt"]) {
        assert_has(&run(2, &["dump", path]).stderr, "not a protobuf message; `tensorwire ls`");
    }
}

#[test]
fn eliding_leaves_out_only_what_is_large() {
    let args = ["dump", "mlp.onnx", "--type", "onnx.ModelProto", "--elide"];
    // The layers have 16 x 32 and 32 x 3 floats, and biases of 32 and 3.
    let elided = |args: &[&str]| run(0, args).stdout.matches("    # raw_data: ").count();
    assert_eq!([elided(&args[..4]), elided(&args)], [0, 2]);
    assert_eq!(elided(&[&args[..], &["1KiB"]].concat()), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_file() {
    use std::io::Write;

    let dump = |path: &std::path::Path, message_type| {
        let script = r#"ulimit -d 16384 && exec "$0" dump "$1" --type "$2" --elide --no-mmap"#;
        let mut shell = assert_cmd::Command::new("sh");
        let assert =
            shell.args(["-c", script, crate::run::BINARY]).arg(path).arg(message_type).assert();
        String::from_utf8(assert.success().get_output().stdout.clone()).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();

    // A graph, an initializer, and its `raw_data`, which is a hole of 1 GiB.
    let (path, heads) = (
        folder.path().join("model.onnx"),
        b"\x3a\x8c\x80\x80\x80\x04\x2a\x86\x80\x80\x80\x04\x4a\x80\x80\x80\x80\x04",
    );
    let mut file = std::fs::File::create(&path).unwrap();
    file.write_all(heads).and_then(|()| file.set_len(heads.len() as u64 + (1 << 30))).unwrap();
    assert_has(&dump(&path, "onnx.ModelProto"), "# raw_data: 1073741824 bytes elided");

    // 4 Mi zeros in `int64_val`, which as numbers would take 32 MiB.
    let path = folder.path().join("tensor.gz");
    let mut gzip =
        flate2::write::GzEncoder::new(std::fs::File::create(&path).unwrap(), Default::default());
    gzip.write_all(&[&b"\x52\x80\x80\x80\x02"[..], &vec![0; 4 << 20]].concat()).unwrap();
    gzip.finish().unwrap();
    assert_eq!(dump(&path, "tensorflow.TensorProto"), "# int64_val: 4194304 bytes elided\n");
}
