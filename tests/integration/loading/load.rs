//! Many tensors at once.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use tensorwire::{ErrorKind, Load, Options};
use tensorwire_testing::checkpoint::{self, index, row, summed_entry};
use tensorwire_testing::files::Files;
use tensorwire_testing::wire::{message, onnx, tf};

use super::{checkpoint_of, counting, serve};

/// Large enough to be split in two.
const LARGE: [i64; 2] = [2100, 1000];
const LEN: usize = 2_100_000;
static FILES: LazyLock<Files> = LazyLock::new(|| checkpoint_of(&[LARGE, [1, 5]]));

#[test]
fn a_large_tensor_is_split_and_its_checksum_joined() {
    let (server, model) = serve(&FILES, &Options::new());
    let (mut values, mut reports) = (vec![-1f32; LEN], Vec::new());
    let mut load = Load::new().threads(3).huge_pages(true).progress(|done, total| {
        reports.push((done, total));
        ControlFlow::Continue(())
    });
    load.copy(model.find("w00").unwrap(), &mut values).unwrap();
    assert_eq!(server.cost(|| load.run().unwrap()).1, 4 * LEN as u64);
    assert!(values.iter().enumerate().all(|(i, &value)| value == i as f32));
    assert!(reports.len() == 2 && reports[1] == (4 * LEN as u64, 4 * LEN as u64), "{reports:?}");
    let row = model.find("w00").unwrap().narrow(0, 0..1).unwrap();
    assert_eq!(server.cost(|| row.copy_to(&mut [0f32; 1000]).unwrap()).1, 4000);
}

#[test]
fn damage_in_any_piece_fails_the_load() {
    for at in [0, 4 * LEN - 1] {
        let mut files = FILES.clone();
        files.0[1].1[at] ^= 1;
        let options = Options::new();
        for model in [serve(&files, &options).1, files.open(&options).unwrap()] {
            let mut values = vec![0f32; LEN];
            let mut load = Load::new().threads(2);
            load.copy(model.find("w00").unwrap(), &mut values).unwrap();
            let error = load.run().unwrap_err();
            assert_eq!((error.kind(), error.tensor()), (ErrorKind::Checksum, Some("w00")));
        }
    }
}

#[test]
fn parts_and_casts_load_beside_each_other() {
    let (_, model) = serve(&FILES, &Options::new());
    let (mut wide, mut small) = (vec![0f64; 2100 * 999], [0f32; 5]);
    let mut load = Load::new().threads(2);
    load.copy(model.find("w01").unwrap(), &mut small).unwrap();
    load.convert(model.find("w00").unwrap().narrow(1, 1..1000).unwrap(), &mut wide).unwrap();
    load.run().unwrap();
    assert_eq!(small[4], (LEN + 4) as f32);
    assert!(
        wide.iter().enumerate().all(|(i, &value)| value == (i / 999 * 1000 + i % 999 + 1) as f64)
    );
}

#[test]
fn small_neighbours_take_one_read_in_any_order() {
    let (server, model) = serve(&checkpoint_of(&[[10, 10]; 50]), &Options::new());
    let mut buffers = [[0f32; 100]; 50];
    let mut load = Load::new();
    model.entries().zip(&mut buffers).rev().for_each(|(entry, out)| load.copy(entry, out).unwrap());
    assert_eq!(server.cost(|| load.run().unwrap()), (1, 20_000));
    assert!(buffers.as_flattened().iter().enumerate().all(|(i, &value)| value == i as f32));
}

#[test]
fn a_load_ends_at_a_break_or_a_failure() {
    let (server, model) = serve(&FILES, &Options::new());
    let mut values = vec![-1f32; LEN];
    let mut load = Load::new().threads(1).progress(|_, _| ControlFlow::Break(()));
    load.copy(model.find("w00").unwrap(), &mut values).unwrap();
    assert_eq!(load.run().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(values[LEN - 1], -1.0);

    server.fails_one_in.store(1, Relaxed);
    let mut load = Load::new().threads(2);
    load.copy(model.find("w00").unwrap(), &mut values).unwrap();
    assert_eq!(load.run().unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn a_buffer_that_does_not_fit_is_refused_before_anything_is_read() {
    let (_, model) = serve(&checkpoint_of(&[[1, 5]]), &Options::new());
    let (entry, mut short, mut ints, mut odd) =
        (model.find("w00").unwrap(), [0f32; 4], [0i32; 5], [0; 21]);
    let mut load = Load::new();
    for refused in [
        load.copy(entry, &mut short),
        load.copy(entry, &mut ints),
        load.copy_bytes(entry, &mut odd),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Mismatch);
    }
    load.run().unwrap();
}

#[test]
fn one_tensor_is_verified_on_several_threads() {
    let mut values = counting(0, LEN);
    for (at, value) in [(0, f32::NAN), (LEN - 1, f32::NAN), (LEN - 2, f32::INFINITY)] {
        values[4 * at..][..4].copy_from_slice(&value.to_le_bytes());
    }
    let index = index([row(0, "w", &summed_entry(tf::DT_FLOAT, &LARGE, 0, &values))]);
    let mut files = checkpoint::files(index, values);
    let (server, model) = serve(&files, &Options::new());
    let verify = || {
        let counts = model.find("w").unwrap().verify_on(2).unwrap();
        assert_eq!((counts.nan(), counts.infinite()), (2, 1));
    };
    assert_eq!([(); 2].map(|()| server.cost(verify).1), [4 * LEN as u64; 2]);
    files.0[1].1[4 * LEN - 20] ^= 1;
    let error = files.open(&Options::new()).unwrap().find("w").unwrap().verify_on(2).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checksum);
}

#[test]
fn varints_are_split_and_still_counted() {
    const IDS: usize = 1_100_000;
    let id = |i: usize| i as i64 * 7919 % 50_257 - i64::from(i.is_multiple_of(1000)) * 60_000;
    let run = |len| (0..len).fold(message(), |run, i| run.varint(id(i) as u64));
    let exact =
        |len| onnx::tensor("w", onnx::INT64, &[IDS as i64]).bytes(onnx::INT64_DATA, run(len));
    let fill = tf::tensor(tf::DT_INT64, &[IDS as i64]).bytes(tf::INT64_VAL, run(IDS / 2 - 9));
    let cases = [
        (exact(IDS), Some(IDS)),
        (exact(IDS - 1), None),
        (exact(IDS + 1), None),
        (fill, Some(IDS / 2 - 9)),
    ];
    for (message, stored) in cases {
        let files = Files::single(message.0);
        for model in [serve(&files, &Options::new()).1, files.open(&Options::new()).unwrap()] {
            let (mut values, mut load) = (vec![0i64; IDS], Load::new().threads(3));
            load.copy(model.get(0).unwrap(), &mut values).unwrap();
            match (load.run(), stored) {
                (Ok(()), Some(stored)) => {
                    assert!(values.into_iter().eq((0..IDS).map(|i| id(i.min(stored - 1)))))
                }
                (outcome, _) => {
                    assert_eq!((outcome.unwrap_err().kind(), stored), (ErrorKind::Malformed, None))
                }
            }
        }
    }
}
