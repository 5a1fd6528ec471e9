//! The SHA-1 of a file of ONNX's external data.

use std::fs;

use tempfile::{TempDir, tempdir};
use tensorwire_testing::wire::onnx;

use crate::run::{assert_has, run};

/// From Python's hashlib, for `DATA`.
const SHA1: &str = "bae46700642c33ce9dbb4d78445eb61e8231b56e";
/// More than one read's worth, most of which no tensor uses.
static DATA: [u8; 300_000] = [0; 300_000];

/// A model with the tensors `w0`, `w1`, … in these files with these checksums, and its path.
fn model(tensors: &[(&str, &str)]) -> (TempDir, String) {
    let folder = tempdir().unwrap();
    let tensors = tensors.iter().enumerate().map(|(i, &(file, checksum))| {
        fs::write(folder.path().join(file), DATA).unwrap();
        let entries = [("location", file), ("checksum", checksum)];
        onnx::external(onnx::tensor(format!("w{i}"), 1, &[4]), &entries)
    });
    let path = folder.path().join("model.onnx");
    fs::write(&path, onnx::model(5, tensors)).unwrap();
    (folder, path.to_str().unwrap().into())
}

/// The numbers of files that were hashed, and that failed.
#[track_caller]
fn counts(code: i32, args: &[&str]) -> [u64; 2] {
    let report = run(code, &[&["verify", "--json"], args].concat()).json();
    assert_eq!(report["summary"]["with_checksum"], 0);
    ["file_checksums", "file_checksum_failures"].map(|key| report["summary"][key].as_u64().unwrap())
}

#[test]
fn each_file_is_hashed_once() {
    let (_folder, path) =
        model(&[("a", SHA1), ("./a", &SHA1.to_uppercase()), ("b", SHA1), ("c", "")]);
    assert_eq!(counts(0, &[&path]), [2, 0]);
    assert_eq!(counts(0, &[&path, "--no-mmap"]), [2, 0]);
    assert_has(&run(0, &["verify", &path]).stdout, "2 files with a SHA-1");
}

#[test]
fn no_value_leaves_a_file_with_another_digest() {
    let (folder, path) = model(&[("a", SHA1), ("b", SHA1)]);
    fs::write(folder.path().join("b"), [&DATA[1..], &[1]].concat()).unwrap();
    assert_eq!(counts(1, &[&path]), [2, 1]);
    assert_has(&run(1, &["verify", &path]).stdout, &format!("but the model declares {SHA1}"));
    assert_eq!(counts(0, &[&path, "--include", "w0"]), [1, 0]);
    run(0, &["ls", &path]);
    run(0, &["show", &path, "w0"]);
    let out = folder.path().join("out.npz");
    for args in [["show", &path, "w1"], ["convert", &path, out.to_str().unwrap()]] {
        assert_has(&run(2, &args).stderr, "tensor \"w1\": the file's SHA-1");
    }
    assert!(!out.exists());
}

#[test]
fn tensors_that_disagree_about_their_file() {
    for checksums in [[SHA1, "0"], ["f", SHA1]] {
        let (_folder, path) = model(&checksums.map(|checksum| ("a", checksum)));
        assert_eq!(counts(1, &[&path]), [1, 1]);
    }
}

#[test]
#[cfg(unix)]
fn links_do_not_multiply_the_work() {
    let (folder, path) = model(&[("a", SHA1), ("b", SHA1)]);
    fs::remove_file(folder.path().join("b")).unwrap();
    std::os::unix::fs::symlink("a", folder.path().join("b")).unwrap();
    assert_has(&run(2, &["verify", &path, "--max-work", "100KiB"]).stderr, "--max-work");
}
