//! The other files in a folder or an archive. The pickles are Python's, of `{"a": 1}`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::{fs, io};

use tensorwire::jobs::audit::{Kind, audit};
use tensorwire::{Input, Limit, Limits, Model, Options, Source, Store};
use tensorwire_testing::archive::Zip;
use tensorwire_testing::files::Files;
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::onnx;

const PICKLE: &[u8] = b"\x80\x02}q\x00X\x01\x00\x00\x00aq\x01K\x01s.";

/// The files lie in the folder `top`. Listing fails in the folder that the second field names.
struct Bucket(Files, &'static str);

impl Store for Bucket {
    fn open(&self, name: &str) -> io::Result<Arc<dyn Source>> {
        let file = self.0.0.iter().find(|file| Some(&*file.0) == name.strip_prefix("top/"));
        Ok(Arc::new(file.ok_or(io::ErrorKind::NotFound)?.1.clone()))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        if folder == self.1 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let child = |name: &String| {
            let name = format!("top/{name}");
            Some(name.strip_prefix(&format!("{folder}/"))?.split_inclusive('/').next()?.to_owned())
        };
        let names: BTreeSet<_> = self.0.0.iter().filter_map(|file| child(&file.0)).collect();
        Ok(names.into_iter().collect())
    }
}

fn zip(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    files.iter().fold(Zip::default(), |zip, (name, bytes)| zip.add(name, bytes, true)).finish()
}

fn read(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap()
}

fn beside_a_model(name: &str, bytes: &[u8]) -> Files {
    Files(vec![("model.onnx".into(), read("mlp.onnx")), (name.into(), bytes.into())])
}

/// The file names of the findings, all of which are `unaudited`.
#[track_caller]
fn unaudited(input: impl Into<Input>) -> Vec<String> {
    let report = audit(&Model::open(input).unwrap());
    assert_eq!(report.ok, report.findings.is_empty(), "{report:?}");
    let report = report.allow(&[Kind::Unaudited]);
    assert!(report.ok && report.findings.is_empty(), "{report:?}");
    let files = report.allowed.iter().map(|it| it.file.as_ref().unwrap().file_name().unwrap());
    files.map(|name| name.to_string_lossy().into()).collect()
}

#[track_caller]
fn check_everywhere(name: &str, bytes: &[u8], is_loadable: bool) {
    let (files, temporary) = (beside_a_model(name, bytes), tempfile::tempdir().unwrap());
    let (folder, archive) = (temporary.path().join("top"), temporary.path().join("all.zip"));
    files.write(&folder).unwrap();
    fs::write(&archive, zip(&files.0)).unwrap();
    let in_memory = Input::bytes(zip(&files.0));
    let store = Input::store(Arc::new(Bucket(files, "")), "top");
    let expected = Vec::from_iter(name.rsplit('/').next().filter(|_| is_loadable));
    for input in [folder.into(), archive.into(), store] {
        assert_eq!(unaudited(input.clone()), expected, "{name} in {input:?}");
        assert!(unaudited(input.clone().named(input.name().join("model.onnx"))).is_empty());
    }
    assert_eq!(unaudited(in_memory), expected, "{name}");
}

fn array_of_objects() -> Vec<u8> {
    let header = "{'descr': '|O', 'fortran_order': False, 'shape': (), }";
    [b"\x93NUMPY\x01\0\x76\0", format!("{header:117}\n").as_bytes(), PICKLE].concat()
}

#[test]
fn a_file_that_a_framework_could_load_is_unaudited() {
    let torch = zip(&[("archive/data.pkl".into(), PICKLE.into())]);
    let objects = zip(&[("a.npy".into(), array_of_objects())]);
    let mixed = zip(&[("a.npy".into(), read("arrays/plain.npy")), ("b".into(), PICKLE.into())]);
    let after_user_block = [&[0; 512][..], b"\x89HDF\r\n\x1a\n"].concat();
    let contents: [&[u8]; 18] = [
        &after_user_block,
        b"\x5d\0\0\x80\0\xff\xff\xff\xff\xff\xff\xff\xff\0",
        br#"{"class_name": "Sequential", "config": {"layers": []}}"#,
        b"node {\n  name: \"x\"\n}",
        PICKLE,
        b"(dp0\nVa\np1\nI1\ns.",
        b"}q\x00X\x01\x00\x00\x00aq\x01K\x01s.",
        b"\x80\x04\x95\n\x00\x00\x00\x00\x00\x00\x00}\x94\x8c\x01a\x94K\x01s.",
        b"ccollections\nOrderedDict\np0\n(tR and then damage",
        b"x\x9ck`\xaa-d\xd0\x03\x00\x06\x85\x01\x9f",
        &torch,
        &objects,
        &mixed,
        &array_of_objects(),
        b"\x89HDF\r\n\x1a\n",
        b"\x7fELF\x02",
        b"#!/usr/bin/env python3\n",
        &read("tf/frozen.pb"),
    ];
    for bytes in contents {
        check_everywhere("a/.b/c/plain", bytes, true);
    }
    for name in ["pytorch_model.bin", "a.PT", "a.joblib", "a.keras", "a/setup.py", "graph.pbtxt"] {
        check_everywhere(name, b"anything", true);
    }
    check_everywhere("a/.git/hooks/plain", PICKLE, true);
    check_everywhere("._a.py", b"import os", true);
    // The search for a model passes over what macOS adds, and the audit does not.
    check_everywhere("__MACOSX/._model.onnx", PICKLE, true);
    check_everywhere("__MACOSX/._model.onnx", b"\0\x05\x16\x07\0\x02\0\0Mac OS X", false);
}

#[test]
fn text_and_plain_tensors_are_not() {
    for text in ["", "# Title\n", "{\"a\": 1}", "1.", "MIT License\n", "cat\ndog\nbird\nRat\n"] {
        check_everywhere("notes", text.as_bytes(), false);
    }
    for name in ["arrays/plain.npy", "written/1/bias.npz", "tf/tensors/fill.pb"] {
        check_everywhere(name, &read(name), false);
    }
    check_everywhere("config.pbtxt", b"name: \"mlp\"\n", false);
    check_everywhere(".git/lfs/objects/ab", &read("mlp.onnx"), false);
}

#[test]
fn naming_a_pickle_as_data_does_not_hide_it() {
    let tensor = onnx::tensor("w", 2, &[PICKLE.len() as i64]);
    let model = onnx::model(5, [onnx::external(tensor, &[("location", "data")])]);
    let files = [("model.onnx".into(), model.0), ("data".into(), PICKLE.into())];
    assert_eq!(unaudited(Input::bytes(zip(&files))), ["data"]);
}

#[test]
fn an_npz_may_hold_only_arrays() {
    let mixed = zip(&[("a.npy".into(), read("arrays/plain.npy")), ("b.pkl".into(), PICKLE.into())]);
    assert!(!audit(&Model::from_bytes(mixed).unwrap()).ok);
}

#[test]
fn a_folder_that_is_not_searched_to_its_end_is_not_ok() {
    let bucket = |files, failing| Input::store(Arc::new(Bucket(files, failing)), "top");
    assert_eq!(unaudited(bucket(beside_a_model("inner/a", b""), "top/inner")), ["inner"]);
    let export = Files::of(&Model::read(path("audit/table")).unwrap()).unwrap();
    assert_eq!(unaudited(bucket(export, "top/variables")), ["variables"]);

    let few = Options::new().limits(Limits::new().with(Limit::Files, 2));
    let report = audit(&few.open(bucket(beside_a_model("a/b/c", b""), "")).unwrap());
    assert!(!report.is_ok(Kind::ALL));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_outside_is_not_followed() {
    let [folder, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    beside_a_model("README", b"").write(folder.path()).unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("circle")).unwrap();
    std::os::unix::fs::symlink(outside.path(), folder.path().join("out")).unwrap();
    assert_eq!(unaudited(folder.path()), ["out"]);
}
