//! Requests and bytes, counted at the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;
use tensorwire::{Load, Model, Options};
use tensorwire_testing::large::{COLUMNS, Large};

use crate::server::{Server, answer};

const MIB: u64 = 1 << 20;

/// A folder with the bucket `b`, which holds `ckpt` and `m.onnx`.
fn folder(tensors: i64, mebibytes_each: i64) -> TempDir {
    let (folder, large) =
        (tempfile::tempdir().unwrap(), Large { tensors, rows: 256 * mebibytes_each });
    let bucket = folder.path().join("b");
    fs::create_dir(&bucket).unwrap();
    large.write_checkpoint(&bucket).unwrap();
    large.write_onnx(&bucket.join("m.onnx")).unwrap();
    folder
}

/// A server that takes a while to answer, and the most requests that it has had at once.
fn distant(folder: &TempDir) -> (Server, Arc<AtomicUsize>) {
    let (folder, now, most) =
        (folder.path().to_owned(), AtomicUsize::new(0), Arc::<AtomicUsize>::default());
    let seen = most.clone();
    let server = Server::new(move |request| {
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(50));
        now.fetch_sub(1, SeqCst);
        answer(&folder, request)
    });
    (server, seen)
}

fn load_all(model: &Model) {
    let entries = Vec::from_iter(model.entries().filter(|entry| entry.dtype().is_float()));
    let mut arrays = Vec::from_iter(
        entries.iter().map(|it| vec![0f32; (it.shape()[0] * it.shape()[1]) as usize]),
    );
    let mut load = Load::new();
    entries.iter().zip(&mut arrays).for_each(|(entry, array)| load.copy(*entry, array).unwrap());
    load.run().unwrap();
    for (entry, array) in entries.iter().zip(&arrays) {
        let number: f32 =
            entry.human_name().unwrap_or(entry.name())["layer".len()..].parse().unwrap();
        assert_eq!(array.last(), Some(&(number + 1.0)));
    }
}

#[test]
fn listing_a_gibibyte_takes_four_requests_and_ten_rows_cost_ten_rows() {
    let folder = folder(16, 64);
    fs::remove_file(folder.path().join("b/m.onnx")).unwrap();
    fs::write(folder.path().join("b/checkpoint"), "model_checkpoint_path: 'ckpt'").unwrap();
    let server = Server::of(folder.path());
    for path in ["b/ckpt", "b/ckpt.index", "b"] {
        // A checked slice reads all of its tensor.
        let model = server.s3(path, &[]).open_model(&Options::new().checksums(false)).unwrap();
        assert_eq!(
            model.entries().filter(|it| it.layout().is_ok() && it.human_name().is_some()).count(),
            16
        );
        let (requests, bytes) = server.take();
        assert!(requests.len() <= 4 && bytes < MIB / 4, "{path}: {requests:?}");

        let mut rows = vec![0f32; 10 * COLUMNS as usize];
        model
            .find("layer7")
            .unwrap()
            .narrow(0, 16_374..16_384)
            .unwrap()
            .copy_to(&mut rows)
            .unwrap();
        assert_eq!(rows.last(), Some(&8.0));
        let (requests, bytes) = server.take();
        assert!(requests.len() == 1 && bytes < MIB / 8, "{path}: {requests:?}");
    }
}

#[test]
fn a_load_merges_small_tensors_and_splits_large_ones() {
    for (tensors, mebibytes_each) in [(32, 1), (1, 32)] {
        let folder = folder(tensors, mebibytes_each);
        let (server, most) = distant(&folder);
        let remote = server.s3("b/ckpt", &[("range_size", "4194304"), ("concurrency", "4")]);
        load_all(&remote.open_model(&Options::new().checksums(true)).unwrap());
        let (requests, bytes) = server.take();
        assert!(requests.len() <= 8 + 5 && bytes < 32 * MIB + MIB / 4, "{bytes} {requests:#?}");
        assert!(most.load(SeqCst) <= 4);
    }
}

#[test]
fn headers_between_small_weights_are_read_through_once() {
    let folder = folder(64, 1);
    let (server, _) = distant(&folder);
    let remote = server.s3("b/m.onnx", &[("range_size", "4194304"), ("concurrency", "4")]);
    load_all(&remote.open_model(&Options::new()).unwrap());
    let (requests, bytes) = server.take();
    assert!(requests.len() < 40 && bytes < 64 * MIB + MIB / 2, "{} {bytes}", requests.len());
}

#[test]
fn headers_between_huge_weights_are_stepped_over() {
    let folder = folder(8, 1 << 10);
    let server = Server::of(folder.path());
    assert_eq!(server.open("b/m.onnx").unwrap().len(), 8);
    assert!(server.take().1 < 2 * MIB);
}

#[test]
fn a_header_that_is_stepped_to_costs_one_request() {
    let folder = folder(8, 1 << 10);
    let server = Server::of(folder.path());
    server.open("b/m.onnx").unwrap();
    let (requests, _) = server.take();
    assert!(requests.len() <= 8 + 2, "{requests:#?}");
}

#[test]
fn many_small_weights_are_fetched_once() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("b")).unwrap();
    Large { tensors: 256, rows: 32 }.write_onnx(&folder.path().join("b/m.onnx")).unwrap();
    let server = Server::of(folder.path());
    let remote = server.s3("b/m.onnx", &[("range_size", "1048576"), ("concurrency", "4")]);
    load_all(&remote.open_model(&Options::new()).unwrap());
    let (_, bytes) = server.take();
    assert!(bytes < 34 * MIB, "{bytes}");
}
