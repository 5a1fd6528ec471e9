//! Partitioned variables, whole and with gaps.

use tensorwire::{ErrorKind, Limit, Limits, Options, Pass, Storage};
use tensorwire_testing::checkpoint::{self, index, row, slice, slice_key, summed_entry};
use tensorwire_testing::files::Files;
use tensorwire_testing::testdata::case;
use tensorwire_testing::wire::tf::{self, DT_UINT8};

use super::serve;

/// The vector `w` of the bytes 0 to 199, of which these starts and lengths are stored.
fn vector(cuts: &[(i64, i64)]) -> Files {
    let data: Vec<u8> = (0..200).collect();
    let part = |&(start, len): &(i64, i64)| {
        let values = &data[start as usize..][..len as usize];
        row(0, slice_key("w", start, len), &summed_entry(DT_UINT8, &[len], start, values))
    };
    let slices = cuts.iter().map(|&(start, len)| slice(start, len));
    let whole = row(0, "w", &tf::tensor(DT_UINT8, &[200]).each(7, slices));
    checkpoint::files(index(cuts.iter().map(part).chain([whole])), data.clone())
}

#[test]
fn a_part_reads_only_the_slices_that_it_touches() {
    let mut files = vector(&[(0, 50), (50, 50), (100, 50), (150, 50)]);
    files.0[1].1[10] ^= 1;
    files.0[1].1.truncate(150);
    let (server, model) = serve(&files, &Options::new());
    let (entry, mut values) = (model.find("w").unwrap(), [0u8; 4]);
    entry.narrow(0, 98..102).unwrap().copy_to(&mut values).unwrap();
    assert_eq!(values, [98, 99, 100, 101]);
    assert_eq!(
        server.cost(|| entry.narrow(0, 98..102).unwrap().copy_to(&mut values).unwrap()),
        (2, 4)
    );
    let error =
        |start| entry.narrow(0, start..start + 4).unwrap().copy_to(&mut [0u8; 4]).unwrap_err();
    assert_eq!([error(48).kind(), error(148).kind()], [ErrorKind::Checksum, ErrorKind::Malformed]);
}

/// TensorFlow saves an optimizer's slot for one part of a variable so, and restores it.
#[test]
fn slices_with_gaps_are_sound_and_only_what_they_cover_can_be_read() {
    let (_, model) = serve(&vector(&[(20, 30), (50, 10), (100, 100)]), &Options::new());
    let entry = model.find("w").unwrap();
    let layout = entry.layout().unwrap();
    assert_eq!((layout.storage(), layout.coverage()), (Storage::Partitioned, Some(140)));
    let stored = entry.ranges().unwrap();
    assert!(stored.iter().flat_map(|range| range.elements()).eq([20..50, 50..60, 100..200]));
    assert_eq!(entry.statistics().unwrap().min(), Some(20.0));

    let mut values = [0u8; 3];
    entry.narrow(0, 49..52).unwrap().copy_to(&mut values).unwrap();
    assert_eq!(values, [49, 50, 51]);
    let errors = [
        entry.narrow(0, 58..61).unwrap().copy_to(&mut values).unwrap_err(),
        entry.copy_to(&mut [0u8; 200]).unwrap_err(),
        entry.tensor().unwrap_err(),
        entry.shared().unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Mismatch));
    assert!(
        errors[2]
            .to_string()
            .contains("140 of 200 elements; a part that is stored, such as [20..50]")
    );
    assert_eq!(
        serve(&vector(&[(0, 200)]), &Options::new())
            .1
            .find("w")
            .unwrap()
            .layout()
            .unwrap()
            .coverage(),
        None
    );
}

#[test]
fn slices_that_are_stored_once_are_no_work_beyond_their_files() {
    let options = Options::new().limits(Limits::new().with(Limit::Work, 0));
    let model = case("checkpoints/partitioned").files().open(&options).unwrap();
    model.check_work(model.entries(), Pass::Expanded).unwrap();
    assert!(
        model
            .check_work(model.entries().chain(model.entries()).chain(model.entries()), Pass::Stored)
            .is_err()
    );
}
