//! ONNX's tensors: inline, sparse and external.

use tensorwire::ErrorKind::{Forbidden, Io, Unsupported};
use tensorwire::{Format, Options};
use tensorwire_testing::files::Files;
use tensorwire_testing::wire::onnx::*;
use tensorwire_testing::wire::{Wire, message};

use super::{Fault, fault, load, malformed, refusals, verify};

/// Two floats, not yet stored. It takes 7 bytes.
fn pair() -> Wire {
    tensor("w", FLOAT, &[2])
}

/// `item` is refused as the last field of a graph.
fn check_in_graph(field: u32, item: Wire, fault: Fault) {
    let bytes = model(field, [item.clone()]);
    fault.of("w").moved(bytes.len() - item.len()).check(verify(load(Format::Onnx, &bytes)));
}

fn check(bytes: Wire, fault: Fault) {
    fault.of("w").check(tensorwire::onnx::decode_tensor(&bytes).and_then(|t| t.statistics()));
    check_in_graph(INITIALIZER, bytes, fault);
}

refusals! { check:
    no_data_type: tensor("w", 0, &[]) => malformed("no data type").at(0);
    unknown_data_type: tensor("w", 99, &[]) => fault(Unsupported, "data type 99").at(0);
    negative_dimension: tensor("w", FLOAT, &[-2]) => malformed("dimension of -2").at(0);
    shape_that_overflows: tensor("w", FLOAT, &[1 << 32, 1 << 32]) => malformed("too many").at(0);
    segment: pair().bytes(3, "").bytes(RAW_DATA, [0; 8]) => fault(Unsupported, "segment").at(0);

    no_values: pair() => malformed("fewer").at(0);
    values_in_another_field: pair().bytes(INT64_DATA, [1, 2]) => malformed("fewer").at(0);
    too_few_floats: pair().bytes(FLOAT_DATA, [0; 4]) => malformed("fewer").at(0);
    too_many_floats: pair().bytes(FLOAT_DATA, [0; 12]) => malformed("more").at(0);
    too_few_varints: tensor("w", INT64, &[2]).bytes(INT64_DATA, [0x80, 1])
        => malformed("fewer").at(9);
    too_many_varints: tensor("w", INT64, &[2]).bytes(INT64_DATA, [1; 3]) => malformed("more").at(11);
    raw_data_too_short: pair().bytes(RAW_DATA, [0; 7]) => malformed("7 are stored").at(9);
    raw_data_too_long: pair().bytes(RAW_DATA, [0; 9]) => malformed("9 are stored").at(9);
    empty_raw_data_beside_values: pair().bytes(RAW_DATA, "").bytes(FLOAT_DATA, [0; 8])
        => malformed("0 are stored").at(9);
    strings_in_raw_data: tensor("w", STRING, &[1]).bytes(RAW_DATA, "a") => malformed("raw").at(0);
}

/// Two values at `indices` in a 2 by 3 matrix.
fn check_sparse(indices: Wire, fault: Fault) {
    let values = pair().bytes(RAW_DATA, [0; 8]);
    check_in_graph(SPARSE_INITIALIZER, sparse(&values, &indices, &[2, 3]), fault);
}

refusals! { check_sparse:
    position_past_the_end: integers("", &[2], &[0, 6]) => malformed("index 6").at(29);
    negative_position: integers("", &[2], &[-1, 0]) => malformed("index -1").at(29);
    coordinate_past_its_axis: integers("", &[2, 2], &[0, 0, 0, 3]) => malformed("0..3").at(31);
    more_indices_than_values: integers("", &[3], &[0, 1, 2]) => malformed("shape [3]").at(0);
    float_indices: pair().bytes(RAW_DATA, [0; 8]) => malformed("not signed integers").at(0);
}

/// A model that has `pair` at byte 10, with these entries, and a file `data` of 12 bytes.
fn external_files(entries: &[(&str, &str)]) -> Files {
    let bytes = model(INITIALIZER, [external(pair(), entries)]);
    Files(vec![("model.onnx".into(), bytes.0), ("data".into(), vec![0; 12])])
}

/// A fault in the model that has no offset is at the value of the last entry.
fn check_external(entries: &[(&str, &str)], fault: Fault) {
    let files = external_files(entries);
    let value = files.0[0].1.len() - 2 - entries.last().map_or(0, |(_, value)| value.len());
    let fault = if fault.offset.is_none() && fault.kind != Io { fault.at(value) } else { fault };
    fault.of("w").check(verify(files.open(&Options::new())));
}

const DATA: (&str, &str) = ("location", "data");

refusals! { check_external:
    no_location: &[] => malformed("no location").at(10);
    missing_file: &[("location", "absent")] => fault(Io, "absent");
    absolute_location: &[("location", "/data")] => fault(Forbidden, "not inside");
    location_in_the_parent: &[("location", "../data")] => fault(Forbidden, "not inside");
    location_that_climbs_later: &[("location", "a/../../data")] => fault(Forbidden, "not inside");
    location_that_climbs_on_windows: &[("location", r"..\data")] => fault(Forbidden, "not inside");
    location_that_windows_trims: &[("location", ".. /data")] => fault(Forbidden, "not inside");
    drive_behind_a_dot: &[("location", "./C:/data")] => fault(Forbidden, "not inside");
    drive_behind_a_parent: &[("location", r"a\..\C:\data")] => fault(Forbidden, "not inside");
    drive_without_a_root: &[("location", "c:data")] => fault(Forbidden, "not inside");
    root_behind_a_dot: &[("location", r"./\data")] => fault(Forbidden, "not inside");
    share_behind_a_parent: &[("location", r"a/../\\host\data")] => fault(Forbidden, "not inside");
    climbs_once_normalised: &[("location", r"a\b/../..\data")] => fault(Forbidden, "not inside");
    location_with_a_drive: &[("location", r"C:\data")] => fault(Forbidden, "not inside");
    negative_offset: &[DATA, ("offset", "-4")] => malformed("no 64-bit number");
    offset_with_a_sign: &[DATA, ("offset", "+4")] => malformed("no 64-bit number");
    range_past_the_end: &[DATA, ("offset", "5")] => malformed("too short").at(5);
    length_of_another_shape: &[DATA, ("length", "12")] => malformed("12 are stored").at(10);
}

#[test]
fn an_external_range_that_wraps() {
    let files = external_files(&[DATA, ("offset", "18446744073709551612")]);
    let error = verify(files.open(&Options::new())).unwrap_err();
    assert_eq!((error.offset(), error.file()), (Some(u64::MAX - 3), Some("data".as_ref())));
}

/// The expected values are those of `onnx.numpy_helper.to_array`.
#[test]
fn a_bool_is_the_low_byte_of_its_entry() {
    let entries = [0, 1, 2, 256, 257, -1, 1 << 40].repeat(30);
    let expected = [false, true, true, false, true, true, false].repeat(30);
    let head = || tensor("w", BOOL, &[entries.len() as i64]);
    let run = entries.iter().fold(message(), |run, &entry| run.varint(entry as u64));
    let unpacked = entries.iter().fold(head(), |wire, &entry| wire.int(INT32_DATA, entry));
    for bytes in [head().bytes(INT32_DATA, run), unpacked] {
        let tensor = tensorwire::onnx::decode_tensor(&bytes).unwrap();
        assert_eq!(tensor.to_vec::<bool>().unwrap(), expected);
    }
}

#[test]
fn a_model_without_a_graph() {
    malformed("graph").check(load(Format::Onnx, &header()));
}
