//! tensorwire, through its public API and with its default checks and limits.

use std::hint::black_box;

use tensorwire::half::{bf16, f16};
use tensorwire::{DType, Element, Float, Model, tf};

use super::{add_encoder, batches, sum_bits};
use crate::harness::{Heat, Lap, Mode};
use crate::workload::{BATCH, BFLOAT16, Examples, Field, Tensor, Workload, checksum};

const NAME: &str = "tensorwire";

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    match work {
        Workload::Tensor(t) | Workload::Unpacked(t) => match t.field {
            Field::Int64 => decode(t, heat, |v: i64| v),
            Field::Int => decode::<i8>(t, heat, i64::from),
            Field::Half => decode(t, heat, |v: f16| v.to_bits().into()),
            Field::Bool => decode::<bool>(t, heat, i64::from),
            _ => decode(t, heat, float_bits),
        },
        Workload::Response(t) => response(t, heat),
        Workload::Sum(t) => heat.add(NAME, Mode::Iterate, |lap| {
            assert!(!t.payload.as_ptr().cast::<f32>().is_aligned());
            let sum = lap.time(|| sum_bits(parse(t).view().unwrap().iter()));
            lap.check_that(|| sum == t.sum());
        }),
        Workload::Widen(t) => {
            assert!(!t.payload.as_ptr().cast::<f16>().is_aligned());
            let mut out = vec![0.0f32; t.values.len()];
            heat.add(NAME, Mode::Reused, move |lap| {
                lap.time(|| parse(t).convert_to(&mut out).unwrap());
                lap.check_that(|| t.widens_to(&out));
            });
        }
        Workload::Round(t, BFLOAT16) => round::<bf16>(t, BFLOAT16, heat),
        Workload::Round(t, dtype) => round::<f16>(t, *dtype, heat),
        Workload::Strings(t) => heat.add(NAME, Mode::Iterate, |lap| {
            let total: usize = lap.time(|| parse(t).strings().unwrap().map(<[u8]>::len).sum());
            assert_eq!(total, t.string_bytes());
            lap.check_values(parse(t).strings().unwrap().map(checksum));
        }),
        Workload::Encode(t) => {
            let (floats, shape) =
                (bytemuck::cast_slice::<u8, f32>(&t.payload), t.dims.map(|size| size as u64));
            add_encoder(heat, NAME, move |out| {
                let writer = tf::TensorWriter::new(black_box(floats), black_box(&shape));
                writer.unwrap().encode(out);
            });
        }
        Workload::Examples(file) => examples(file, heat),
        Workload::Onnx(m) | Workload::Checkpoint(m) => heat.add(NAME, Mode::Open, |lap| {
            lap.time_listing(|list| {
                // SAFETY: the race wrote these files, and nothing changes them.
                let model = unsafe { Model::map(&m.path) }.unwrap();
                for e in model.entries() {
                    list.add(e.name(), (e.dtype() == DType::F32).into(), dims(e.shape()));
                }
                model
            });
        }),
    }
    if let Workload::Tensor(t @ Tensor { field: Field::Content | Field::Float, .. }) = work {
        heat.add(NAME, Mode::View, |lap| {
            let view = lap.time(|| {
                let tensor = parse(t);
                black_box((tensor.dtype(), tensor.shape()));
                tensor.view::<f32>().unwrap()
            });
            check(lap, t, view.iter().map(float_bits));
        });
    }
}

#[inline(always)]
fn parse(t: &Tensor) -> tensorwire::Tensor<'_> {
    tf::decode_tensor(black_box(&t.message)).unwrap()
}

fn decode<'a, T: Element + Default>(t: &'a Tensor, heat: &mut Heat<'a>, bits: fn(T) -> i64) {
    heat.add(NAME, Mode::Fresh, move |lap| {
        let values = lap.time(|| parse(t).to_vec::<T>().unwrap());
        check(lap, t, values.into_iter().map(bits));
    });
    let mut out = vec![T::default(); t.values.len()];
    heat.add(NAME, Mode::Reused, move |lap| {
        lap.time(|| parse(t).copy_to(black_box(&mut out)).unwrap());
        check(lap, t, out.iter().copied().map(bits));
    });
}

fn round<'a, F: Float + 'a>(t: &'a Tensor, dtype: i32, heat: &mut Heat<'a>) {
    assert!(!t.payload.as_ptr().cast::<f32>().is_aligned());
    let mut out = vec![F::default(); t.values.len()];
    heat.add(NAME, Mode::Reused, move |lap| {
        lap.time(|| parse(t).convert_to(&mut out).unwrap());
        lap.check_that(|| t.rounds_to(dtype, bytemuck::cast_slice(&out)));
    });
}

fn response<'a>(t: &'a Tensor, heat: &mut Heat<'a>) {
    let scores = || tf::decode_output(black_box(&t.message), "scores").unwrap();
    heat.add(NAME, Mode::View, move |lap| {
        let view = lap.time(|| scores().view().unwrap());
        lap.check_values(view.iter().map(float_bits));
    });
    heat.add(NAME, Mode::Fresh, move |lap| {
        let values = lap.time(|| scores().to_vec().unwrap());
        lap.check_values(values.into_iter().map(float_bits));
    });
}

fn examples<'a>(examples: &'a Examples, heat: &mut Heat<'a>) {
    let specs = examples.features.iter().map(|it| {
        let dtype = if it.is_float { DType::F32 } else { DType::I64 };
        tf::FeatureSpec::fixed(&it.name, dtype, &[it.len as u64])
    });
    let parser = tf::ExampleParser::new(specs).unwrap();
    batches::add(examples, heat, NAME, move |file, sums| {
        let mut records = tf::Records::new(file);
        batches::on_threads(std::iter::from_fn(|| records.next_batch(BATCH)), |batch| {
            for (feature, column) in parser.parse(batch).unwrap().iter().enumerate() {
                match &column.values {
                    tf::FeatureValues::Int64(values) => sums.add(feature, values, &[]),
                    tf::FeatureValues::Float(values) => sums.add(feature, &[], values),
                    tf::FeatureValues::Bytes(_) => unreachable!("no feature has bytes"),
                }
            }
        });
    });
}

/// The dtype needs no check: asking for another type's values is an error.
fn check(lap: &mut Lap, t: &Tensor, values: impl Iterator<Item = i64>) {
    lap.check(t.dtype, dims(parse(t).shape()), values);
}

fn dims(shape: &[u64]) -> impl Iterator<Item = i64> {
    shape.iter().map(|&size| size as i64)
}

fn float_bits(value: f32) -> i64 {
    value.to_bits().into()
}
