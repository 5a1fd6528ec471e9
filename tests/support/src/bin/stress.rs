//! Writes the inputs of `scripts/stress.sh`: `stress NAME SIZE FOLDER`. The result opens as
//! `FOLDER/model`. With only `scaling` or `hostile`, prints the names of that kind.

use std::iter::repeat_n;
use std::path::Path;
use std::{env, io};

use tensorwire_testing::checkpoint::{self, block, entry, header, index, row, summed_entry, table};
use tensorwire_testing::files::Files;
use tensorwire_testing::wire::onnx::{FLOAT, GRAPH, INITIALIZER, NODE, RAW_DATA};
use tensorwire_testing::wire::{Wire, message, onnx, tf};

type Inputs = &'static [(&'static str, fn(usize) -> Files)];

/// Valid models, from the number of their items.
const SCALING: Inputs = &[
    ("onnx-initializers", |n| initializers((0..n).map(|i| scalar(scrambled(i))))),
    ("onnx-equal-names", |n| initializers(repeat_n(scalar("w"), n))),
    ("onnx-nodes", |n| Files::single(onnx::model(NODE, (0..n).map(constant_node)).0)),
    ("onnx-unsorted-sparse-indices", unsorted_sparse),
    ("graph-nodes", |n| joined((0..n).map(|i| tf::constant(scrambled(i), &fill(1))))),
    ("graph-equal-names", |n| joined(repeat_n(tf::constant("w", &fill(1)), n))),
    ("checkpoint-keys", |n| keys(n, 0, 4)),
    ("checkpoint-keys-sharing-100-bytes", |n| keys(n, 100, 4)),
];

/// Files that are made to cost as much as they can, from about their size in bytes.
const HOSTILE: Inputs = &[
    ("broken-tensors", |size| initializers(repeat_n(message(), size / 2))),
    ("tiny-tensors", |size| initializers(repeat_n(message().int(1, 0).int(2, FLOAT), size / 6))),
    ("tensors-just-within-the-limit", |size| initializers(repeat_n(scalar([b'w'; 22]), size / 34))),
    ("tensors-of-rank-254", |size| {
        initializers(repeat_n(message().bytes(1, [0; 254]).int(2, FLOAT), size / 262))
    }),
    ("one-huge-shape", |size| initializers([message().bytes(1, vec![1; size]).int(2, FLOAT)])),
    ("one-huge-name-not-utf8", |size| {
        initializers([onnx::tensor(vec![0xff; size / 5 * 4], FLOAT, &[])])
    }),
    ("one-long-name-among-short", |size| {
        initializers(
            [scalar(vec![b'w'; size / 2])].into_iter().chain(repeat_n(scalar("w"), size / 100)),
        )
    }),
    ("long-name-for-many-tensors", |size| {
        let list = message().bytes(1, "list").each(10, repeat_n(scalar(""), size / 28));
        Files::single(
            onnx::model(NODE, [message().bytes(2, vec![b'w'; size / 2]).bytes(5, list)]).0,
        )
    }),
    ("long-scope-for-many-tensors", |size| {
        let function =
            message().bytes(1, vec![b'f'; size / 2]).each(7, (0..size / 100).map(constant_node));
        Files::single(onnx::model(NODE, []).bytes(25, function).0)
    }),
    ("tensor-merged-from-many-parts", |size| {
        let parts =
            message().bytes(1, "value").each(5, repeat_n(message().int(2, FLOAT), size / 4));
        Files::single(onnx::model(NODE, [message().bytes(5, parts)]).0)
    }),
    ("missing-external-files", |size| {
        let location = |i| format!("{}{i}", "folder/".repeat(280));
        initializers(
            (0..size / 2010).map(|i| onnx::external(scalar("w"), &[("location", &location(i))])),
        )
    }),
    ("nested-groups", |size| joined([onnx::header().bytes(GRAPH, vec![3 << 3 | 3; size])])),
    ("empty-strings", |size| {
        let count = size / 2;
        joined([
            tf::tensor(tf::DT_STRING, &[count as i64]).each(tf::STRING_VAL, repeat_n("", count))
        ])
    }),
    ("fills", |size| joined(repeat_n(tf::constant("w", &fill(1 << 30)), size / 45))),
    ("keys-sharing-a-megabyte", |size| keys(size / 32, 1 << 20, 4)),
    ("keys-sharing-one-range", |size| keys(size / 64, 0, size / 2)),
    ("snappy-bomb", |size| {
        // One literal byte, and then copies of 64 bytes that take three each.
        let copies = b"\xfe\x01\x00".repeat(size / 3);
        let stream = message().varint(1 + 64 * (size / 3) as u64).raw([0, 0]).raw(copies);
        Files::single(table([(block([header(1)]), 0), (stream, 1)]))
    }),
    ("many-shards", |size| {
        let shard = |i| row(0, format!("{i:07}"), &entry(tf::DT_FLOAT, &[], 0, 4).int(3, i as i64));
        let rows = [header(i32::MAX.into())].into_iter().chain((0..size / 23).map(shard));
        Files::single(table([(block(rows), 0)]))
    }),
    ("many-slices", |size| {
        let cuts: Vec<_> = (0..size as i64 / 42).map(|start| (start, 1)).collect();
        Files::single(checkpoint::partitioned(cuts.len() as i64, &cuts))
    }),
];

/// A distinct name for each number, in no order.
fn scrambled(i: usize) -> String {
    format!("{:08x}", (i as u32).wrapping_mul(0x9e37_79b1))
}

fn scalar(name: impl AsRef<[u8]>) -> Wire {
    onnx::tensor(name, FLOAT, &[]).bytes(RAW_DATA, [0; 4])
}

fn constant_node(i: usize) -> Wire {
    let attribute = message().bytes(1, "value").bytes(5, scalar(""));
    message().bytes(2, scrambled(i)).bytes(4, "Constant").bytes(5, attribute)
}

fn fill(len: i64) -> Wire {
    tf::tensor(tf::DT_FLOAT, &[len]).bytes(tf::FLOAT_VAL, [0; 4])
}

fn joined(messages: impl IntoIterator<Item = Wire>) -> Files {
    Files::single(messages.into_iter().fold(message(), Wire::raw).0)
}

fn initializers(tensors: impl IntoIterator<Item = Wire>) -> Files {
    Files::single(onnx::model(INITIALIZER, tensors).0)
}

fn unsorted_sparse(count: usize) -> Files {
    let dims = [count as i64];
    let positions: Vec<_> = (0..dims[0]).map(|i| i * 7_919_993 % (2 * dims[0])).collect();
    let [values, indices] = ["w", ""].map(|name| onnx::integers(name, &dims, &positions));
    let sparse = onnx::sparse(&values, &indices, &[2 * dims[0]]);
    Files::single(onnx::model(onnx::SPARSE_INITIALIZER, [sparse]).0)
}

/// A checkpoint whose keys share `prefix` bytes, and whose entries all name the whole shard.
fn keys(count: usize, prefix: usize, shard_len: usize) -> Files {
    let shard = vec![0; shard_len];
    let value = summed_entry(tf::DT_UINT8, &[shard_len as i64], 0, &shard);
    let first = row(0, "k".repeat(prefix) + "0", &value);
    let rest = (1..count).map(|i| row(prefix, format!("{i:07}"), &value));
    let index = index([first].into_iter().chain(rest));
    Files(vec![("model.index".into(), index), ("model.data-00000-of-00001".into(), shard)])
}

fn main() -> io::Result<()> {
    let usage = || io::Error::other("usage: stress scaling | hostile | NAME SIZE FOLDER");
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [kind] => {
            let inputs = if kind == "scaling" { SCALING } else { HOSTILE };
            inputs.iter().for_each(|(name, _)| println!("{name}"));
            Ok(())
        }
        [name, size, folder] => {
            let found = SCALING.iter().chain(HOSTILE).find(|(known, _)| known == name);
            let ((_, make), size) = found.zip(size.parse().ok()).ok_or_else(usage)?;
            make(size).write(Path::new(folder))
        }
        _ => Err(usage()),
    }
}
