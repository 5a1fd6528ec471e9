//! TFRecord files of Examples.

use std::path::{Path, PathBuf};

use super::rng::Rng;
use super::writer::{Writer, write_synced};
use super::{float, masked_crc, token};

pub const BATCH: usize = 512;
pub const THREADS: usize = 2;

pub struct Feature {
    pub name: String,
    pub is_float: bool,
    pub len: usize,
}

pub struct Examples {
    pub path: PathBuf,
    pub bytes: usize,
    pub values: usize,
    pub features: Vec<Feature>,
    /// For each feature, the sum of its values, or of their bits.
    pub sums: Vec<i64>,
}

pub fn generate(rng: &mut Rng, path: &Path, kind: &str, least_bytes: usize) -> Examples {
    let feature = |name: &str, is_float, len| Feature { name: name.into(), is_float, len };
    let label = feature("label", false, 1);
    let features = match kind {
        "ids" => vec![feature("ids", false, 2048), label],
        "floats" => vec![feature("embedding", true, 768), label],
        _ => (0..39).map(|n| feature(&format!("feature_{n}"), n < 13, 1)).collect(),
    };
    let (mut file, mut sums, mut values) = (Vec::new(), vec![0; features.len()], 0);
    let mut order = Vec::from_iter(0..features.len());
    while file.len() < least_bytes {
        // C++ writes each map in another order.
        (1..order.len()).for_each(|at| order.swap(at, rng.below(at as u64 + 1) as usize));
        let mut map = Writer::default();
        for &at in &order {
            let (Feature { name, is_float, len }, mut run) = (&features[at], Writer::default());
            for _ in 0..*len {
                let value = if *is_float { float(rng) } else { token(rng) };
                if *is_float {
                    run.0.extend((value as u32).to_le_bytes())
                } else {
                    run.varint(value as u64)
                }
                (sums[at], values) = (sums[at] + value, values + 1);
            }
            let (mut list, mut value) = (Writer::default(), Writer::default());
            value.bytes(if *is_float { 2 } else { 3 }, &list.bytes(1, run.0).0);
            map.bytes(1, &Writer::default().bytes(1, name).bytes(2, value.0).0);
        }
        let mut record = Writer::default();
        record.bytes(1, map.0);
        for bytes in [&(record.0.len() as u64).to_le_bytes()[..], &record.0] {
            file.extend(bytes);
            file.extend(masked_crc(bytes).to_le_bytes());
        }
    }
    write_synced(path, &[&file]);
    Examples { path: path.into(), bytes: file.len(), values, features, sums }
}
