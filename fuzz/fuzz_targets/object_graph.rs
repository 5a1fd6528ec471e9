//! The object graph of a TF2 checkpoint, which is only read if its checksums are right.

#![no_main]

use tensorwire::Options;
use tensorwire_testing::checkpoint::{entry, files, index, masked_crc, row, summed_entry};
use tensorwire_testing::wire::{message, tf};

libfuzzer_sys::fuzz_target!(|graph: &[u8]| {
    // A string's length is stored as a varint, but summed as a `u32`.
    let len = (graph.len() as u32).to_le_bytes();
    let shard = message().varint(graph.len() as u64).raw(masked_crc(&len)).raw(graph);
    let sum = masked_crc(&[&len, &masked_crc(&len), graph].concat());
    let string = entry(tf::DT_STRING, &[], 0, shard.len() as i64).tag(6, 5).raw(sum);
    let variable = summed_entry(tf::DT_FLOAT, &[0], 0, &[]);
    let index = index([row(0, "_CHECKPOINTABLE_OBJECT_GRAPH", &string), row(0, "w", &variable)]);

    let model = files(index, shard.0).open(&Options::new()).unwrap();
    for entry in model.entries() {
        entry.verify().unwrap();
        if let Some(name) = entry.human_name().filter(|name| !name.contains('\u{fffd}')) {
            assert!(graph.windows(name.len()).any(|bytes| bytes == name.as_bytes()), "{name:?}");
        }
    }
});
