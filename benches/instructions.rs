//! Decodes packed varints, for `scripts/count-instructions.sh`: `instructions WORKLOAD ROUNDS`.
//!
//! The workloads are like those of the race, but short enough to trace under emulation.

use std::hint::black_box;

use tensorwire::half::f16;
use tensorwire::{Element, tf};

const VALUES: usize = 1 << 14;

fn varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// `dtype` and `field` are TensorFlow's numbers. `draw` makes a value from random bits.
fn decode<T: Element + Default>(rounds: u32, dtype: u8, field: u8, draw: fn(u64) -> u64) {
    let (mut payload, mut state) = (Vec::new(), 1_u64);
    for _ in 0..VALUES {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        varint(&mut payload, draw(state ^ state >> 32));
    }
    let mut message = vec![8, dtype, 18, 6, 18, 4, 8];
    varint(&mut message, VALUES as u64);
    message.push(field << 3 | 2);
    varint(&mut message, payload.len() as u64);
    message.extend(payload);
    let mut out = vec![T::default(); VALUES];
    for _ in 0..rounds {
        tf::decode_tensor(&message).unwrap().copy_to(black_box(&mut out)).unwrap();
    }
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    // `cargo bench` runs it with neither.
    let [workload, rounds] = &arguments[..] else { return };
    let Ok(rounds) = rounds.parse() else { return };
    let int64 = |draw| decode::<i64>(rounds, 9, 10, draw);
    match &**workload {
        "1byte" => int64(|bits| bits % 128),
        "tokens" => int64(|bits| bits % 50_257),
        "zipf" => int64(|bits| 50_257_f32.powf((bits >> 40) as f32 / (1 << 24) as f32) as u64),
        "labels" => int64(|bits| if bits % 20 == 0 { -100_i64 as u64 } else { bits % 50_257 }),
        "mixed" => int64(|bits| (bits | 1 << 63) >> (bits % 10 * 7)),
        "negative" => int64(|bits| !(bits >> 33)),
        "half" => decode::<f16>(rounds, 19, 13, |bits| 0x2000 | bits & 0x87ff),
        "int8" => decode::<i8>(rounds, 6, 7, |bits| bits as i8 as u64),
        "bool" => decode::<bool>(rounds, 10, 11, |bits| bits & 1),
        _ => panic!("no workload is called {workload}"),
    }
}
