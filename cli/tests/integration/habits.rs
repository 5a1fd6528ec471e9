//! What all commands share.

use std::fs;
use std::io::{self, Write};
use std::process::Command;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use crate::files::{Case, Folder, floats, onnx, tensor};
use crate::ls::rows;
use crate::run::{BINARY, assert_has, pipe, run, testdata};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn compressed_records_read_like_plain_ones() {
    let plain = fs::read(testdata("tf/tensors.tfrecord")).unwrap();
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
    zlib.write_all(&plain).unwrap();
    let expected = Case::at("tf/tensors.tfrecord").tensors;
    for flags in [&["--json", "--digest"][..], &["--json", "--digest", "--format", "tf-record"]] {
        let listing = run(0, &[&["ls", "tf/tensors.tfrecord.gz"], flags].concat()).json();
        assert_eq!(rows(&listing), expected);
    }
    let members = [gzip(&plain[..20]), gzip(&plain[20..])].concat();
    for bytes in [zlib.finish().unwrap(), members] {
        assert_eq!(rows(&pipe(0, &["ls", "-", "--json", "--digest"], &bytes).json()), expected);
        for cut in [1, 9] {
            let output = pipe(1, &["verify", "-"], &bytes[..bytes.len() - cut]);
            assert_has(&output.stderr, "cannot decompress");
        }
    }
}

#[test]
fn decompression_is_limited() {
    let bomb = gzip(&onnx(&[tensor("zeros", 2, &[1 << 20], &[0; 1 << 20])]));
    assert_has(&pipe(2, &["ls", "-", "--max-expansion", "1MB"], &bomb).stderr, "--max-expansion");
    pipe(0, &["ls", "-", "--max-expansion", "2MiB"], &bomb);
}

#[test]
fn a_model_that_starts_like_zlib_is_still_a_model() {
    // 78 01 is both a zlib header and a field that ONNX does not know.
    let model = [b"\x78\x01", &onnx(&[floats("w", &[], &[1.0])])[..]].concat();
    assert_has(&pipe(0, &["ls", "-", "--format", "onnx"], &model).stdout, "1 tensor");
}

#[test]
fn errors_name_the_flag_that_helps() {
    for (flag, path) in [
        ("--max-depth", "onnx/scopes.onnx"),
        ("--max-rank", "mlp"),
        ("--max-memory", "mlp"),
        ("--max-files", "checkpoints/sharded"),
        ("--max-slices", "checkpoints/partitioned"),
    ] {
        assert_has(&run(2, &["ls", path, flag, "1"]).stderr, flag);
    }
    assert_has(&pipe(2, &["ls", "-"], b"\x78\x02").stderr, "--format");
    assert!(!pipe(2, &["ls", "-"], b"<html>").stderr.contains("--format"));
}

#[test]
fn names_never_reach_a_terminal_raw() {
    let name = "a\u{1b}[2J\u{9b}\u{202e}\rb";
    let folder = Folder::new();
    let good = floats(name, &[], &[f32::NAN]);
    let bad = folder.write("bad.onnx", &onnx(&[good.clone(), tensor(name, 1, &[9], &[])]));
    let good = folder.write("good.onnx", &onnx(&[good]));
    let outputs = [
        run(2, &["ls", &bad]),
        run(2, &["ls", &bad, "--json"]),
        run(1, &["verify", &bad]),
        run(0, &["show", &good]),
        run(2, &["show", &good, "a"]),
        run(2, &["diff", &bad, "mlp.onnx"]),
        run(0, &["convert", &good, &folder.path("out.npz")]),
    ];
    assert_eq!(outputs[1].json()["tensors"][0]["name"], name);
    for output in outputs {
        let text = output.stdout + &output.stderr;
        assert_has(&text, "[2J");
        assert!(text.chars().all(|c| matches!(c, '\n' | ' '..='~')), "{text:?}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_answer() {
    let commands: [(&[&str], i32); 4] = [
        (&["ls", "mlp"], 0),
        (&["show", "mlp", "step"], 0),
        (&["completions", "zsh"], 0),
        (&["diff", "mlp", "mlp.onnx"], 1),
    ];
    for (args, code) in commands {
        let (_, closed) = io::pipe().unwrap();
        let mut command = Command::new(BINARY);
        let output = command.current_dir(testdata("")).args(args).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(code), &b""[..]), "{args:?}");
    }
}

#[test]
fn each_command_has_examples_and_completions() {
    let script = run(0, &["completions", "bash"]).stdout;
    for command in ["ls", "show", "info", "verify", "diff", "convert"] {
        assert_has(&run(0, &[command, "--help"]).stdout, &format!("\n  tensorwire {command} "));
        assert_has(&script, &format!("tensorwire,{command})"));
    }
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folder_needs_permission() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let [model, data] = ["external.onnx", "external.onnx_data"]
        .map(|name| fs::read(testdata("onnx").join(name)).unwrap());
    let model = folder.write("external.onnx", &model);
    let data = elsewhere.write("data", &data);
    std::os::unix::fs::symlink(data, folder.path("external.onnx_data")).unwrap();
    assert_has(&run(2, &["ls", &model]).stderr, "--allow-folder");
    run(0, &["ls", &model, "--digest", "--allow-folder", &elsewhere.path("")]);
}

#[test]
fn zlib_may_have_any_window() {
    // A stream of stored blocks refers to nothing, so it is valid under every header.
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::none());
    zlib.write_all(&fs::read(testdata("tf/tensors.tfrecord")).unwrap()).unwrap();
    let mut stream = zlib.finish().unwrap();
    for window in 0..8_u16 {
        stream[..2].copy_from_slice(&(window << 12 | 0x800).next_multiple_of(31).to_be_bytes());
        let listing = pipe(0, &["ls", "-", "--json", "--digest"], &stream).json();
        assert_eq!(rows(&listing), Case::at("tf/tensors.tfrecord").tensors);
        pipe(1, &["verify", "-"], &stream[..stream.len() - 1]);
    }
    // These two letters are such a header.
    let text = pipe(2, &["verify", "-"], b"XGBoost is not a format of ours").stderr;
    assert!(!text.contains("zlib"), "{text}");
}

#[test]
fn records_may_be_flushed_and_not_closed() {
    let flushed = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes).and_then(|()| encoder.flush()).unwrap();
        encoder.get_ref().clone()
    };
    let plain = fs::read(testdata("tf/tensors.tfrecord")).unwrap();
    let stream = flushed(&plain);
    let listing = pipe(0, &["ls", "-", "--json", "--digest"], &stream);
    assert_eq!(rows(&listing.json()), Case::at("tf/tensors.tfrecord").tensors);
    assert_has(&listing.stderr, "flushed but not closed");
    pipe(0, &["verify", "-"], &stream);

    pipe(1, &["verify", "-"], &stream[..stream.len() - 1]);
    pipe(1, &["verify", "-"], &flushed(&plain[..plain.len() - 1]));
    pipe(1, &["verify", "-"], &flushed(&onnx(&[floats("w", &[], &[1.0])])));
}

#[cfg(target_os = "linux")]
#[test]
fn if_threads_cannot_start_one_does_the_work() {
    let folder = Folder::new();
    let tensors = ["a", "b"].map(|name| tensor(name, 2, &[1 << 20], &[0; 1 << 20]));
    let path = folder.write("m.onnx", &onnx(&tensors));
    let mut command = assert_cmd::Command::new(BINARY);
    // No address space has room for such a stack.
    command.env("RUST_MIN_STACK", (usize::MAX / 2).to_string());
    command.args(["verify", &path]).assert().success();
}

#[test]
fn an_error_names_its_file_after_decompression_too() {
    let folder = Folder::new();
    let mut records = fs::read(testdata("tf/tensors.tfrecord")).unwrap();
    *records.last_mut().unwrap() ^= 1;
    let model = onnx(&[tensor("short", 1, &[9], &[0; 4])]);
    for bytes in [&records[..], &records[..20], &model, &model[..model.len() - 1], b"<html>"] {
        let path = &folder.write("input.gz", &gzip(bytes));
        assert_has(&run(2, &["ls", path, "--digest"]).stderr, path);
        assert_has(&run(2, &["convert", path, &folder.path("out.npz")]).stderr, path);
    }
    // Offsets count decompressed bytes, so they are no place in the file.
    let listing = run(0, &["ls", "tf/tensors.tfrecord.gz", "--json"]).json();
    assert!(listing["tensors"][0]["file"].is_null());
}

#[test]
#[cfg(not(feature = "remote"))]
fn a_url_gets_advice_that_shows_no_secret() {
    let output = run(2, &["verify", "http://user:secret@127.0.0.1:1/m.onnx?secret", "mlp"]);
    assert_has(&output.stdout, "http://127.0.0.1:1/m.onnx: this build reads no URLs");
    assert!(!output.stdout.contains("secret"));
    assert_has(&run(2, &["convert", "mlp", "s3://bucket/out.npz"]).stderr, "local file");
}
