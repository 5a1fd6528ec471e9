//! Every back end against a naive oracle, for the tests and the fuzzer.

use alloc::vec;
use alloc::vec::Vec;
use core::mem::MaybeUninit;

use super::{Backend, BadVarint, Lane, Progress};

/// Runs every kernel of every back end on `input`, asking for `capacity` values, and panics if one
/// disagrees with the oracle. Returns the names of the back ends.
pub fn check_backends(input: &[u8], capacity: usize) -> Vec<&'static str> {
    // More room than this is never used, and only slows the check.
    let capacity = capacity.min(input.len() + 256);
    check_varints(input, capacity, &mut vec![0; capacity * 8]);
    check_tagged(input, input.first().map_or(0, |byte| byte & 0x7f), capacity);
    check_widening(input.as_chunks().0, &mut vec![0.0; input.len() / 2]);
    check_rounding(input.as_chunks().0, &mut vec![0; input.len() / 4]);
    #[cfg(feature = "std")]
    check_restoring(input, capacity);
    Backend::available().map(Backend::name).collect()
}

/// Checks decoding and skipping. Each output ends where `memory` does.
pub(super) fn check_varints(input: &[u8], capacity: usize, memory: &mut [u8]) {
    let (values, verdict) = varints(input, capacity);
    for backend in Backend::available() {
        assert_eq!(backend.skip_varints(input, capacity), verdict, "{} skips", backend.name());
    }
    for lane in [Lane::Bool, Lane::U8, Lane::U16, Lane::U32, Lane::U64] {
        let mut expected = Vec::new();
        for &value in &values {
            let value = if lane == Lane::Bool { u64::from(value != 0) } else { value };
            expected.extend_from_slice(&value.to_le_bytes()[..lane.size()]);
        }
        let start = memory.len() - capacity * lane.size();
        let out = &mut memory[start..];
        // Bools get each filling in turn, so that a missed write shows.
        for (backend, filling) in Backend::available().zip([1, 0].into_iter().cycle()) {
            let name = backend.name();
            out.fill(if lane == Lane::Bool { filling } else { 0xa5 });
            // SAFETY: the layout is the same, and kernels write only initialised bytes.
            let uninit = unsafe { &mut *(&raw mut *out as *mut [MaybeUninit<u8>]) };
            assert_eq!(backend.decode_varints(lane, input, uninit), verdict, "{name} {lane:?}");
            assert!(out.starts_with(&expected), "{name} {lane:?}: wrong values from {input:x?}");
            assert!(lane != Lane::Bool || out.iter().all(|&byte| byte <= 1), "{name}: not a bool");
        }
    }
}

pub(super) fn check_tagged(input: &[u8], tag: u8, max: usize) {
    let mut expected = Progress::default();
    while expected.values < max
        && input.get(expected.bytes) == Some(&tag)
        && let Some(value) = first_varint(&input[expected.bytes + 1..])
    {
        expected += Progress { bytes: 1 + value.len(), values: 1 };
    }
    for backend in Backend::available() {
        assert_eq!(backend.skip_tagged(input, tag, max), expected, "{}", backend.name());
    }
}

pub(super) fn check_widening(input: &[[u8; 2]], out: &mut [f32]) {
    for backend in Backend::available() {
        let name = backend.name();
        backend.widen_f16(input, out);
        for (&bytes, widened) in input.iter().zip(&*out) {
            let expected = half::f16::from_le_bytes(bytes).to_f32_const();
            assert_eq!(widened.to_bits(), expected.to_bits(), "{name} f16 {bytes:x?}");
        }
        backend.widen_bf16(input, out);
        for (&[low, high], widened) in input.iter().zip(&*out) {
            assert_eq!(widened.to_le_bytes(), [0, 0, low, high], "{name} bf16");
        }
    }
}

pub(super) fn check_rounding(input: &[[u8; 4]], out: &mut [u16]) {
    let singles = || input.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let f16_bits: Vec<_> = singles().map(|x| half::f16::from_f32_const(x).to_bits()).collect();
    let bf16_bits: Vec<_> = singles().map(|x| half::bf16::from_f32_const(x).to_bits()).collect();
    let first_wrong = |out: &[u16], expected: &[u16]| {
        (0..input.len()).find(|&i| out[i] != expected[i]).map(|i| (input[i], out[i]))
    };
    for backend in Backend::available() {
        backend.round_to_f16(input, bytemuck::cast_slice_mut(out));
        assert_eq!(first_wrong(out, &f16_bits), None, "{} f16", backend.name());
        backend.round_to_bf16(input, bytemuck::cast_slice_mut(out));
        assert_eq!(first_wrong(out, &bf16_bits), None, "{} bf16", backend.name());
    }
}

/// Checks transposing, unpacking and dequantizing. `width` sets the length of rows and blocks.
#[cfg(feature = "std")]
pub(super) fn check_restoring(input: &[u8], width: usize) {
    let width = width % 40 + 1;
    for backend in Backend::available() {
        let name = backend.name();
        for size in [1, 2, 4, 8, 16] {
            let rows = input.len() / size / width;
            let plane = super::Plane { rows, columns: width, in_stride: width, out_stride: rows };
            let mut out = vec![0; rows * width * size];
            backend.transpose(size, plane, input, &mut out);
            for (at, element) in out.chunks(size).enumerate() {
                assert_eq!(
                    element,
                    &input[(at % rows * width + at / rows) * size..][..size],
                    "{name}"
                );
            }
        }
        for bits in [2, 4, 8] {
            let field =
                |i: usize| f32::from(input[i * bits / 8] >> (i * bits % 8) & 0xff >> (8 - bits));
            let mut values = vec![0.0; input.len() * 8 / bits];
            backend.unpack_unsigned(bits as u32, input, &mut values);
            let scales: Vec<f32> = (0..=values.len()).map(|i| 0.1 + i as f32).collect();
            let zeros: Vec<f32> = (0..=values.len()).map(|i| (i % 7) as f32).collect();
            let sharing = super::Sharing { block: width, skipped: input.len() % width };
            backend.dequantize(&mut values, sharing, &scales, &zeros);
            for (i, &value) in values.iter().enumerate() {
                let group = (i + sharing.skipped) / width;
                assert_eq!(value, (field(i) - zeros[group]) * scales[group], "{name}, {bits} bits");
            }
        }
    }
}

/// Up to `max` values, as far as they are well formed, and what a kernel must return.
fn varints(input: &[u8], max: usize) -> (Vec<u64>, Result<Progress, BadVarint>) {
    let (mut values, mut at) = (Vec::new(), 0);
    while values.len() < max && at < input.len() {
        let Some(bytes) = first_varint(&input[at..]) else {
            return (values, Err(BadVarint { at }));
        };
        values.push(bytes.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)));
        at += bytes.len();
    }
    let progress = Progress { bytes: at, values: values.len() };
    (values, Ok(progress))
}

fn first_varint(input: &[u8]) -> Option<&[u8]> {
    input.iter().take(10).position(|&byte| byte < 0x80).map(|last| &input[..=last])
}
