//! npy files, and npz archives.

use std::fs;

use tensorwire::ErrorKind::{self, Checksum, Unsupported};
use tensorwire::{DType, Format, Limit, Limits, Model, Options, Pass};
use tensorwire_testing::archive::{Zip, npy};
use tensorwire_testing::testdata::path;

use super::{Fault, fault, load, malformed, refusals, verify};

fn array(descr: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    npy(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape}), }}"), values)
}

fn check(bytes: Vec<u8>, fault: Fault) {
    fault.at(0).check(verify(load(Format::Npy, &bytes)));
    for is_deflated in [false, true] {
        let archive = Zip::default().add("w.npy", &bytes, is_deflated).finish();
        fault.at(35).of("w").check(verify(Model::from_bytes(archive)));
    }
}

refusals! { check:
    unknown_version: b"\x93NUMPY\x04\0\0\0".into() => fault(Unsupported, "version 4.0");
    end_inside_the_header: array("'<f4'", "", &[])[..30].into() => malformed("truncated");
    header_past_the_bound: b"\x93NUMPY\x02\0\xff\xff\xff\xff".into() => fault(Unsupported, "allows");
    header_without_a_shape: npy("{'descr': '<f4', 'fortran_order': False}", &[]) => malformed("dictionary");
    header_with_code: npy("{'descr': __import__('os')}", &[]) => malformed("dictionary");
    negative_size: array("'<f4'", "-1,", &[]) => malformed("dictionary");
    overflowing_shape: array("'|u1'", "4294967296, 4294967296", &[]) => malformed("too many");
    too_many_axes: array("'|u1'", &"1,".repeat(255), &[0]) => fault(ErrorKind::Limit(Limit::Rank), "rank");
    too_few_values: array("'<f4'", "2,", &[0; 7]) => malformed("takes 8 bytes, but 7");
    too_many_values: array("'<f4'", "2,", &[0; 9]) => malformed("takes 8 bytes, but 9");
    objects: array("'|O'", "1,", b"\x80\x04.") => fault(Unsupported, "pickled");
    fields: array("[('x', '<f4'), ('y', '<i2', (2,))]", "", &[0; 8]) => fault(Unsupported, "structured");
    dates: array("'<M8[ns]'", "", &[0; 8]) => fault(Unsupported, "M8");
    raw_bytes: array("'<V2'", "", &[0; 2]) => fault(Unsupported, "unrecorded");
    surrogate: array("'<U1'", "", &[0, 0xd8, 0, 0]) => malformed("U+D800");
    countless_empty_strings: array("'|S0'", "1000000000000,", &[]) => fault(ErrorKind::Limit(Limit::Expansion), "expansion");
}

/// Two members, of which the first has its bytes at 35.
fn archive(is_deflated: bool, change: impl FnOnce(&mut Zip)) -> Vec<u8> {
    let sound = array("'|u1'", "40,", &[7; 40]);
    let mut zip = Zip::default().add("w.npy", &sound, is_deflated).add("x.npy", &sound, false);
    change(&mut zip);
    zip.finish()
}

fn check_archive(bytes: Vec<u8>, fault: Fault) {
    fault.check(verify(Model::from_bytes(bytes)));
}

refusals! { check_archive:
    no_directory: archive(false, |_| {})[..100].into() => malformed("truncated").at(100);
    stored_checksum: archive(false, |zip| zip.members[0].crc ^= 1) => fault(Checksum, "values").at(35).of("w");
    deflated_checksum: archive(true, |zip| zip.members[0].crc ^= 1) => fault(Checksum, "values").at(35).of("w");
    broken_deflate: archive(true, |zip| zip.bytes[35] = 0xff) => malformed("decompress").at(35).of("w");
    impossible_length: archive(true, |zip| zip.members[0].len = 1 << 30) => malformed("cannot hold").at(35).of("w");
    other_compression: archive(false, |zip| zip.members[0].method = 12) => fault(Unsupported, "deflate").at(35).of("w");
    encrypted: archive(false, |zip| zip.members[0].flags = 1) => fault(Unsupported, "encrypted").at(35).of("w");
    overlapping_members: archive(false, |zip| zip.members[1].offset = 0) => malformed("overlaps").at(0);
    member_that_is_not_there: archive(false, |zip| zip.members[1].offset = 1) => malformed("damaged").at(1);
    member_that_is_no_array: archive(false, |zip| zip.bytes[35] = 0) => malformed("npy").at(35).of("w");
}

#[test]
fn more_comes_out_than_is_declared() {
    let mut zip = Zip::default().add("w.npy", &array("'|u1'", "1,", &[7; 2]), true);
    zip.members[0].len -= 1;
    malformed("more than").at(35).of("w").check(verify(Model::from_bytes(zip.finish())));
}

#[test]
fn decompressing_is_limited() {
    let zeros = array("'|u1'", "100000,", &[0; 100_000]);
    let bytes = Zip::default().add("a.npy", &zeros, true).add("b.npy", &zeros, true).finish();
    let open = |limit, value| {
        Options::new().limits(Limits::new().with(limit, value)).load(bytes.clone()).unwrap()
    };
    fault(ErrorKind::Limit(Limit::Expansion), "unpacking")
        .at(35)
        .of("a")
        .check(verify(Ok(open(Limit::Expansion, 90_000))));
    let model = open(Limit::Expansion, 150_000);
    model.tensor("a").unwrap();
    fault(ErrorKind::Limit(Limit::Expansion), "keeping").of("b").check(model.tensor("b"));
    let model = open(Limit::Work, 150_000);
    fault(ErrorKind::Limit(Limit::Work), "work")
        .check(model.check_work(model.entries(), Pass::Stored));
}

#[test]
fn a_member_that_is_no_array_is_a_gap() {
    let bytes = Zip::default()
        .add("w.npy", &fs::read(path("arrays/plain.npy")).unwrap(), false)
        .add("notes", b"hidden", false)
        .finish();
    let (model, mut gaps) = (Model::from_bytes(bytes.clone()).unwrap(), Vec::new());
    model.for_each_gap(|_, gap| gaps.push(&bytes[gap.start as usize..gap.end as usize])).unwrap();
    assert_eq!((model.len(), gaps), (1, vec![&b"hidden"[..]]));
}

#[test]
fn the_last_member_of_a_name_counts() {
    let [old, new] = [1, 2].map(|value| array("'|u1'", "", &[value]));
    for last in ["w.npy", "w"] {
        let zip = Zip::default().add("w.npy", &old, false).add(last, &new, true);
        let model = Model::from_bytes(zip.finish()).unwrap();
        assert_eq!(*model.tensor("w").unwrap().values::<u8>().unwrap(), [2]);
        assert_eq!(model.len(), 1 + usize::from(last == "w"));
    }
}

/// The bytes are those that NumPy and ml_dtypes give for 3.
#[test]
fn a_dtype_may_be_spelled_as_a_name_or_a_letter() {
    for (descr, dtype, bytes) in [
        ("'float32'", DType::F32, &[0, 0, 0x40, 0x40][..]),
        ("'>f'", DType::F32, &[0x40, 0x40, 0, 0]),
        ("'half'", DType::F16, &[0, 0x42]),
        ("'bfloat16'", DType::BF16, &[0x40, 0x40]),
        ("'float8_e4m3fn'", DType::F8E4M3FN, &[0x44]),
        ("'float6_e2m3fn'", DType::F6E2M3FN, &[0x14]),
        ("'int4'", DType::I4, &[3]),
        ("'b'", DType::I8, &[3]),
    ] {
        let npy = array(descr, "2,", &bytes.repeat(2));
        for file in [Zip::default().add(".npy", &npy, true).finish(), npy] {
            let (model, mut values) = (Model::from_bytes(file).unwrap(), [0f32; 2]);
            let tensor = model.tensor("").unwrap();
            tensor.convert_to(&mut values).unwrap();
            assert_eq!((tensor.dtype(), values), (dtype, [3.0; 2]));
        }
    }
}

#[test]
fn a_deflated_array_or_member_with_a_wrong_checksum_can_be_rescued() {
    let bytes = archive(true, |zip| zip.members[0].crc ^= 1);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.npz"), bytes).unwrap();
    for name in ["a.npz", "a.npz/w.npy"] {
        let open = |checksums| Options::new().checksums(checksums).open(folder.path().join(name));
        let read = |model: Model| Ok(model.get(0).unwrap().tensor()?.values::<u8>()?.into_owned());
        assert_eq!(open(false).and_then(read).unwrap(), [7; 40]);
        assert_eq!(open(true).and_then(read).unwrap_err().kind(), Checksum);
        assert_eq!(verify(open(false)).unwrap_err().kind(), Checksum);
    }
}
