//! TFRecord files that are streamed.

use std::fs;

use serde_json::json;
use tensorwire_testing::wire::tf::record;
use tensorwire_testing::wire::{Wire, message};

use crate::files::{Folder, fill};
use crate::habits::gzip;
use crate::run::{assert_has, items, pipe, run, squeezed, testdata};

fn floats(name: &str, values: &[f32]) -> Wire {
    let run = message().raw(Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())));
    record(&message().bytes(1, name).bytes(2, run.inside(&[2, 1])).inside(&[1, 1]))
}

#[test]
fn verify_names_each_bad_record_of_any_kind() {
    let folder = Folder::new();
    for one in [floats("x", &[1.0]), record(b"any bytes"), record(&fill(&[2], &[1.0]))] {
        let mut file = one.repeat(5);
        assert_eq!(
            pipe(0, &["verify", "-", "--json"], &file).json()["summary"]["records"]["count"],
            5
        );
        for number in [0, 3] {
            file[number * one.len() + 15] ^= 1;
        }
        file.pop();
        for bytes in [gzip(&file), file] {
            let path = folder.write("data", &bytes);
            for report in
                [run(1, &["verify", &path, "--json"]), pipe(1, &["verify", "-", "--json"], &bytes)]
            {
                let report = report.json();
                let places =
                    items(&report["problems"]).iter().map(|it| json!([it["name"], it["offset"]]));
                let len = one.len();
                assert_eq!(
                    json!(Vec::from_iter(places)),
                    json!([["0", 12], ["3", 3 * len + 12], ["4", 4 * len]])
                );
            }
        }
    }
}

#[test]
fn verify_looks_inside_examples() {
    let file = floats("x", &[1.0]).raw(floats("y", &[0.0, f32::NAN]));
    assert_has(
        &pipe(0, &["verify", "-"], &file).stdout,
        "1/y: 1 NaN, 0 infinite; the first NaN is at [1]",
    );
    pipe(1, &["verify", "-", "--finite"], &file);
    pipe(0, &["verify", "-", "--finite", "--exclude", "*/y"], &file);
    pipe(2, &["verify", "-", "--include", "z"], &file);
    assert_has(
        &pipe(1, &["verify", "-"], &file.raw(record(b"\x0a\x05"))).stdout,
        "record 2: truncated",
    );
}

#[test]
fn what_does_not_fit_in_memory_is_still_checked() {
    let (folder, small) = (Folder::new(), ["--max-memory", "2000"]);
    let verify = |code, bytes: &[u8]| {
        run(code, &[&["verify", &folder.write("data", bytes)][..], &small].concat())
    };
    assert_has(&verify(0, &record(&fill(&[2], &[1.0])).repeat(500)).stdout, "500 tensors");
    let mut opaque = record(&[b'x'; 5000]).repeat(2);
    assert_has(&verify(0, &opaque).stdout, "2 records");
    let finite = [&["verify", "-", "--finite"][..], &small].concat();
    assert_has(&pipe(2, &finite, &floats("x", &[f32::NAN; 1000])).stderr, "--max-memory");
    opaque[9000] = 0;
    assert_has(&verify(1, &opaque).stdout, "record 1: wrong checksum");
    // Its checksum is right, but its values were not looked at.
    let large = floats("x", &[0.0; 1000]).raw(floats("x", &[0.0]));
    assert_has(&verify(2, &large).stdout, "--max-memory");

    let bomb = gzip(&floats("x", &[0.0]).repeat(20_000));
    pipe(0, &["verify", "-", "--max-expansion", "0"], &bomb);
    assert_has(&pipe(2, &["verify", "-", "--max-work", "1000"], &bomb).stderr, "--max-work");
}

#[test]
fn info_gives_the_type_presence_and_lengths_of_each_feature() {
    let file = fs::read(testdata("records/examples.tfrecord")).unwrap();
    let text = squeezed(&pipe(0, &["info", "-"], &gzip(&file)).stdout);
    for line in
        ["kind example\n", "ids int64 4 100% 0 to 40 11.0\n", "weight float32 2 50.0% 1 1.0\n"]
    {
        assert_has(&text, line);
    }
    let info = run(0, &["info", "records/sequences.tfrecord", "--json"]).json();
    let steps = json!({"count": 2, "min": 0, "max": 2, "total": 2});
    let lengths = json!({"count": 2, "min": 1, "max": 2, "total": 3});
    let frames = json!({"name": "frames", "dtype": "float32", "records": 2, "lengths": lengths, "steps": steps});
    assert_eq!((&info["features"][0], &info["records"]["count"]), (&frames, &json!(2)));

    let events = run(0, &["info", "records/events.out.tfevents.1"]).stdout;
    assert_has(&squeezed(&events), "train/loss float32 2 50.0% 1 1.0\n");
    assert_has(&pipe(2, &["info", "-"], &file[..file.len() - 1]).stderr, "record 3: truncated");
    let names: Vec<u8> = (0..100).flat_map(|n| floats(&n.to_string(), &[]).0).collect();
    assert_has(&pipe(2, &["info", "-", "--max-memory", "5000"], &names).stderr, "--max-memory");
}
