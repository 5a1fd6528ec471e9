use super::{add_encoder, map, size_new_buffer, table, time_strings, values};
use crate::harness::{Heat, Mode};
use crate::workload::{Field, Workload};
use generated::{onnx, tf};
use quick_protobuf::{BytesReader, MessageRead, MessageWrite, Writer};
use std::hint::black_box;

include!(concat!(env!("OUT_DIR"), "/quick.rs"));

fn parse<'a, M: MessageRead<'a>>(bytes: &'a [u8]) -> M {
    M::from_reader(&mut BytesReader::from_bytes(bytes), bytes).unwrap()
}

fn dims(shape: &Option<tf::Shape>) -> impl Iterator<Item = i64> {
    shape.iter().flat_map(|shape| &shape.dim).map(|dim| dim.size)
}

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    match work {
        Workload::Tensor(t) => {
            let mode = if matches!(t.field, Field::Content | Field::Float) {
                Mode::View
            } else {
                Mode::Fresh
            };
            heat.add("quick-protobuf", mode, |lap| {
                let m: tf::Tensor = lap.time(|| parse(black_box(&t.message)));
                lap.check(m.dtype, dims(&m.tensor_shape), values!(m));
            });
        }
        Workload::Unpacked(t) => heat.add("quick-protobuf", Mode::Fresh, |lap| {
            let m: tf::UnpackedTensor = lap.time(|| parse(black_box(&t.message)));
            let floats = m.float_val.iter().map(|float| float.to_bits().into());
            lap.check(m.dtype, dims(&m.tensor_shape), floats.chain(m.int64_val.iter().copied()));
        }),
        Workload::Response(t) => heat.add("quick-protobuf", Mode::View, |lap| {
            let response: tf::PredictResponse = lap.time(|| parse(black_box(&t.message)));
            let m = response.outputs[0].value.as_ref().unwrap();
            lap.check(m.dtype, dims(&m.tensor_shape), values!(m));
        }),
        Workload::Strings(t) => heat.add("quick-protobuf", Mode::Iterate, |lap| {
            time_strings!(lap, t, parse::<tf::Tensor>(black_box(&t.message)));
        }),
        Workload::Encode(t) => add_encoder(heat, "quick-protobuf", |out| {
            let t = black_box(&*t);
            let dim = t.dims.map(|size| tf::Dim { size, ..Default::default() }).into();
            let tensor_shape = Some(tf::Shape { dim, unknown_rank: false });
            let m = tf::Tensor {
                dtype: t.dtype,
                tensor_shape,
                tensor_content: t.payload[..].into(),
                ..Default::default()
            };
            size_new_buffer(out, || m.get_size());
            m.write_message(&mut Writer::new(out)).unwrap();
        }),
        Workload::Checkpoint(m) => {
            table::add(m, heat, "quick-protobuf, table walk", |name, value, list| {
                let entry: tf::BundleEntry = parse(value);
                list.add(name, entry.dtype, dims(&entry.shape));
            })
        }
        Workload::Examples(_) | Workload::Sum(_) | Workload::Widen(_) | Workload::Round(..) => {}
        Workload::Onnx(m) => heat.add("quick-protobuf, mmap", Mode::Open, |lap| {
            lap.time_listing(|list| {
                let file = map(&m.path);
                for t in &parse::<onnx::Model>(&file).graph.unwrap().initializer {
                    list.add(
                        t.name.as_ref().unwrap(),
                        t.data_type.unwrap(),
                        t.dims.iter().copied(),
                    );
                }
                file
            })
        }),
    }
}
