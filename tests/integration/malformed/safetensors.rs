//! safetensors files, and indexes of shards.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tensorwire::ErrorKind::{Forbidden, Io, Limit, UnknownFormat, Unsupported};
use tensorwire::{Format, Limit::Memory, Limit::Rank, Limits, Options};
use tensorwire_testing::files::Files;
use tensorwire_testing::sources::Server;
use tensorwire_testing::testdata::case;

use super::{Fault, fault, load, malformed, refusals, verify};

fn file(header: &str, data: usize) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![0; data]].concat()
}

fn tensor(name: &str, dtype: &str, shape: &str, [start, end]: [u64; 2]) -> String {
    format!(r#""{name}":{{"dtype":"{dtype}","shape":[{shape}],"data_offsets":[{start},{end}]}}"#)
}

/// The description starts at byte 13.
fn one(dtype: &str, shape: &str, offsets: [u64; 2], data: usize) -> Vec<u8> {
    file(&format!("{{{}}}", tensor("w", dtype, shape, offsets)), data)
}

/// The values start at byte 113.
fn two(name: &str, offsets: [u64; 2]) -> Vec<u8> {
    let [a, b] = [tensor("a", "U8", "2", [0, 2]), tensor(name, "U8", "2", offsets)];
    file(&format!("{{{a},{b}}}"), offsets[1] as usize)
}

fn check(bytes: Vec<u8>, fault: Fault) {
    fault.check(verify(load(Format::Safetensors, &bytes)));
}

refusals! { check:
    end_inside_the_length: vec![1, 0, 0] => malformed("header's length").at(0);
    end_inside_the_header: file("{\"w\":1}", 0)[..12].into() => malformed("truncated").at(0);
    header_past_the_bound: [&[0, 0, 0, 9, 0, 0, 0, 0][..], b"{}"].concat() => malformed("allows").at(0);
    header_that_is_no_json: file("{\"w\":}", 0) => malformed("not valid").at(13);
    header_that_is_no_object: file("[1]", 0) => malformed("JSON object").at(8);
    text_after_the_header: file("{} x", 0) => malformed("trailing").at(11);
    description_without_a_shape: file(r#"{"w":{"dtype":"U8"}}"#, 0) => malformed("shape").at(26).of("w");
    negative_size: one("U8", "-1", [0, 0], 0) => malformed("shape is not valid").at(37).of("w");
    overflowing_shape: one("U8", "4294967296,4294967296", [0, 0], 0) => malformed("too many").at(13).of("w");
    too_many_axes: one("U8", &["1"; 255].join(","), [0, 1], 1) => fault(Limit(Rank), "rank").at(13).of("w");
    unknown_dtype: one("F128", "1", [0, 16], 16) => fault(Unsupported, "F128").at(13).of("w");
    wrong_size: one("F32", "2", [0, 4], 4) => malformed("takes 8 bytes").at(13).of("w");
    half_a_byte: one("F4", "3", [0, 2], 2) => malformed("whole bytes").at(13).of("w");
    end_before_start: one("U8", "0", [1, 0], 1) => malformed("before they start").at(13).of("w");
    end_inside_the_values: one("U8", "4", [0, 4], 3) => malformed("too short").at(61).of("w");
    bytes_after_the_values: one("U8", "4", [0, 4], 6) => malformed("2 bytes follow").at(65);
    overlap: two("b", [1, 3]) => malformed("overlap").at(114).of("b");
    gap: two("b", [3, 5]) => malformed("gap").at(115).of("b");
    repeated_name: two("a", [2, 4]) => malformed("twice").of("a");
}

#[test]
fn a_header_past_the_memory_limit() {
    let options = Options::new().limits(Limits::new().with(Memory, 1000));
    fault(Limit(Memory), "memory").check(options.load(file(&format!("{{}}{:1000}", ""), 0)));
}

fn check_shards(change: fn(&mut Files), fault: Fault) {
    let mut files = case("arrays/sharded").files();
    change(&mut files);
    fault.check(verify(files.open(&Options::new())));
}

fn index(text: &str) -> Vec<u8> {
    format!(r#"{{"weight_map":{text}}}"#).into()
}

refusals! { check_shards:
    index_that_is_cut: |files| files.0[0].1.truncate(20) => malformed("index is not valid").at(19);
    index_with_no_map: |files| files.0[0].1 = "{}".into() => malformed("weight_map");
    shard_that_is_no_name: |files| files.0[0].1 = index(r#"{"a":1}"#) => malformed("name").at(19);
    shard_outside: |files| files.0[0].1 = index(r#"{"a":"../x"}"#) => fault(Forbidden, "inside").at(19).of("a");
    missing_shard: |files| _ = files.0.pop() => fault(Io, "00002-of").of("a");
    shard_of_another_model: |files| files.0[2].1 = file("{}", 0) => malformed("lacks").of("a");
    shard_that_is_an_error_page: |files| files.0[2].1 = "<html>".into() => fault(UnknownFormat, "HTML").of("a");
}

/// Only a shard knows its shapes, and the tensors that the index forgets.
#[test]
fn shard_that_fails_for_a_moment() {
    let mut files = case("arrays/sharded").files();
    files.0[0].1 = index(&format!(r#"{{"b":"{}"}}"#, files.0[1].0));
    files.0.truncate(2);
    let server = Arc::new(Server::default());
    server.fails_one_in.store(8, Relaxed);
    let outcomes: HashSet<_> = (0..100)
        .map(|_| server.open(&files, &Options::new()).map(|it| it.len()).map_err(|e| e.kind()))
        .collect();
    assert_eq!(outcomes, [Ok(2), Err(Io)].into());

    let busy = Options::new().open_with("model.safetensors.index.json", move |name| {
        let index = name.ends_with(".json").then(|| files.0[0].1.clone());
        index.ok_or(io::ErrorKind::TimedOut.into())
    });
    assert_eq!(busy.unwrap_err().kind(), Io);
}

/// Numbered shards with these tensors of one byte, whose value is the shard's number.
fn shards(names: &[&str], map: &[(char, usize)]) -> Files {
    let shard = |number| format!("m-{number:05}-of-{:05}.safetensors", names.len());
    let map = Vec::from_iter(map.iter().map(|(name, it)| format!(r#""{name}":"{}""#, shard(*it))));
    let mut files =
        vec![("m.safetensors.index.json".into(), index(&format!("{{{}}}", map.join(","))))];
    for (number, names) in (1..).zip(names) {
        let tensors = (0..)
            .zip(names.chars())
            .map(|(at, it)| tensor(&it.to_string(), "U8", "", [at, at + 1]));
        let header = file(&format!("{{{}}}", Vec::from_iter(tensors).join(",")), 0);
        files.push((shard(number), [header, vec![number as u8; names.len()]].concat()));
    }
    Files(files)
}

#[test]
fn the_index_chooses_among_copies() {
    for (first, last) in [(1, 2), (2, 1)] {
        let files = shards(&["aw", "bw"], &[('a', 1), ('b', 2), ('w', first), ('w', last)]);
        let model = files.open(&Options::new()).unwrap();
        assert_eq!(model.len(), 3);
        assert_eq!(*model.tensor("w").unwrap().values::<u8>().unwrap(), [last as u8]);
    }
    let undecided = shards(&["aw", "bw"], &[('a', 1), ('b', 2)]).open(&Options::new());
    malformed("several shards").of("w").check(verify(undecided));
}

#[test]
fn the_index_leaves_out_a_shard() {
    for (map, lost) in [(&[('a', 1)][..], "b"), (&[('c', 3)], "a"), (&[('a', 1), ('c', 3)], "b")] {
        let model = shards(&["a", "b", "c"], map).open(&Options::new()).unwrap();
        assert_eq!(model.len(), 3);
        malformed("leaves out this shard").of(lost).check(verify(Ok(model)));
    }
    let superseded = shards(&["a", "a"], &[('a', 2)]).open(&Options::new());
    verify(superseded).unwrap();
}
