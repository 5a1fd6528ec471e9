//! Models in tar and zip archives.

use std::fs;

use tensorwire_testing::archive::Zip;
use tensorwire_testing::testdata::case;

use crate::files::{Case, Folder, onnx, tensor};
use crate::habits::gzip;
use crate::ls::rows;
use crate::run::{assert_has, pipe, run, testdata};

type Members = Vec<(String, Vec<u8>)>;

fn members(name: &str, folder: &str) -> Members {
    case(name)
        .files()
        .0
        .into_iter()
        .map(|(name, bytes)| (format!("{folder}{name}"), bytes))
        .collect()
}

/// Names go into the headers as they are, which the crate's own calls would not allow.
fn tar(files: &Members, links: &[(&str, tar::EntryType, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    let files =
        files.iter().map(|(name, bytes)| (&**name, tar::EntryType::Regular, "", &bytes[..]));
    for (name, kind, target, bytes) in
        files.chain(links.iter().map(|&(name, kind, target)| (name, kind, target, &[][..])))
    {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: &Members, is_deflated: bool) -> Zip {
    files.iter().fold(Zip::default(), |zip, (name, bytes)| zip.add(name, bytes, is_deflated))
}

#[test]
fn a_model_in_any_archive_reads_like_its_folder() {
    let folder = Folder::new();
    for (name, inside) in [
        ("tf/saved_model", "./"),
        ("tf/saved_model", "export/1/"),
        ("checkpoints/sharded", "run/"),
        ("onnx/external.onnx", ""),
        ("arrays/sharded", "repo/"),
        ("tf/frozen.pb", "model/"),
    ] {
        let mut files = members(name, inside);
        files.push((format!("{inside}README"), b"text".into()));
        files.push((format!("{inside}._other.onnx"), b"a resource fork".into()));
        let plain = tar(&files, &[]);
        for bytes in [gzip(&plain), plain, zip(&files, false).finish(), zip(&files, true).finish()]
        {
            let (path, expected) = (folder.write("archive", &bytes), Case::at(name).tensors);
            assert_eq!(rows(&run(0, &["ls", &path, "--json", "--digest"]).json()), expected);
            assert_eq!(rows(&pipe(0, &["ls", "-", "--json", "--digest"], &bytes).json()), expected);
            run(0, &["verify", &path, "--no-mmap"]);
            assert_eq!(folder.names(), ["archive"]);
        }
    }
}

#[test]
fn several_models_are_named_and_one_can_be_chosen() {
    let folder = Folder::new();
    let files =
        [members("mlp.onnx", "a/"), members("mlp", "b/"), members("tf/saved_model", "c/")].concat();
    let path = folder.write("all.tar.gz", &gzip(&tar(&files, &[])));
    assert_has(
        &run(2, &["ls", &path]).stderr,
        "a/mlp.onnx, b/ckpt-1500.index and c/saved_model.pb",
    );
    for (inner, name) in
        [("a/mlp.onnx", "mlp.onnx"), ("b/ckpt-1500", "mlp"), ("c", "tf/saved_model")]
    {
        run(0, &["diff", &format!("{path}/{inner}"), name]);
    }
    assert_has(&run(2, &["ls", &format!("{path}/d")]).stderr, "no such member");
    assert_has(
        &run(0, &["dump", &format!("{path}/a"), "--type", "onnx.ModelProto"]).stdout,
        "ir_version",
    );
    assert_has(&run(2, &["align", &format!("{path}/a"), &path]).stderr, "would replace");
}

#[test]
fn a_state_file_chooses_among_checkpoints() {
    let older = members("checkpoints/dtypes", "run/");
    let state = ("run/checkpoint".into(), b"model_checkpoint_path: \"/old/run/ckpt-1500\"".into());
    let archive = tar(&[older, members("mlp", "run/"), vec![state]].concat(), &[]);
    pipe(0, &["diff", "-", "mlp"], &archive);
}

#[test]
fn links_are_followed_inside_and_no_name_leads_outside() {
    use tar::EntryType::{Link, Symlink};
    let [model, data] = members("onnx/external.onnx", "m/").try_into().unwrap();
    let files = vec![model, ("blobs/1".into(), data.1)];
    for links in [
        &[(&*data.0, Symlink, "../blobs/1")][..],
        &[(&data.0, Link, "blobs/1")],
        &[(&data.0, Symlink, "store/1"), ("m/store", Symlink, "../blobs")],
    ] {
        pipe(0, &["verify", "-"], &tar(&files, links));
    }
    pipe(1, &["verify", "-"], &tar(&files, &[(&data.0, Symlink, "external.onnx_data")]));

    let real = testdata("onnx/external.onnx_data");
    for (kind, target) in [(Symlink, "../../x"), (Symlink, "/etc/passwd"), (Link, "../x")] {
        let archive = tar(&files, &[(&data.0, kind, target)]);
        assert_has(&pipe(2, &["ls", "-", "--digest"], &archive).stderr, "leads out of the archive");
    }
    let mut linked = zip(&files, false).add(&data.0, real.to_str().unwrap().as_bytes(), true);
    linked.members[2].mode = 0o120_777;
    assert_has(
        &pipe(2, &["ls", "-", "--digest"], &linked.finish()).stderr,
        "leads out of the archive",
    );
    for name in ["../x", "/../x", "m/../../x", "..\\x"] {
        let files = [&files[..], &[(name.into(), Vec::new())]].concat();
        for archive in [tar(&files, &[]), zip(&files, false).finish()] {
            assert_has(&pipe(2, &["ls", "-"], &archive).stderr, "leads out of the archive");
        }
    }
}

#[test]
fn damage_to_an_archive_fails_verify() {
    let files = members("onnx/external.onnx", "");
    let flipped = |is_deflated| {
        let mut zip = zip(&files, is_deflated);
        zip.members[1].crc ^= 1;
        zip.finish()
    };
    let (plain, whole) = (tar(&files, &[]), zip(&files, true).finish());
    let mut overlapping = zip(&files, false);
    overlapping.members[0].stored_len = 1 << 20;
    let mut header = plain.clone();
    header[1024] ^= 1;
    for (bytes, words) in [
        (flipped(false), "wrong checksum"),
        (flipped(true), "wrong checksum"),
        (overlapping.finish(), "overlaps"),
        (whole[..whole.len() - 30].into(), "truncated"),
        (plain[..600].into(), "ends inside external.onnx"),
        (header, "checksum"),
        (gzip(&plain)[..200].into(), "cannot decompress"),
    ] {
        assert_has(&pipe(1, &["verify", "-"], &bytes).stderr, words);
    }
    for name in ["onnx/external.onnx", "tf/saved_model"] {
        pipe(1, &["verify", "-"], &tar(&members(name, "")[..1].into(), &[]));
    }
}

#[test]
fn unpacking_and_listing_are_limited() {
    let files = vec![("m.onnx".into(), onnx(&[tensor("zeros", 2, &[1 << 20], &[0; 1 << 20])]))];
    for bytes in [gzip(&tar(&files, &[])), zip(&files, true).finish()] {
        assert_has(
            &pipe(2, &["ls", "-", "--max-expansion", "1MB"], &bytes).stderr,
            "--max-expansion",
        );
    }
    pipe(0, &["ls", "-", "--max-expansion", "0"], &tar(&files, &[]));
    let many = (0..100).map(|n| (format!("{n}"), Vec::new())).collect();
    assert_has(
        &pipe(2, &["ls", "-", "--max-memory", "5000"], &tar(&many, &[])).stderr,
        "--max-memory",
    );
}

#[test]
fn archives_of_other_things_say_what_they_are() {
    let model = fs::read(testdata("mlp.onnx")).unwrap();
    for (names, words) in [
        (&["config.json", "model.weights.h5"][..], ".keras"),
        (&["archive/data.pkl", "archive/data/0"], "PyTorch"),
        (&["labels.txt", "model.tflite"], "labels.txt and model.tflite"),
    ] {
        let files = names.iter().map(|&name| (name.into(), Vec::new())).collect();
        assert_has(&pipe(2, &["ls", "-"], &zip(&files, false).finish()).stderr, words);
    }
    let mut bzip2 = Zip::default().add("m.onnx", &model, false);
    bzip2.members[0].method = 12;
    assert_has(&pipe(2, &["verify", "-"], &bzip2.finish()).stderr, "not with deflate");
}

#[test]
fn archives_as_real_tools_write_them() {
    use tar::EntryType::{Directory, Symlink};
    let model = fs::read(testdata("mlp.onnx")).unwrap();
    let at = |name: &str| vec![(name.to_owned(), model.clone())];
    let with = |first: &str, name| [vec![(first.into(), Vec::new())], at(name)].concat();

    let (mut v7, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_old());
    header.set_size(model.len() as u64);
    v7.append_data(&mut header, "m.onnx", &model[..]).unwrap();
    let mut label = tar::Header::new_old();
    label.set_entry_type(tar::EntryType::new(b'V'));
    label.set_cksum();
    let mut marked_folder = zip(&with("a", "a/m.onnx"), false);
    marked_folder.members[0].mode = 0o040_755;
    let array = fs::read(testdata("arrays/plain.npy")).unwrap();

    for archive in [
        v7.into_inner().unwrap(),
        [label.as_bytes(), &tar(&at("m.onnx"), &[])[..]].concat(),
        [gzip(&tar(&at("m.onnx"), &[])), vec![0; 10_240]].concat(),
        tar(&at("run/m.onnx"), &[("run/python", Symlink, "/usr/bin/python3")]),
        tar(&at("m.onnx"), &[("/", Directory, ""), ("loop", Symlink, "loop")]),
        tar(&at("/opt/ml/m.onnx"), &[]),
        zip(&with("a\\b\\", "a\\b\\c\\m.onnx"), true).finish(),
        zip(&with("a", "a/m.onnx"), true).finish(),
        marked_folder.finish(),
        zip(&[vec![("a/labels.npy".into(), array)], at("a/b/m.onnx")].concat(), true).finish(),
    ] {
        pipe(0, &["diff", "-", "mlp.onnx"], &archive);
    }
}

#[test]
fn a_hard_link_keeps_what_its_target_was() {
    let [old, new] = [1, 2].map(|value| onnx(&[tensor("w", 2, &[1], &[value])]));
    let mut first = tar(
        &vec![("last.onnx".into(), old.clone())],
        &[("best.onnx", tar::EntryType::Link, "last.onnx")],
    );
    first.truncate(first.len() - 1024);
    let folder = Folder::new();
    let path = folder
        .write("a.tar", &[first, tar(&vec![("last.onnx".into(), new.clone())], &[])].concat());
    pipe(0, &["diff", "-", &format!("{path}/best.onnx")], &old);
    pipe(0, &["diff", "-", &format!("{path}/last.onnx")], &new);
}

#[test]
fn no_model_in_an_archive_hides_another() {
    let model = fs::read(testdata("mlp.onnx")).unwrap();
    let array = fs::read(testdata("arrays/plain.npy")).unwrap();
    let files = [("a.npy", &array), ("x.onnx", &model), ("y.onnx", &model)];
    let files = files.map(|(name, bytes)| (name.into(), bytes.clone())).into();
    assert_has(&pipe(2, &["ls", "-"], &zip(&files, false).finish()).stderr, "x.onnx and y.onnx");

    // These names are not UTF-8, as in a zip from Windows.
    let mut legacy = zip(
        &vec![("one@1.onnx".into(), model.clone()), ("one@2.onnx".into(), model.clone())],
        false,
    )
    .finish();
    for at in 0..legacy.len() - 5 {
        if legacy[at..].starts_with(b"one@") {
            legacy[at + 4] |= 0x80;
        }
    }
    assert_has(&pipe(2, &["ls", "-"], &legacy).stderr, "one@%B1.onnx and one@%B2.onnx");

    let mut sparse = tar::Builder::new(Vec::new());
    sparse.append_pax_extensions([("GNU.sparse.name", &b"m.onnx"[..])]).unwrap();
    let mut header = tar::Header::new_ustar();
    header.set_size(0);
    sparse.append_data(&mut header, "GNUSparseFile.0/m.onnx", &[][..]).unwrap();
    assert_has(
        &pipe(2, &["ls", "-"], &sparse.into_inner().unwrap()).stderr,
        "m.onnx: it is a sparse member",
    );
}

#[test]
fn members_that_overlap_are_refused_also_when_one_is_named() {
    let mut files = members("mlp.onnx", "");
    files.extend([("a".into(), vec![0; 10]), ("b".into(), vec![0; 10])]);
    let mut overlapping = zip(&files, false);
    overlapping.members[2].offset = overlapping.members[1].offset;
    let folder = Folder::new();
    let path = folder.write("a.zip", &overlapping.finish());
    assert_has(&run(2, &["ls", &format!("{path}/mlp.onnx")]).stderr, "overlaps");
}

#[test]
fn a_compressed_partition_may_have_no_records() {
    let folder = Folder::new();
    run(0, &["verify", &folder.write("part-0.tfrecord.gz", &gzip(b""))]);
    for (name, bytes) in [("part-1.tfrecord.gz", Vec::new()), ("model.onnx.gz", gzip(b""))] {
        assert_has(&run(2, &["verify", &folder.write(name, &bytes)]).stderr, "--format");
    }
}
