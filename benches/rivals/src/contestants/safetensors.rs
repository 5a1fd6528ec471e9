//! The same tensors in a format with one header and no graph: a limit for opening, not a rival.
use crate::harness::{Heat, Mode};
use crate::workload::Workload;
use safetensors::{Dtype, SafeTensors};

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let Workload::Onnx(m) = work else { return };
    let path = m.path.with_extension("safetensors");
    heat.add("safetensors (limit)", Mode::Open, move |lap| {
        lap.time_listing(|list| {
            let file = super::map(&path);
            for (name, t) in SafeTensors::deserialize(&file).unwrap().iter() {
                list.add(
                    name,
                    (t.dtype() == Dtype::F32).into(),
                    t.shape().iter().map(|&d| d as i64),
                );
            }
            file
        })
    });
}
