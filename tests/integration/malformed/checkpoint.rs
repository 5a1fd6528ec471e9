//! Checkpoint tables, V2 entries and V1 slices.

use tensorwire::ErrorKind::{Checksum, Io, Unsupported};
use tensorwire::{Format, Options};
use tensorwire_testing::checkpoint::*;
use tensorwire_testing::testdata::case;
use tensorwire_testing::wire::tf::{self, DT_FLOAT, DT_RESOURCE, DT_STRING, DT_UINT8};
use tensorwire_testing::wire::{Wire, message};

use super::{Fault, fault, load, malformed, refusals, verify};

const DATA: [u8; 8] = *b"abcdefgh";

fn check_index(index: Vec<u8>, fault: Fault) {
    fault.check(verify(files(index, DATA).open(&Options::new())));
}

/// An entry that is sound. With a key of one byte, it takes 21 bytes; the header takes 5.
fn sound(shared: usize, key: &str) -> Wire {
    row(shared, key, &summed_entry(DT_FLOAT, &[2], 0, &DATA))
}

fn changed(mut bytes: Vec<u8>, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    change(&mut bytes);
    bytes
}

fn with_version(version: Wire) -> Vec<u8> {
    table([(block([row(0, "", &message().int(1, 1).bytes(3, version))]), 0)])
}

refusals! { check_index:
    no_footer: changed(index([]), |bytes| bytes.truncate(60)) => malformed("no footer").at(60);
    damaged_block: changed(index([]), |bytes| bytes[4] ^= 1) => fault(Checksum, "block").at(0);
    block_outside_the_file: message().raw([0, 0, 100, 1]).raw([0; 36]).raw(MAGIC).0
        => malformed("outside the file").at(2);
    unknown_compression: table([(block([header(1)]), 2)]) => fault(Unsupported, "type 2").at(0);
    snappy_copy_from_before_the_start: table([(message().raw(b"\x04\x01\x01"), 1)])
        => malformed("compressed block is damaged").at(0);
    snappy_size_that_no_input_yields: table([(message().varint(1 << 30), 1)])
        => malformed("impossible").at(0);
    more_restarts_than_bytes: table([(message().raw([0xff; 4]), 0)]) => malformed("restart").at(0);
    value_past_its_block: index([message().raw([0, 1, 100, b'w'])]) => malformed("runs past").at(5);
    key_that_shares_too_much: index([sound(1, "w")]) => malformed("shares more").at(5);
    keys_that_descend: index([sound(0, "b"), sound(0, "a")]) => malformed("ascend").at(26);
    key_twice: index([sound(0, "a"), sound(1, "")]) => malformed("ascend").at(26);
    no_header: table([(block([sound(0, "w")]), 0)]) => malformed("header").at(0);
    newer_version: with_version(message().int(2, 2)) => fault(Unsupported, "newer").at(7);
    excluded_version: with_version(message().int(3, 1)) => fault(Unsupported, "newer").at(7);

    slices_that_overlap_beside_a_gap: partitioned(8, &[(0, 3), (2, 3)]) => malformed("overlap").of("w");
    slices_that_overlap: partitioned(8, &[(0, 5), (3, 3)]) => malformed("overlap").of("w");
}

/// The entry `w`, which starts at byte 9 of the index, is refused. The next one still reads.
fn check_entry(entry: Wire, fault: Fault) {
    let index = index([row(0, "w", &entry), sound(0, "x")]);
    let model = files(index, DATA).open(&Options::new()).unwrap();
    fault.of("w").check(model.tensor("w"));
    fault.of("w").check(model.entry("w").unwrap().verify());
    assert_eq!(model.tensor("x").unwrap().view::<f32>().unwrap().as_bytes(), DATA);
}

refusals! { check_entry:
    no_dtype: entry(0, &[2], 0, 8) => malformed("no dtype").at(9);
    negative_dimension: entry(DT_FLOAT, &[-2], 0, 8) => malformed("dimension of -2").at(9);
    negative_offset: entry(DT_FLOAT, &[2], -8, 8) => malformed("negative").at(9);
    shard_that_does_not_exist: entry(DT_FLOAT, &[2], 0, 8).int(3, 1) => malformed("shard 1").at(9);
    size_of_another_shape: entry(DT_FLOAT, &[2], 4, 4) => malformed("4 are stored").at(4);
    range_past_the_end: entry(DT_FLOAT, &[2], 1, 8) => malformed("too short").at(1);
    wrong_checksum: summed_entry(DT_FLOAT, &[1], 4, b"EFGH") => fault(Checksum, "values").at(4);
    resource: entry(DT_RESOURCE, &[], 0, 8) => fault(Unsupported, "resource").at(0);
    more_strings_than_bytes: entry(DT_STRING, &[1 << 40], 0, 8) => malformed("cannot hold").at(0);
    wrong_checksum_of_lengths: entry(DT_STRING, &[1], 0, 8) => fault(Checksum, "lengths").at(1);
    slice_without_an_entry: tf::tensor(DT_UINT8, &[8]).bytes(7, slice(0, 8))
        => malformed("has no entry").at(19);
    slice_outside_the_shape: tf::tensor(DT_UINT8, &[8]).bytes(7, slice(4, 5))
        => malformed("does not fit").at(19);
}

#[test]
fn checksums_of_values_are_left_alone_on_request() {
    let index = index([row(0, "w", &entry(DT_UINT8, &[8], 0, 8))]);
    let model = files(index, DATA).open(&Options::new().checksums(false)).unwrap();
    assert_eq!(*model.tensor("w").unwrap().values::<u8>().unwrap(), DATA);
}

#[test]
fn any_byte_but_zero_is_true_and_never_becomes_a_bool_in_place() {
    let index = index([row(0, "w", &entry(tf::DT_BOOL, &[3], 0, 3))]);
    let model = files(index, [0, 1, 2]).open(&Options::new().checksums(false)).unwrap();
    let tensor = model.tensor("w").unwrap();
    assert_eq!(tensor.view::<bool>().unwrap().as_slice(), None);
    let values = tensor.values::<bool>().unwrap();
    assert_eq!(values.iter().map(|&value| u8::from(value)).collect::<Vec<_>>(), [0, 1, 1]);
}

#[test]
fn a_missing_shard_fails_only_its_own_tensors() {
    let mut files = case("checkpoints/sharded").files();
    files.0.retain(|(name, _)| !name.ends_with("00001-of-00003"));
    let model = files.open(&Options::new()).unwrap();
    model.tensor("float32").unwrap();
    fault(Io, "data-00001-of-00003").of("float64").check(model.entry("float64").unwrap().layout());
}

/// A V1 checkpoint that declares the two floats `w`, and has one slice with this `TensorProto`.
fn check_v1(data: Wire, fault: Fault) {
    let declared = message().bytes(1, "w").bytes(2, tf::shape(&[2])).int(3, DT_FLOAT);
    let saved = message().bytes(1, "w").bytes(2, slice(0, 2)).bytes(3, &data).inside(&[2]);
    let rows = [row(0, "", &declared.inside(&[1, 1])), row(0, slice_key("w", 0, 2), &saved)];
    let start = rows[0].len() + rows[1].len() - data.len();
    fault.of("w").at(start).check(verify(load(Format::TfCheckpointV1, &table([(block(rows), 0)]))));
}

refusals! { check_v1:
    v1_fill: message().bytes(tf::FLOAT_VAL, [0; 4]) => malformed("fewer");
    v1_surplus: message().bytes(tf::FLOAT_VAL, [0; 12]) => malformed("more");
    v1_content: message().bytes(tf::TENSOR_CONTENT, DATA) => malformed("fewer");
}

#[test]
fn values_in_an_empty_v1_slice() {
    let declared = message().bytes(1, "w").bytes(2, tf::shape(&[0])).int(3, DT_FLOAT);
    let data = message().bytes(tf::FLOAT_VAL, [0; 4]);
    let saved = message().bytes(1, "w").bytes(2, slice(0, 0)).bytes(3, &data).inside(&[2]);
    let rows = [row(0, "", &declared.inside(&[1, 1])), row(0, slice_key("w", 0, 0), &saved)];
    let surplus = || malformed("more").of("w");
    let start = rows[0].len() + rows[1].len() - data.len();
    let model = load(Format::TfCheckpointV1, &table([(block(rows), 0)])).unwrap();
    let entry = model.entry("w").unwrap();
    surplus().at(start).check(entry.layout());
    surplus().at(start).check(entry.tensor());
    surplus().at(start).check(entry.copy_to::<f32>(&mut []));
}

#[test]
fn a_v1_checkpoint_without_one_of_its_shards() {
    let mut files = case("checkpoints/v1-sharded").files();
    files.0.pop();
    fault(Io, "model-00001-of-00002").check(files.open(&Options::new()));
}
