use super::{add_encoder, map, size_new_buffer, table, time_strings, values};
use crate::harness::{Heat, Mode};
use crate::workload::{Field, Workload};
use prost::Message;
use std::hint::black_box;

#[allow(dead_code)]
mod vec {
    include!(concat!(env!("OUT_DIR"), "/prost_vec/tf.rs"));
    pub mod onnx {
        include!(concat!(env!("OUT_DIR"), "/prost_vec/onnx.rs"));
    }
}
#[allow(dead_code)]
mod shared {
    include!(concat!(env!("OUT_DIR"), "/prost_bytes/tf.rs"));
    pub mod onnx {
        include!(concat!(env!("OUT_DIR"), "/prost_bytes/onnx.rs"));
    }
}

macro_rules! check {
    ($lap:expr, $m:expr) => {
        $lap.check(
            $m.dtype,
            $m.tensor_shape.iter().flat_map(|s| &s.dim).map(|d| d.size),
            values!($m),
        )
    };
}

macro_rules! list {
    ($list:expr, $model:expr) => {{
        let model = $model.unwrap();
        for t in &model.graph.as_ref().unwrap().initializer {
            $list.add(t.name(), t.data_type(), t.dims.iter().copied());
        }
        model
    }};
}

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    match work {
        Workload::Tensor(t) | Workload::Unpacked(t) => {
            heat.add("prost vec", Mode::Fresh, |lap| {
                let m = lap.time(|| vec::Tensor::decode(black_box(&t.message[..])).unwrap());
                check!(lap, m);
            });
            let mut m = vec::Tensor::default();
            heat.add("prost vec", Mode::Reused, move |lap| {
                lap.time(|| {
                    m.clear();
                    m.merge(black_box(&t.message[..])).unwrap()
                });
                check!(lap, m);
            });
            if t.field == Field::Content {
                heat.add("prost bytes", Mode::View, |lap| {
                    let m =
                        lap.time(|| shared::Tensor::decode(black_box(t.message.clone())).unwrap());
                    check!(lap, m);
                });
            }
        }
        Workload::Response(t) => heat.add("prost vec", Mode::Fresh, |lap| {
            let response =
                lap.time(|| vec::PredictResponse::decode(black_box(&t.message[..])).unwrap());
            let m = response.outputs[0].value.as_ref().unwrap();
            check!(lap, m);
        }),
        Workload::Strings(t) => heat.add("prost bytes", Mode::Iterate, |lap| {
            time_strings!(lap, t, shared::Tensor::decode(black_box(t.message.clone())).unwrap());
        }),
        Workload::Encode(t) => add_encoder(heat, "prost bytes", |out| {
            let t = black_box(&*t);
            let dim = t.dims.map(|size| shared::Dim { size, ..Default::default() }).into();
            let tensor_shape = Some(shared::Shape { dim, unknown_rank: false });
            let m = shared::Tensor {
                dtype: t.dtype,
                tensor_shape,
                tensor_content: t.payload.clone(),
                ..Default::default()
            };
            size_new_buffer(out, || m.encoded_len());
            m.encode_raw(out);
        }),
        Workload::Checkpoint(m) => {
            table::add(m, heat, "prost vec, table walk", |name, value, list| {
                let entry = vec::BundleEntry::decode(value).unwrap();
                list.add(name, entry.dtype, entry.shape.unwrap().dim.iter().map(|d| d.size));
            })
        }
        Workload::Sum(_) | Workload::Widen(_) | Workload::Round(..) => {}
        Workload::Onnx(m) => {
            heat.add("prost vec, read", Mode::Open, |lap| {
                lap.time_listing(|list| {
                    let file = std::fs::read(&m.path).unwrap();
                    (list!(list, vec::onnx::Model::decode(&file[..])), file)
                })
            });
            heat.add("prost bytes, mmap", Mode::Open, |lap| {
                lap.time_listing(|list| {
                    list!(list, shared::onnx::Model::decode(bytes::Bytes::from_owner(map(&m.path))))
                })
            });
        }
    }
}
