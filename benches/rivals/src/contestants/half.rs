//! `half`'s slice conversions, given an aligned slice that is already in memory.

use std::hint::black_box;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use half::{bf16, f16};

use crate::harness::{Heat, Mode};
use crate::workload::{BFLOAT16, Tensor, Workload};

const NAME: &str = "half, aligned slice";

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    match work {
        Workload::Widen(t) => widen(t, heat),
        Workload::Round(t, dtype) => round(t, *dtype, heat),
        _ => {}
    }
}

fn round<'a>(t: &'a Tensor, dtype: i32, heat: &mut Heat<'a>) {
    let (floats, mut out) = (t.floats(), vec![0u16; t.values.len()]);
    heat.add(NAME, Mode::Reused, move |lap| {
        lap.time(|| match dtype {
            BFLOAT16 => {
                out.reinterpret_cast_mut::<bf16>().convert_from_f32_slice(black_box(&floats))
            }
            _ => out.reinterpret_cast_mut::<f16>().convert_from_f32_slice(black_box(&floats)),
        });
        lap.check_that(|| t.rounds_to(dtype, &out));
    });
}

fn widen<'a>(t: &'a Tensor, heat: &mut Heat<'a>) {
    let bits: Vec<u16> = t.values.iter().map(|&bits| bits as u16).collect();
    let mut out = vec![0.0; bits.len()];
    heat.add(NAME, Mode::Reused, move |lap| {
        lap.time(|| match t.dtype {
            BFLOAT16 => black_box(&bits).reinterpret_cast::<bf16>().convert_to_f32_slice(&mut out),
            _ => black_box(&bits).reinterpret_cast::<f16>().convert_to_f32_slice(&mut out),
        });
        lap.check_that(|| t.widens_to(&out));
    });
}
