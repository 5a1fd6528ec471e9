//! `half`'s slice conversions, given an aligned slice that is already in memory.

use std::hint::black_box;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use half::{bf16, f16};

use crate::harness::{Heat, Mode};
use crate::workload::{BFLOAT16, Workload};

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let Workload::Widen(t) = work else { return };
    let bits: Vec<u16> = t.values.iter().map(|&bits| bits as u16).collect();
    let mut out = vec![0.0; bits.len()];
    heat.add("half, aligned slice", Mode::Reused, move |lap| {
        lap.time(|| match t.dtype {
            BFLOAT16 => black_box(&bits).reinterpret_cast::<bf16>().convert_to_f32_slice(&mut out),
            _ => black_box(&bits).reinterpret_cast::<f16>().convert_to_f32_slice(&mut out),
        });
        lap.check_that(|| t.widens_to(&out));
    });
}
