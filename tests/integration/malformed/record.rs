//! TFRecord files.

use tensorwire::ErrorKind::{Checksum, UnknownFormat};
use tensorwire::Model;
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
fn a_file_of_examples() {
    let example = message().bytes(1, "feature").inside(&[1, 1]);
    fault(UnknownFormat, "tf.train.Example").check(Model::from_bytes(record(&example)));
}
