use super::{add_encoder, batches, map, size_new_buffer, table, time_strings, values};
use crate::harness::{Heat, Mode};
use crate::workload::{BATCH, Examples, Feature, Field, Workload, masked_crc};
use prost::Message;
use std::{collections::HashMap, hint::black_box, iter};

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
        Workload::Examples(file) => examples(file, heat),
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

fn examples<'a>(examples: &'a Examples, heat: &mut Heat<'a>) {
    let positions: HashMap<_, _> =
        examples.features.iter().zip(0..).map(|(it, at)| (&*it.name, at)).collect();
    batches::add(examples, heat, "prost vec", move |mut file, sums| {
        let mut records = iter::from_fn(|| {
            let len = u64::from_le_bytes(*file.first_chunk()?) as usize;
            Some(file.split_off(..len + 16)?[12..].split_at(len))
        });
        let batches = iter::from_fn(|| {
            Some(Vec::from_iter(records.by_ref().take(BATCH))).filter(|it| !it.is_empty())
        });
        batches::on_threads(batches, |batch| {
            let room = |is_wanted: bool, len| if is_wanted { len * BATCH } else { 0 };
            let column = |it: &Feature| {
                (
                    Vec::with_capacity(room(!it.is_float, it.len)),
                    Vec::with_capacity(room(it.is_float, it.len)),
                )
            };
            let mut columns = Vec::from_iter(examples.features.iter().map(column));
            for (record, sum) in batch {
                assert_eq!(masked_crc(record).to_le_bytes(), sum);
                for entry in vec::Example::decode(record).unwrap().features.unwrap().feature {
                    let ((ints, floats), feature) =
                        (&mut columns[positions[&*entry.key]], entry.value.unwrap());
                    feature.int64_list.iter().for_each(|list| ints.extend_from_slice(&list.value));
                    feature
                        .float_list
                        .iter()
                        .for_each(|list| floats.extend_from_slice(&list.value));
                }
            }
            columns.iter().zip(0..).for_each(|((ints, floats), at)| sums.add(at, ints, floats));
        });
    });
}
