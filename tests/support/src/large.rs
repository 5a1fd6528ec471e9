//! Writes large models as sparse files, which take no time and no disk.
//!
//! Tensor `n` is `layer{n}`: float32, with [`COLUMNS`] columns. All its values are zero but the
//! last, which is `n + 1`.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crc32c::{crc32c, crc32c_append, crc32c_combine};

use crate::checkpoint::{self, mask, masked_crc, row};
use crate::wire::{Wire, message, onnx, tf};

/// A row is 4 KiB.
pub const COLUMNS: i64 = 1024;

/// The size of a model.
#[derive(Clone, Copy, Debug)]
pub struct Large {
    /// The number of tensors.
    pub tensors: i64,
    /// The rows of each.
    pub rows: i64,
}

impl Large {
    fn bytes(self) -> i64 {
        self.rows * COLUMNS * 4
    }

    fn write_values(self, file: &mut File, n: i64) -> io::Result<()> {
        file.seek(SeekFrom::Current(self.bytes() - 4))?;
        file.write_all(&last_value(n))
    }

    /// Writes a TF2 checkpoint with an object graph. Its prefix is `ckpt`.
    pub fn write_checkpoint(self, folder: &Path) -> io::Result<()> {
        let mut shard = File::create(folder.join(checkpoint::SHARD))?;
        let zeros = crc_of_zeros(self.bytes() as usize - 4);
        let (mut entries, mut root, mut variables) = (Vec::new(), message(), message());
        for n in 0..self.tensors {
            self.write_values(&mut shard, n)?;
            let key = format!("v{n}/.ATTRIBUTES/VARIABLE_VALUE");
            root = root.bytes(1, message().int(1, n + 1).bytes(2, format!("v{n}")));
            let value = message().bytes(1, "VARIABLE_VALUE").bytes(2, format!("layer{n}"));
            variables = variables.raw(value.bytes(3, &key).inside(&[1, 2]));
            let shape = [self.rows, COLUMNS];
            let entry = checkpoint::entry(tf::DT_FLOAT, &shape, n * self.bytes(), self.bytes());
            entries.push((key, entry.tag(6, 5).raw(mask(crc32c_append(zeros, &last_value(n))))));
        }

        let graph = root.inside(&[1]).raw(variables);
        let len = (graph.len() as u32).to_le_bytes();
        let stored = message().varint(graph.len() as u64).raw(masked_crc(&len)).raw(&graph);
        let summed = message().raw(len).raw(masked_crc(&len)).raw(&graph);
        shard.write_all(&stored)?;
        let offset = self.tensors * self.bytes();
        let entry = checkpoint::entry(tf::DT_STRING, &[], offset, stored.len() as i64);
        let entry = entry.tag(6, 5).raw(masked_crc(&summed));
        entries.push(("_CHECKPOINTABLE_OBJECT_GRAPH".into(), entry));

        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let rows = entries.iter().map(|(key, entry)| row(0, key, entry));
        fs::write(folder.join("ckpt.index"), checkpoint::index(rows))
    }

    /// Writes an ONNX model whose initializers are inline.
    pub fn write_onnx(self, path: &Path) -> io::Result<()> {
        let bytes = self.bytes() as u64;
        let head = |n| {
            let tensor = onnx::tensor(format!("layer{n}"), onnx::FLOAT, &[self.rows, COLUMNS]);
            let tensor = tensor.open(onnx::RAW_DATA, bytes);
            message().open(onnx::INITIALIZER, tensor.len() as u64 + bytes).raw(tensor)
        };
        let heads: Vec<Wire> = (0..self.tensors).map(head).collect();
        let mut file = File::create(path)?;
        let len = heads.iter().map(|head| head.len() as u64 + bytes).sum();
        file.write_all(&onnx::header().open(onnx::GRAPH, len))?;
        heads.iter().zip(0..).try_for_each(|(head, n)| {
            file.write_all(head)?;
            self.write_values(&mut file, n)
        })
    }
}

fn last_value(n: i64) -> [u8; 4] {
    ((n + 1) as f32).to_le_bytes()
}

fn crc_of_zeros(len: usize) -> u32 {
    if len <= 1 << 16 {
        return crc32c(&vec![0; len]);
    }
    let half = crc_of_zeros(len / 2);
    crc32c_append(crc32c_combine(half, half, len / 2), &[0][..len % 2])
}
