//! A V2 checkpoint of many small tensors, laid out as TensorFlow's writer does.

use std::path::Path;

use super::rng::Rng;
use super::tensor::FLOAT;
use super::writer::{Writer, write_synced};
use super::{Info, Model};

const BLOCK_BYTES: usize = 256 << 10;
const RESTART_INTERVAL: usize = 16;
const MAGIC: u64 = 0xdb47_7524_8b80_fb57;

pub fn generate(rng: &mut Rng, stem: &Path, count: usize) -> Model {
    let name = |i| format!("model/layer-{}/weight-{}/.ATTRIBUTES/VARIABLE_VALUE", i / 10, i % 10);
    let mut names: Vec<String> = (0..count).map(name).collect();
    names.sort();

    let (mut file, mut data, mut tensors) = (Vec::new(), Vec::new(), Vec::new());
    let (mut block, mut index) = <(Block, Block)>::default();
    let version = Writer::default().int(1, 1).0.clone();
    block.add("", &Writer::default().int(1, 1).bytes(3, version).0, RESTART_INTERVAL);
    for name in names {
        let (dims, start) = ([1 + rng.below(4), 1 + rng.below(16)], data.len());
        data.extend((0..dims[0] * dims[1]).flat_map(|_| rng.unit().to_le_bytes()));
        let mut entry = Writer::default();
        entry.description(FLOAT, dims).int(4, start as i64).int(5, (data.len() - start) as i64);
        block.add(&name, &entry.fixed32(6, masked_crc(&data[start..])).0, RESTART_INTERVAL);
        if block.bytes.0.len() >= BLOCK_BYTES || tensors.len() + 1 == count {
            index.add(&name, &std::mem::take(&mut block).finish(&mut file), 1);
        }
        tensors.push(Info { name, dtype: FLOAT, dims: dims.into() });
    }
    let mut footer = [Block::default().finish(&mut file), index.finish(&mut file)].concat();
    footer.resize(40, 0);

    let path = stem.with_extension("index");
    write_synced(&path, &[&file, &footer, &MAGIC.to_le_bytes()]);
    write_synced(&stem.with_extension("data-00000-of-00001"), &[&data]);
    Model { path, bytes: file.len() + 48, tensors }
}

pub fn masked_crc(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8)
}

/// A block of a table, in which each key leaves out what it shares with the one before.
#[derive(Default)]
struct Block {
    bytes: Writer,
    restarts: Vec<u32>,
    entries: usize,
    last_key: String,
}

impl Block {
    fn add(&mut self, key: &str, value: &[u8], restart_interval: usize) {
        if self.entries.is_multiple_of(restart_interval) {
            self.restarts.push(self.bytes.0.len() as u32);
            self.last_key.clear();
        }
        let shared = key.bytes().zip(self.last_key.bytes()).take_while(|(a, b)| a == b).count();
        for number in [shared, key.len() - shared, value.len()] {
            self.bytes.varint(number as u64);
        }
        self.bytes.0.extend([&key.as_bytes()[shared..], value].concat());
        key.clone_into(&mut self.last_key);
        self.entries += 1;
    }

    /// Appends the block to `file`, and returns its handle.
    fn finish(mut self, file: &mut Vec<u8>) -> Vec<u8> {
        if self.restarts.is_empty() {
            self.restarts.push(0);
        }
        let (mut handle, start) = (Writer::default(), file.len());
        file.extend(self.bytes.0);
        let count = self.restarts.len() as u32;
        file.extend(self.restarts.into_iter().chain([count]).flat_map(u32::to_le_bytes));
        handle.varint(start as u64);
        handle.varint((file.len() - start) as u64);
        file.push(0); // not compressed
        file.extend(masked_crc(&file[start..]).to_le_bytes());
        handle.0
    }
}
