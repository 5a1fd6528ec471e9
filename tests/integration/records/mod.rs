//! Records as a stream, and Examples one at a time.

mod batches;
mod damage;
mod epochs;

use std::fs;

use tensorwire::tf::{Example, RecordKind, RecordReader, RecordWriter, Records};
use tensorwire::{ErrorKind, Limit, Limits, Model, Options};
use tensorwire_testing::records;
use tensorwire_testing::testdata::{cases, path};
use tensorwire_testing::wire::{message, tf::record};

fn read(name: &str) -> Vec<u8> {
    fs::read(path(name)).unwrap()
}

fn files() -> impl Iterator<Item = Vec<u8>> {
    cases().filter(|case| case.format == tensorwire::Format::TfRecord).map(|case| read(case.name))
}

#[test]
fn the_writer_gives_the_bytes_that_tensorflow_wrote() {
    for file in files() {
        let mut writer = RecordWriter::new(Vec::new());
        Records::new(&file).try_for_each(|record| writer.write(record?.bytes())).unwrap();
        assert_eq!(writer.finish().unwrap(), file);
    }
}

#[test]
fn every_way_of_reading_agrees_on_cut_and_damaged_files() {
    for file in files() {
        for at in (0..file.len()).step_by(5) {
            let mut damaged = file.clone();
            damaged[at] ^= 0x41;
            records::file(&file[..at]);
            records::file(&damaged);
            Records::new(&damaged)
                .checksums(false)
                .flatten()
                .for_each(|it| records::example(it.bytes()));
        }
    }
}

#[test]
fn each_record_tells_its_kind() {
    for (name, kind) in [
        ("tf/tensors.tfrecord", RecordKind::Tensor),
        ("records/examples.tfrecord", RecordKind::Example),
        ("records/sequences.tfrecord", RecordKind::Example),
        ("records/events.out.tfevents.1", RecordKind::Event),
        ("records/tf_serving_warmup_requests", RecordKind::PredictionLog),
    ] {
        assert!(Records::new(&read(name)).all(|it| it.unwrap().kind() == Some(kind)), "{name}");
    }
    for other in [&b"plain text"[..], &message().int(1, 5).bytes(2, "a name")] {
        assert_eq!(
            Records::new(&record(other)).next().unwrap().unwrap().kind(),
            Some(RecordKind::Other)
        );
    }
}

#[test]
fn a_sequence_example_borrows_its_context_and_its_steps() {
    let file = read("records/sequences.tfrecord");
    let [full, empty] = [0, 1].map(|n| Records::new(&file).nth(n).unwrap().unwrap().bytes());
    let (example, model) =
        (Example::decode(full).unwrap(), Model::from_bytes(file.clone()).unwrap());
    let label = example.feature("label").unwrap().values::<i64>().unwrap();
    assert_eq!(label, model.tensor("0/label").unwrap().values::<i64>().unwrap());
    let view = example.feature_list("frames").unwrap()[1].view::<f32>().unwrap();
    assert_eq!(view.as_bytes(), model.tensor("0/frames/1").unwrap().raw().unwrap().bytes());
    assert!(full.as_ptr_range().contains(&view.as_bytes().as_ptr()));
    assert!(example.feature("frames").is_none());
    assert!(Example::decode(empty).unwrap().feature_list("frames").unwrap().is_empty());
}

#[test]
fn reading_goes_on_after_a_wrong_checksum_and_not_after_a_wrong_length() {
    let mut file = [&b"zero"[..], b"one", b"two", b"three"].map(|bytes| record(bytes).0).concat();
    (file[33], file[58]) = (0, 0);
    let mut reader = RecordReader::new(&file[..]);
    let mut next = || {
        reader
            .next_record()
            .map(|it| it.unwrap().bytes().to_vec())
            .map_err(|e| (e.record(), e.offset()))
    };
    let lost = Err((Some(3), Some(58)));
    let expected =
        [Ok(b"zero".into()), Err((Some(1), Some(32))), Ok(b"two".into()), lost.clone(), lost];
    assert_eq!([(); 5].map(|()| next()), expected);
    assert_eq!(Records::new(&file).checksums(false).flatten().count(), 3);
}

#[test]
fn a_record_past_the_limit_is_refused_and_can_be_skipped() {
    let (file, limits) =
        (record(&[7; 300_000]).raw(record(b"next")), Limits::new().with(Limit::Memory, 1000));
    let mut reader = RecordReader::new(&file[..]).limits(limits);
    assert_eq!(reader.next_record().unwrap_err().kind(), ErrorKind::Limit(Limit::Memory));
    assert_eq!(reader.skip_record().unwrap(), Some(300_000));
    assert_eq!(reader.next_record().unwrap().unwrap().bytes(), b"next");

    let many = read("records/examples.tfrecord").repeat(10);
    let refused = RecordReader::new(&many[..]).limits(limits).next_batch(40).map(drop);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Limit(Limit::Memory));
    assert_eq!(
        Options::new().limits(limits).load(many).unwrap_err().kind(),
        ErrorKind::Limit(Limit::Memory)
    );
}
