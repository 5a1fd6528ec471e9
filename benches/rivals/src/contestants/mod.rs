//! One file per contestant. To add one: write its `enter`, and name it here.
use crate::harness::{Contestant, Heat, Mode};
use std::{fs::File, path::Path};

mod batches;
mod buffa;
mod half;
mod limits;
mod onnx_rs;
mod prost;
mod quick_protobuf;
mod rten_onnx;
mod safetensors;
mod table;
mod tensorflow;
mod tensorwire;
#[cfg(target_arch = "x86_64")]
mod varint_simd;
mod ztensor;

pub const ALL: &[Contestant] = &[
    buffa::enter,
    half::enter,
    limits::enter,
    onnx_rs::enter,
    prost::enter,
    quick_protobuf::enter,
    rten_onnx::enter,
    safetensors::enter,
    tensorflow::enter,
    tensorwire::enter,
    #[cfg(target_arch = "x86_64")]
    varint_simd::enter,
    ztensor::enter,
];

pub fn map(path: &Path) -> memmap2::Mmap {
    // SAFETY: the race wrote this file and nothing changes it while it is mapped.
    unsafe { memmap2::Mmap::map(&File::open(path).unwrap()) }.unwrap()
}

/// The bits of each little-endian f32 in `bytes`.
pub fn f32_bits(bytes: &[u8]) -> impl Iterator<Item = i64> {
    bytes.as_chunks().0.iter().map(|&b| u32::from_le_bytes(b).into())
}

/// An integer sum, which unlike a sum of floats is vectorised, and so shows any cost of iterating.
#[inline(always)]
fn sum_bits(floats: impl Iterator<Item = f32>) -> u32 {
    floats.fold(0, |sum, float| sum.wrapping_add(float.to_bits()))
}

/// Enters `encode`, which appends the message to a buffer, with a new buffer and with a kept one.
fn add_encoder<'a>(
    heat: &mut Heat<'a>,
    name: &'static str,
    encode: impl Fn(&mut Vec<u8>) + Clone + 'a,
) {
    let (mut kept, encode_again) = (Vec::new(), encode.clone());
    heat.add(name, Mode::Reused, move |lap| lap.time_encoding(&mut kept, &encode));
    heat.add(name, Mode::Fresh, move |lap| {
        lap.time_encoding(&mut Vec::new(), |out| {
            *out = Vec::new();
            encode_again(out);
        });
    });
}

/// Saves a new buffer from growing step by step, and a kept one from measuring the message.
fn size_new_buffer(out: &mut Vec<u8>, len: impl FnOnce() -> usize) {
    if out.capacity() == 0 {
        out.reserve(len());
    }
}

/// Times `$decode` and a pass over the strings of the message that it gives, and checks them.
macro_rules! time_strings {
    ($lap:expr, $t:expr, $decode:expr) => {{
        let (m, total) = $lap.time(|| {
            let m = $decode;
            let total = m.string_val.iter().map(|string| string.len()).sum::<usize>();
            (m, total)
        });
        assert_eq!(total, $t.string_bytes());
        $lap.check_values(m.string_val.iter().map(crate::workload::checksum));
    }};
}
use time_strings;

/// The values of a generated `Tensor` message, whichever field holds them.
macro_rules! values {
    ($m:expr) => {
        super::f32_bits(&$m.tensor_content)
            // SAFETY: in bounds. Unaligned because quick-protobuf hands out misaligned `&[f32]`.
            .chain(
                (0..$m.float_val.len()).map(|i| {
                    unsafe { $m.float_val.as_ptr().add(i).read_unaligned() }.to_bits().into()
                }),
            )
            .chain($m.int_val.iter().chain($m.half_val.iter()).map(|&v| v.into()))
            .chain($m.int64_val.iter().copied())
            .chain($m.bool_val.iter().map(|&v| v.into()))
    };
}
use values;
