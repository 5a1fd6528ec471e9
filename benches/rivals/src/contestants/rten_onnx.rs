use crate::harness::{Heat, Mode};
use crate::workload::Workload;
use rten_onnx::onnx::ModelProto;

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let Workload::Onnx(m) = work else { return };
    heat.add("rten-onnx", Mode::Open, |lap| {
        lap.time_listing(|list| {
            let model = ModelProto::parse_file(std::fs::File::open(&m.path).unwrap()).unwrap();
            for t in &model.graph.as_ref().unwrap().initializer {
                list.add(t.name.as_ref().unwrap(), t.data_type.unwrap().0, t.dims.iter().copied());
            }
            model
        })
    });
}
