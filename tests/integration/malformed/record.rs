//! TFRecord files.

use tensorwire::ErrorKind::{Checksum, UnknownFormat};
use tensorwire::Model;
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::tf::{DT_FLOAT, TENSOR_CONTENT, record, tensor};
use tensorwire_testing::wire::{Wire, message};

use super::{Fault, fault, malformed, refusals, verify};

/// A record of 26 bytes, whose data is bytes 12 to 22.
fn sound() -> Wire {
    record(&tensor(DT_FLOAT, &[]).bytes(TENSOR_CONTENT, [0; 4]))
}

fn flipped(offset: usize) -> Vec<u8> {
    let mut bytes = sound().0;
    bytes[offset] ^= 1;
    bytes
}

/// The second record is refused, and the first still reads.
fn check(second: Vec<u8>, fault: Fault) {
    let model = Model::from_bytes(sound().raw(second)).unwrap();
    model.entry("0").unwrap().verify().unwrap();
    fault.of("1").moved(sound().len()).check(verify(Ok(model)));
}

refusals! { check:
    damaged_length: flipped(1) => fault(Checksum, "length").at(0);
    damaged_data: flipped(20) => fault(Checksum, "the record").at(12);
    end_inside_the_header: sound()[..11].to_vec() => malformed("header").at(0);
    end_inside_the_data: sound()[..20].to_vec() => malformed("truncated").at(0);
    record_that_is_no_tensor: record(b"\0").0 => malformed("number 0").at(12);
}

#[test]
fn a_file_of_something_else() {
    fault(UnknownFormat, "not of tensors").check(Model::from_bytes(record(b"any bytes")));
}

/// An Example whose feature "x" has this list, which starts at byte 23 of its record.
fn example(kind: u32, list: Wire) -> Wire {
    record(&message().bytes(1, "x").bytes(2, list.inside(&[kind])).inside(&[1, 1]))
}

fn after(first: &str, second: Wire, fault: Fault) {
    let first = std::fs::read(path(first)).unwrap();
    fault.moved(first.len()).check(verify(Model::from_bytes([first, second.0].concat())));
}

fn check_example(second: Wire, fault: Fault) {
    after("records/examples.tfrecord", second, fault);
}

refusals! { check_example:
    example_that_is_cut: record(b"\x0a\x05") => malformed("truncated").at(13).of("4");
    damaged_example: Wire(flipped(20)) => fault(Checksum, "the record").at(12).of("4");
    name_that_is_no_text: record(&message().bytes(1, b"\xff").inside(&[1, 1])) => malformed("UTF-8").at(18).of("4");
    floats_that_are_cut: example(2, message().bytes(1, [0; 5])) => malformed("5 bytes").at(25).of("4/x");
    varint_that_is_cut: example(3, message().bytes(1, [1, 0x80])) => malformed("varint").at(26).of("4/x");
}

#[test]
fn an_event_or_a_log_that_is_cut() {
    let cut = || record(b"\x2a\x02\x0a\x05");
    after("records/events.out.tfevents.1", cut(), malformed("truncated").at(15).of("4"));
    after("records/tf_serving_warmup_requests", cut(), malformed("truncated").at(15).of("5"));
}
