//! Damaged records in a dataset: an error that names them, or skipped and told.

use tensorwire::dataset::{Epoch, RecordIndex};
use tensorwire::tf::Records;
use tensorwire_testing::dataset::{self, gzip, id_parser, in_memory, next_ids, numbered};
use tensorwire_testing::records::file_of;

/// All ids, sorted, and all errors. The file comes after a sound one with the id 9.
fn read(epoch: Epoch, file: Vec<u8>) -> (Vec<i64>, Vec<String>) {
    let files = in_memory([file_of(&[numbered(9, 0)]), file]);
    let mut batches = epoch.start(files, id_parser()).unwrap();
    let (mut all, mut errors) = (Vec::new(), Vec::new());
    while let Some(batch) = next_ids(&mut batches) {
        let (ids, skipped) = batch.unwrap_or_else(|error| (Vec::new(), vec![error]));
        all.extend(ids);
        errors.extend(skipped);
    }
    all.sort_unstable();
    (all, errors)
}

#[test]
fn any_damaged_byte_costs_one_record_and_is_told() {
    let records = [0, 1, 2, 3].map(|id| numbered(id, 2));
    let (file, len) = (file_of(&records), records[0].len() + 16);
    for at in 0..file.len() {
        let (mut damaged, lost) = (file.clone(), (at / len) as i64);
        damaged[at] ^= 0x41;
        let bytes = if at % 2 == 0 { damaged } else { gzip(&damaged) };
        for epoch in [Epoch::new(2), Epoch::new(2).shuffle(at as u64)] {
            for skips in [false, true] {
                let (ids, errors) = read(epoch.skip_damaged(skips), bytes.clone());
                let names_it = |error: &String| {
                    error.contains("file1") && error.contains(&format!("record {lost}"))
                };
                assert!(errors.len() == 1 && names_it(&errors[0]), "byte {at}: {errors:?}");
                let others = Vec::from_iter([0, 1, 2, 3, 9].into_iter().filter(|&id| id != lost));
                assert!(
                    if skips { ids == others } else { !ids.contains(&lost) },
                    "byte {at}: {ids:?}"
                );
            }
        }
        dataset::file(&bytes);
    }
}

#[test]
fn a_file_that_is_cut_short_never_ends_in_silence() {
    let records = [0, 1, 2].map(|id| numbered(id, 2));
    let (file, len) = (file_of(&records), records[0].len() + 16);
    let (compressed, dropping) = (gzip(&file), Epoch::new(9).drop_remainder(true));
    let cuts = (1..file.len()).filter(|cut| cut % len != 0).map(|cut| file[..cut].to_vec());
    for bytes in
        cuts.chain((3..compressed.len() - 2).step_by(3).map(|cut| compressed[..cut].to_vec()))
    {
        for epoch in
            [Epoch::new(2), dropping, dropping.equal_batches(true), Epoch::new(2).shuffle(1)]
        {
            for skips in [false, true] {
                assert_eq!(read(epoch.skip_damaged(skips), bytes.clone()).1.len(), 1, "{epoch:?}");
            }
        }
        // The damage may be among the records that no rank gets.
        for epoch in [Epoch::new(1), Epoch::new(1).shuffle(bytes.len() as u64)] {
            let of_rank = |rank| epoch.rank(rank, 3).equal_batches(true).skip_damaged(true);
            assert_eq!((0..3).flat_map(|rank| read(of_rank(rank), bytes.clone()).1).count(), 1);
        }
        assert!(RecordIndex::new(in_memory([bytes.clone()])).is_err());
        dataset::file(&bytes);
    }
}

#[test]
fn a_record_that_is_no_example_is_skipped_whole_and_a_misfit_is_not() {
    let cut = numbered(1, 9)[..12].to_vec();
    let file = file_of(&[numbered(0, 0), cut, numbered(2, 0)]);
    let (ids, errors) = read(Epoch::new(9).skip_damaged(true), file);
    assert_eq!((ids, errors.len()), (vec![0, 2, 9], 1));
    let (ids, errors) = read(Epoch::new(9).skip_damaged(true), file_of(&[b""]));
    assert!(ids.is_empty() && errors[0].contains("missing"), "{errors:?}");
}

#[test]
fn damaged_sequences_are_refused_or_written_back_the_same() {
    let file = super::read("datasets/sequences.tfrecord");
    let record = Records::new(&file).nth(2).unwrap().unwrap().bytes();
    for at in 0..record.len() {
        let mut damaged = record.to_vec();
        damaged[at] ^= 1 << (at % 8);
        dataset::record(&damaged);
    }
}
