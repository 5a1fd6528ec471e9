//! Just enough of a protobuf encoder.

use std::path::Path;

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn varint(&mut self, mut v: u64) {
        while v >= 0x80 {
            self.0.push(v as u8 | 0x80);
            v >>= 7;
        }
        self.0.push(v as u8);
    }

    pub fn int(&mut self, field: u64, v: i64) -> &mut Self {
        self.varint(field << 3);
        self.varint(v as u64);
        self
    }

    pub fn bytes(&mut self, field: u64, v: impl AsRef<[u8]>) -> &mut Self {
        self.varint(field << 3 | 2);
        self.varint(v.as_ref().len() as u64);
        self.0.extend_from_slice(v.as_ref());
        self
    }

    pub fn fixed32(&mut self, field: u64, v: u32) -> &mut Self {
        self.varint(field << 3 | 5);
        self.0.extend(v.to_le_bytes());
        self
    }

    /// The dtype and shape, with which both a TensorProto and a checkpoint entry start.
    pub fn description(&mut self, dtype: i32, dims: [i64; 2]) -> &mut Self {
        let mut shape = Writer::default();
        for size in dims {
            shape.bytes(2, &Writer::default().int(1, size).0);
        }
        self.int(1, dtype.into()).bytes(2, shape.0)
    }
}

/// Syncs, so that write-back does not overlap the race.
pub fn write_synced(path: &Path, parts: &[&[u8]]) {
    let mut file = std::fs::File::create(path).unwrap();
    parts.iter().for_each(|part| std::io::Write::write_all(&mut file, part).unwrap());
    file.sync_all().unwrap();
}
