//! What the machine can do with no decoding at all.
use crate::harness::{Heat, Mode};
use crate::workload::{Field, Tensor, Workload};
use std::{hint::black_box, rc::Rc};

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    match work {
        Workload::Tensor(t) | Workload::Unpacked(t) | Workload::Response(t) => memcpy(t, heat),
        Workload::Encode(t) | Workload::Round(t, _) => memcpy(t, heat),
        Workload::Sum(t) => {
            let floats = t.floats();
            heat.add("aligned slice (limit)", Mode::Iterate, move |lap| {
                let sum = lap.time(|| super::sum_bits(black_box(&floats).iter().copied()));
                lap.check_that(|| sum == t.sum());
            });
        }
        _ => {}
    }
}

/// Copies as many bytes as the larger of the payload and the decoded output. A decoder that reads
/// or writes less on its smaller side can come in under this.
fn memcpy(t: &Tensor, heat: &mut Heat<'_>) {
    let width = match t.field {
        Field::Int | Field::Bool | Field::String => 1,
        Field::Half => 2,
        Field::Content | Field::Float => 4,
        Field::Int64 => 8,
    };
    let output = t.values.len() * width;
    let source: Rc<[u8]> =
        t.payload.iter().copied().cycle().take(output.max(t.payload.len())).collect();
    let (from, mut to) = (source.clone(), vec![0; source.len()]);
    heat.add("memcpy (limit)", Mode::Reused, move |lap| {
        lap.time(|| black_box(&mut to).copy_from_slice(black_box(&from)));
        lap.check_that(|| to[..] == from[..]);
    });
    // Page faults dominate here, so only the output's size is copied.
    heat.add("memcpy (limit)", Mode::Fresh, move |lap| {
        let to = lap.time(|| black_box(&source[..output]).to_vec());
        lap.check_that(|| to == source[..output]);
    });
}
