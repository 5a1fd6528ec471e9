//! Reads the main graph's initializers into a sorted catalog; nodes are skipped unread.
use crate::harness::{Heat, Mode};
use crate::workload::Workload;
use ztensor::DType;

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let Workload::Onnx(m) = work else { return };
    heat.add("ztensor-compat, mmap", Mode::Open, |lap| {
        lap.time_listing(|list| {
            let source = ztensor_compat::open(&m.path).unwrap();
            for t in source.tensors() {
                let is_f32 = t.data().unwrap().dtype() == DType::F32;
                list.add(t.name(), is_f32.into(), t.shape().iter().map(|&d| d as i64));
            }
            source
        })
    });
}
