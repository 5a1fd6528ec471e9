use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;

use safetensors::{Dtype, SafeTensors};
use zip::ZipArchive;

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
    let mut archive = ZipArchive::new(File::open(path).unwrap()).unwrap();
    let member = |at| {
        let (mut file, mut bytes) = (archive.by_index(at).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        assert!(bytes.starts_with(b"\x93NUMPY\x01\x00"));
        let values = bytes.split_off(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
        assert_eq!((file.data_start().unwrap() + bytes.len() as u64) % 64, 0);
        let name = String::from_utf8(file.name_raw().to_vec()).unwrap();
        (name, (str::from_utf8(&bytes[10..]).unwrap().trim_end().to_owned(), values))
    };
    (0..ZipArchive::new(File::open(path).unwrap()).unwrap().len()).map(member).collect()
}

#[test]
fn values_come_back_bit_for_bit() {
    let folder = Folder::new();
    let (safetensors, npz) = (folder.path("out.safetensors"), folder.path("out.npz"));
    for path in ["tf/dtypes.pb", "onnx/dtypes.onnx", "onnx/sparse.onnx", "checkpoints/big-endian"] {
        let case = Case::at(path);
        run(0, &case.args("convert", &[&safetensors]));
        run(0, &case.args("convert", &[&npz]));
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
    let notes = pipe(0, &["convert", "-", &out], &model).stderr;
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
fn a_cast_changes_only_floats_and_reports_overflow() {
    let folder = Folder::new();
    let out = folder.path("out.safetensors");
    let model = onnx(&[floats("w", &[2], &[1.5, 1e9]), integers("i", &[], &[-1])]);
    let notes = pipe(0, &["convert", "-", &out, "--dtype", "float16"], &model).stderr;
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
        let notes = pipe(0, &["convert", "-", &out, "--dtype", dtype], &model).stderr;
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
