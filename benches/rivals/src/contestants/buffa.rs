use super::{add_encoder, map, size_new_buffer, table, time_strings, values};
use crate::harness::{Heat, Mode};
use crate::workload::{Field, Workload};
use buffa::{DecodeOptions, Message, ViewEncode};
use generated::{onnx, tf};
use std::hint::black_box;

#[allow(warnings, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/buffa.rs"));
}

macro_rules! check {
    ($lap:expr, $m:expr) => {
        $lap.check($m.dtype, $m.tensor_shape.dim.iter().map(|d| d.size), values!($m))
    };
}

fn options() -> DecodeOptions {
    DecodeOptions::new().with_element_memory_limit(usize::MAX)
}

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    match work {
        Workload::Tensor(t) | Workload::Unpacked(t) => {
            // A buffa view borrows bytes fields but collects repeated ones.
            let mode = if t.field == Field::Content { Mode::View } else { Mode::Fresh };
            heat.add("buffa view", mode, |lap| {
                let m = lap.time(|| {
                    options().decode_view::<tf::TensorView>(black_box(&t.message)).unwrap()
                });
                check!(lap, m);
            });
            heat.add("buffa owned", Mode::Fresh, |lap| {
                let m = lap.time(|| {
                    options().decode_from_slice::<tf::Tensor>(black_box(&t.message)).unwrap()
                });
                check!(lap, m);
            });
            let mut m = tf::Tensor::default();
            heat.add("buffa owned", Mode::Reused, move |lap| {
                lap.time(|| {
                    m.clear();
                    options().merge_from_slice(&mut m, black_box(&t.message)).unwrap()
                });
                check!(lap, m);
            });
        }
        Workload::Response(t) => heat.add("buffa view", Mode::Fresh, |lap| {
            let response: tf::PredictResponseView =
                lap.time(|| options().decode_view(black_box(&t.message)).unwrap());
            check!(lap, response.outputs[0].value);
        }),
        Workload::Strings(t) => heat.add("buffa view", Mode::Iterate, |lap| {
            time_strings!(
                lap,
                t,
                options().decode_view::<tf::TensorView>(black_box(&t.message)).unwrap()
            );
        }),
        Workload::Encode(t) => add_encoder(heat, "buffa view", |out| {
            let t = black_box(&*t);
            let dim =
                t.dims.iter().map(|&size| tf::DimView { size, ..Default::default() }).collect();
            let tensor_shape = tf::ShapeView { dim, ..Default::default() }.into();
            let m = tf::TensorView {
                dtype: t.dtype,
                tensor_shape,
                tensor_content: &t.payload,
                ..Default::default()
            };
            size_new_buffer(out, || m.encoded_len() as usize);
            m.encode(out);
        }),
        Workload::Checkpoint(m) => {
            table::add(m, heat, "buffa view, table walk", |name, value, list| {
                let entry: tf::BundleEntryView = options().decode_view(value).unwrap();
                list.add(name, entry.dtype, entry.shape.dim.iter().map(|d| d.size));
            })
        }
        Workload::Examples(_) | Workload::Sum(_) | Workload::Widen(_) | Workload::Round(..) => {}
        Workload::Onnx(m) => {
            heat.add("buffa view, mmap", Mode::Open, |lap| {
                lap.time_listing(|list| {
                    let file = map(&m.path);
                    let model: onnx::ModelView = options().decode_view(&file).unwrap();
                    for t in model.graph.initializer.iter() {
                        list.add(t.name.unwrap(), t.data_type.unwrap(), t.dims.iter().copied());
                    }
                    drop(model);
                    file
                })
            });
            heat.add("buffa lazy view, mmap", Mode::Open, |lap| {
                lap.time_listing(|list| {
                    let file = map(&m.path);
                    let model: onnx::ModelLazyView = options().decode_lazy_view(&file).unwrap();
                    for t in
                        model.graph.get().unwrap().unwrap().initializer.iter().map(Result::unwrap)
                    {
                        list.add(t.name.unwrap(), t.data_type.unwrap(), t.dims.iter().copied());
                    }
                    drop(model);
                    file
                })
            });
        }
    }
}
