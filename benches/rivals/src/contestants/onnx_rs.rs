use crate::harness::{Heat, Mode};
use crate::workload::Workload;
use onnx_rs::ast::DataType;

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let Workload::Onnx(m) = work else { return };
    heat.add("onnx-rs, mmap", Mode::Open, |lap| {
        lap.time_listing(|list| {
            let file = super::map(&m.path);
            for t in &onnx_rs::parse(&file).unwrap().graph.unwrap().initializer {
                list.add(
                    t.name(),
                    (t.data_type() == DataType::Float).into(),
                    t.dims().iter().copied(),
                );
            }
            file
        })
    });
}
