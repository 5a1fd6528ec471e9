use std::collections::BTreeMap;
use std::fs;

use safetensors::{Dtype, SafeTensors};

use crate::files::{Case, Folder, SHARD, fill, floats, integers, onnx, sha256, tensor};
use crate::run::{assert_has, pipe, run};

/// The dtype, shape and bytes of each tensor, as the `safetensors` crate reads them.
fn read_safetensors(path: &str) -> BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)> {
    let file = fs::read(path).unwrap();
    let tensors = SafeTensors::deserialize(&file).unwrap().tensors().into_iter();
    tensors
        .map(|(name, view)| {
            let offset = view.data().as_ptr().addr() - file.as_ptr().addr();
            assert_eq!(offset % view.dtype().bitsize().div_ceil(8), 0, "{name} is not aligned");
            (name, (view.dtype(), view.shape().to_vec(), view.data().to_vec()))
        })
        .collect()
}

/// The header and the bytes of each member.
fn read_npz(path: &str) -> BTreeMap<String, (String, Vec<u8>)> {
    let file = fs::read(path).unwrap();
    let archive = rawzip::ZipArchive::from_slice(&file).unwrap();
    let member = |record: rawzip::ZipFileHeaderRecord<'_>| {
        let bytes = archive.get_entry(record.wayfinder()).unwrap().data();
        assert_eq!(rawzip::crc32(bytes), record.crc32());
        assert!(bytes.starts_with(b"\x93NUMPY\x01\x00"));
        let (header, values) =
            bytes.split_at(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
        assert_eq!((values.as_ptr().addr() - file.as_ptr().addr()) % 64, 0);
        let name = String::from_utf8(record.file_path().as_ref().to_vec()).unwrap();
        // Without this flag, in both of its headers, a name is in code page 437.
        let flags = [record.local_header_offset() + 7, record.central_directory_offset() + 9];
        assert!(name.is_ascii() || flags.iter().all(|&at| file[at as usize] == 0x08));
        // A reader of a stream needs the checksum and the sizes in front of the member.
        let [local, central] =
            [record.local_header_offset() + 14, record.central_directory_offset() + 16];
        assert_eq!(file[local as usize..][..12], file[central as usize..][..12]);
        (name, (str::from_utf8(&header[10..]).unwrap().trim_end().to_owned(), values.to_vec()))
    };
    archive.entries().map(|record| member(record.unwrap())).collect()
}

#[test]
fn values_come_back_bit_for_bit() {
    let folder = Folder::new();
    let (safetensors, npz) = (folder.path("out.safetensors"), folder.path("out.npz"));
    for path in ["tf/dtypes.pb", "onnx/dtypes.onnx", "onnx/sparse.onnx", "checkpoints/big-endian"] {
        let case = Case::at(path);
        run(0, &case.args("convert", &[&safetensors, "--allow-loss"]));
        run(0, &case.args("convert", &[&npz, "--allow-loss"]));
        let (tensors, members) = (read_safetensors(&safetensors), read_npz(&npz));
        for row in &case.tensors {
            let [name, dtype, shape, digest] = &row[..] else { panic!("{row:?}") };
            let is_narrow =
                dtype.ends_with("int2") || dtype.ends_with("int4") || dtype.contains('_');
            if dtype == "string" {
                assert!(!tensors.contains_key(name));
            } else if !is_narrow {
                if dtype != "complex128" {
                    let (_, dims, bytes) = &tensors[name];
                    assert_eq!(
                        &dims.iter().map(usize::to_string).collect::<Vec<_>>().join(","),
                        shape
                    );
                    assert_eq!(&sha256(bytes), digest, "{name}");
                }
                if dtype != "bfloat16" {
                    assert_eq!(&sha256(&members[&format!("{name}.npy")].1), digest, "{name}");
                }
            }
        }
    }
}

#[test]
fn what_the_target_lacks_is_widened_or_skipped_aloud() {
    let folder = Folder::new();
    let out = folder.path("out.npz");
    let model = onnx(&[
        tensor("brain", 16, &[], &[0xc0, 0x3f]),
        tensor("nibbles", 22, &[1, 2], &[0x7f]),
        b"\x10\x08\x32\x01a\x42\x04text".to_vec(),
    ]);
    assert_has(&pipe(2, &["convert", "-", &out], &model).stderr, "text would be dropped");
    assert!(folder.names().is_empty());
    let notes = pipe(0, &["convert", "-", &out, "--allow-loss"], &model).stderr;
    assert_has(&notes, "widened brain to float32");
    assert_has(&notes, "skipped text");
    let header =
        |descr, shape| format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}");
    let expected = [
        ("brain.npy".into(), (header("<f4", "()"), 1.5_f32.to_le_bytes().into())),
        ("nibbles.npy".into(), (header("|i1", "(1,2,)"), vec![0xff, 7])),
    ];
    assert_eq!(read_npz(&out), expected.into());
}

#[test]
fn a_cast_changes_only_floats_and_overflows_only_on_request() {
    let folder = Folder::new();
    let out = folder.path("out.safetensors");
    let model = onnx(&[floats("w", &[2], &[1.5, 1e9]), integers("i", &[], &[-1])]);
    let args = ["convert", "-", &out, "--dtype", "float16", "--allow-loss"];
    let refusal = pipe(2, &args[..5], &model).stderr;
    assert_has(&refusal, "\"w\": 1e9 overflows float16 to infinity; --allow-loss");
    assert!(folder.names().is_empty());
    let notes = pipe(0, &args, &model).stderr;
    assert_has(&notes, "w overflows float16");
    let tensors = read_safetensors(&out);
    assert_eq!(tensors["w"], (Dtype::F16, vec![2], vec![0, 0x3e, 0, 0x7c]));
    assert_eq!(tensors["i"], (Dtype::I64, vec![], vec![0xff; 8]));
}

#[test]
fn names_are_human_on_request_and_always_distinct_and_harmless() {
    let folder = Folder::new();
    let (safetensors, npz) = (folder.path("out.safetensors"), folder.path("out.npz"));
    run(0, &["convert", "mlp", &safetensors, "--human-names", "--drop-optimizer"]);
    let expected = ["hidden/bias", "hidden/kernel", "output/bias", "output/kernel", "step"];
    assert!(read_safetensors(&safetensors).keys().eq(expected));

    let model = onnx(&["w", "w", "/../w", "__metadata__"].map(|name| floats(name, &[], &[1.0])));
    assert_has(&pipe(0, &["convert", "-", &safetensors], &model).stderr, "renamed w to w#2");
    assert!(read_safetensors(&safetensors).keys().eq(["/../w", "__metadata___", "w", "w#2"]));
    pipe(0, &["convert", "-", &npz], &model);
    assert!(read_npz(&npz).keys().eq(["__/w.npy", "__metadata__.npy", "w#2.npy", "w.npy"]));
}

#[test]
fn a_failure_leaves_the_folder_as_it_was() {
    let folder = Folder::new();
    let prefix = folder.checkpoint(|shard| shard[0] ^= 1);
    let out = folder.write("out.npz", b"precious");
    assert_has(&run(2, &["convert", &prefix, &out]).stderr, "checksum");
    assert_has(&pipe(2, &["convert", "-", &out], &fill(&[1 << 50], &[1.0])).stderr, "--max-work");
    assert_has(&run(2, &["convert", "mlp", &folder.path("out.h5")]).stderr, ".safetensors or .npz");
    assert_eq!(folder.names(), [SHARD, "ckpt-1500.index", "out.npz"]);
    assert_eq!(fs::read(out).unwrap(), b"precious");
}

#[test]
fn no_file_of_the_input_is_replaced() {
    let folder = Folder::new();
    let path = folder.write("model.npz", &onnx(&[floats("w", &[], &[1.0])]));
    assert_has(&run(2, &["convert", &path, &folder.path("./model.npz")]).stderr, "of the input");
    #[cfg(unix)]
    {
        let prefix = folder.checkpoint(|_| {});
        fs::rename(folder.path(SHARD), folder.path("shard.npz")).unwrap();
        std::os::unix::fs::symlink("shard.npz", folder.path(SHARD)).unwrap();
        assert_has(
            &run(2, &["convert", &prefix, &folder.path("shard.npz")]).stderr,
            "of the input",
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn values_stream_through_a_heap_smaller_than_they_are() {
    let folder = Folder::new();
    let (input, out) =
        (folder.write("in.pb", &fill(&[8 << 20], &[1.0])), folder.path("out.safetensors"));
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-c", r#"ulimit -d 16384 && exec "$@""#, "sh", crate::run::BINARY]);
    shell.args(["convert", &input, &out]).assert().success();
    assert!(fs::read(out).unwrap().ends_with(&1_f32.to_le_bytes().repeat(8 << 20)));
}

#[test]
fn a_cast_that_flushes_values_to_zero_says_so() {
    let folder = Folder::new();
    let out = folder.path("out.safetensors");
    let doubles = |name, value: f64| tensor(name, 11, &[], &value.to_le_bytes());
    // The only tiny value lies chunks after the true zeros and infinities.
    let mut late = vec![1.0; 100_000];
    (late[5], late[20_000], late[70_000]) = (0.0, f32::INFINITY, -1e-9);
    let model = onnx(&[
        floats("late", &[100_000], &late),
        floats("exact", &[4], &[0.0, -0.0, f32::NEG_INFINITY, 6e-8]),
        doubles("tiny", 1e-300),
        doubles("huge", 1e300),
    ]);
    for (dtype, flushed) in
        [("float16", &["late", "tiny"][..]), ("bfloat16", &["tiny"]), ("float32", &["tiny"])]
    {
        let notes =
            pipe(0, &["convert", "-", &out, "--dtype", dtype, "--allow-loss"], &model).stderr;
        let mut expected = vec![format!("note: huge overflows {dtype} to infinity")];
        expected.extend(flushed.iter().map(|it| format!("note: {it} underflows {dtype} to zero")));
        assert_eq!(
            notes.lines().filter(|line| line.contains("flows")).collect::<Vec<_>>(),
            expected
        );
    }
    assert!(
        !pipe(0, &["convert", "-", &out, "--dtype", "float64"], &model).stderr.contains("flows")
    );
}

#[test]
fn doubles_are_rounded_only_once() {
    // Halfway between 1 and the next float16, and a little to each side.
    let (tie, little) = (1.0 + 2_f64.powi(-11), 2_f64.powi(-40));
    let values = [tie - little, tie, tie + little].map(f64::to_le_bytes);
    let folder = Folder::new();
    let (out, model) =
        (folder.path("o.safetensors"), [tensor("w", 11, &[3], values.as_flattened())]);
    pipe(0, &["convert", "-", &out, "--dtype", "float16"], &onnx(&model));
    assert_eq!(read_safetensors(&out)["w"].2, [0, 0x3c, 0, 0x3c, 1, 0x3c]);
}

#[test]
fn safetensors_name_their_framework() {
    let folder = Folder::new();
    let out = folder.path("out.safetensors");
    run(0, &["convert", "mlp.onnx", &out]);
    let (_, header) = SafeTensors::read_metadata(&fs::read(out).unwrap()).unwrap();
    assert_eq!(header.metadata(), &Some([("format".into(), "pt".into())].into()));
}

#[test]
fn the_rarer_dtypes_of_safetensors_are_widened_unless_they_are_wanted() {
    let folder = Folder::new();
    let out = folder.path("out.safetensors");
    let cases = [
        (18, Dtype::F8_E4M3FNUZ),
        (20, Dtype::F8_E5M2FNUZ),
        (24, Dtype::F8_E8M0),
        (23, Dtype::F4),
        (27, Dtype::F6_E2M3),
        (28, Dtype::F6_E3M2),
    ];
    for (data_type, dtype) in cases {
        let raw: Vec<u8> = (0..20_000 * dtype.bitsize() / 8).map(|i| (i % 251) as u8).collect();
        let model = onnx(&[tensor("w", data_type, &[5000, 4], &raw), floats("b", &[], &[1.0])]);
        let notes = pipe(0, &["convert", "-", &out], &model).stderr;
        assert!(notes.contains("--keep-dtypes") && !notes.contains("has no"), "{notes}");
        assert_eq!(read_safetensors(&out)["w"].0, Dtype::F32);
        pipe(0, &["convert", "-", &out, "--keep-dtypes"], &model);
        assert_eq!(read_safetensors(&out)["w"], (dtype, vec![5000, 4], raw));
        pipe(0, &["diff", "-", &out], &model);
    }
    let odd = onnx(&[tensor("w", 23, &[3], &[0x21, 0x03])]);
    assert_has(&pipe(0, &["convert", "-", &out, "--keep-dtypes"], &odd).stderr, "whole bytes");
    assert_eq!(read_safetensors(&out)["w"].2, [0.5, 1.0, 1.5].map(f32::to_le_bytes).concat());
}

#[test]
fn npz_keeps_colons_and_any_alphabet() {
    let folder = Folder::new();
    let (out, names) =
        (folder.path("out.npz"), ["dense/kernel:0", "onnx::Add_1", "é", "層/kernel:0"]);
    pipe(0, &["convert", "-", &out], &onnx(&names.map(|name| floats(name, &[], &[1.0]))));
    assert!(read_npz(&out).into_keys().eq(names.map(|name| format!("{name}.npy"))));
}

#[test]
fn a_name_that_is_not_utf8_changes_aloud() {
    let folder = Folder::new();
    let model = onnx(&[b"\x10\x01\x42\x02w\xff\x4a\x04\0\0\0\0".to_vec()]);
    assert_has(&pipe(0, &["convert", "-", &folder.path("out.npz")], &model).stderr, "renamed w");
}

#[test]
fn a_mask_stays_finite_and_is_no_loss() {
    let folder = Folder::new();
    let (out, model) =
        (folder.path("out.safetensors"), onnx(&[floats("mask", &[2], &[f32::MIN, 0.0])]));
    assert!(
        !pipe(0, &["convert", "-", &out, "--dtype", "float16"], &model).stderr.contains("flows")
    );
    assert_eq!(read_safetensors(&out)["mask"].2, [0xff, 0xfb, 0, 0]);
}

#[test]
fn only_the_object_graph_and_the_strings_of_nodes_are_skipped_unasked() {
    let folder = Folder::new();
    let out = folder.path("out.safetensors");
    // A graph whose one node is a `Constant` with the output `c` and a `value_string`.
    let constant = b"\x08\x08\x3a\x25\x0a\x23\x12\x01c\x22\x08Constant\x2a\x14\x0a\x0cvalue_string\x22\x01a\xa0\x01\x03";
    assert_has(&pipe(0, &["convert", "-", &out, "--format", "onnx"], constant).stderr, "skipped c");
    assert_has(&run(0, &["convert", "mlp", &out]).stderr, "skipped _CHECKPOINTABLE_OBJECT_GRAPH");
    assert_has(
        &run(0, &["convert", "tf/dtypes.pb", &folder.path("out.npz")]).stderr,
        "has no string",
    );
    assert_has(
        &run(2, &["convert", "tf/dtypes.pb", &out]).stderr,
        "has no complex128; --allow-loss",
    );
    for path in ["checkpoints/dtypes", "checkpoints/variants", "onnx/dtypes.onnx"] {
        assert_has(&run(2, &["convert", path, &folder.path("out.npz")]).stderr, "--allow-loss");
    }
}
