//! One suite for every back end, with input and output that end at a guard page.

use alloc::vec::Vec;
use core::ops::RangeInclusive;
use std::io::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::batch::{BLOCK, BLOCKS};
use super::check::{check_backends, check_rounding, check_tagged, check_varints, check_widening};
use super::*;

/// Lengths of varints, among them one range for each path through a back end.
const MIXES: [RangeInclusive<usize>; 8] =
    [1..=1, 1..=2, 1..=4, 2..=4, 4..=5, 1..=10, 9..=10, 10..=10];
const TAG: u8 = 0x50;

/// Memory between two pages that cannot be touched, where the system offers that.
struct Guarded(&'static mut [u8]);

impl Guarded {
    /// A multiple of every page size.
    const LEN: usize = 1 << 18;

    #[cfg(all(unix, feature = "std"))]
    fn new() -> Self {
        use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
        // SAFETY: the slice is the middle third of a new mapping, which is never unmapped.
        unsafe {
            let flags = MAP_PRIVATE | MAP_ANON;
            let all = libc::mmap(core::ptr::null_mut(), 3 * Self::LEN, PROT_NONE, flags, -1, 0);
            assert_ne!(all, MAP_FAILED);
            let middle = all.byte_add(Self::LEN);
            assert_eq!(libc::mprotect(middle, Self::LEN, PROT_READ | PROT_WRITE), 0);
            Guarded(core::slice::from_raw_parts_mut(middle.cast(), Self::LEN))
        }
    }

    #[cfg(not(all(unix, feature = "std")))]
    fn new() -> Self {
        Guarded(bytemuck::cast_slice_mut(alloc::vec![0u32; Self::LEN / 4].leak()))
    }

    fn last(&mut self, len: usize) -> &mut [u8] {
        &mut self.0[Self::LEN - len..]
    }

    fn ending_with(&mut self, bytes: &[u8]) -> &[u8] {
        let copy = self.last(bytes.len());
        copy.copy_from_slice(bytes);
        copy
    }
}

struct Suite {
    rng: TestRng,
    input: Guarded,
    output: Guarded,
}

impl Suite {
    fn new() -> Self {
        let rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
        Suite { rng, input: Guarded::new(), output: Guarded::new() }
    }

    fn pick(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.rng.next_u32() as usize % (range.end() - range.start() + 1)
    }

    /// A varint of `len` bytes. Some have nothing in their low bits, or in any, to try bools.
    fn varint(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = alloc::vec![0; len];
        let zeros = if self.pick(0..=3) == 0 { self.pick(0..=len) } else { 0 };
        self.rng.fill_bytes(&mut bytes[zeros..]);
        bytes.iter_mut().for_each(|byte| *byte |= 0x80);
        bytes[len - 1] &= 0x7f;
        bytes
    }

    /// Exactly `len` bytes of varints, each after `prefix`. The last may be cut short.
    fn stream(&mut self, prefix: &[u8], mix: &RangeInclusive<usize>, len: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < len {
            let varint_len = self.pick(mix.clone());
            bytes.extend_from_slice(prefix);
            bytes.extend(self.varint(varint_len));
        }
        bytes.truncate(len);
        bytes
    }

    fn check(&mut self, input: &[u8], capacity: usize) {
        check_varints(self.input.ending_with(input), capacity, self.output.0);
    }
}

/// The back ends that this CPU has the instructions for, fastest first. Asks the CPU itself, so
/// that a mistake in the dispatch's detection cannot hide a back end from the suite.
#[cfg(target_arch = "x86_64")]
fn back_ends_of_this_cpu() -> Vec<&'static str> {
    use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
    let has = |register: u32, bits: &[u32]| bits.iter().all(|bit| register >> bit & 1 == 1);
    let mut names = alloc::vec!["scalar"];
    // SAFETY: every x86-64 has `cpuid`, and `xgetbv` runs only once OSXSAVE is seen.
    unsafe {
        // FMA, POPCNT, OSXSAVE, AVX and F16C; and LZCNT.
        let basics =
            has(__cpuid(1).ecx, &[12, 23, 27, 28, 29]) && has(__cpuid(0x8000_0001).ecx, &[5]);
        if !basics || __cpuid(0).eax < 7 {
            return names;
        }
        let (features, saved_registers) = (__cpuid_count(7, 0), _xgetbv(0) as u32);
        // BMI1, AVX2 and BMI2.
        if has(features.ebx, &[3, 5, 8]) && has(saved_registers, &[1, 2]) {
            names.insert(0, "avx2");
            // AVX-512 F, DQ, BW and VL; VBMI and VBMI2.
            if has(features.ebx, &[16, 17, 30, 31])
                && has(features.ecx, &[1, 6])
                && has(saved_registers, &[5, 6, 7])
            {
                names.insert(0, "avx512");
            }
        }
    }
    names
}

#[cfg(not(target_arch = "x86_64"))]
fn back_ends_of_this_cpu() -> Vec<&'static str> {
    let has_neon = cfg!(all(target_arch = "aarch64", target_endian = "little"));
    has_neon.then_some("neon").into_iter().chain(["scalar"]).collect()
}

#[test]
fn every_back_end_of_this_cpu_is_tested() {
    let tested = check_backends(&[1; 100], 100);
    // Unlike `println!`, this shows when the test passes.
    writeln!(std::io::stderr(), "back ends under test: {}", tested.join(", ")).unwrap();
    for name in back_ends_of_this_cpu() {
        assert!(tested.contains(&name), "this CPU has {name}, which is not tested");
    }
}

#[test]
fn the_back_end_in_use_is_the_one_asked_for_or_else_the_fastest() {
    let names = back_ends_of_this_cpu();
    let asked = std::env::var("TENSORWIRE_BACKEND").ok().filter(|_| cfg!(feature = "std"));
    let asked = asked.as_deref().filter(|name| names.contains(name));
    assert_eq!(backend(), asked.unwrap_or(names[0]));
}

#[test]
fn decodes_what_prost_encodes() {
    let values: Vec<u64> = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, !0 << bit]).collect();
    let mut input = Vec::new();
    values.iter().for_each(|&value| prost::encoding::encode_varint(value, &mut input));
    let mut out = alloc::vec![MaybeUninit::new(0); values.len() * 8];
    let expected = Progress { bytes: input.len(), values: values.len() };
    assert_eq!(decode_varints(Lane::U64, &input, &mut out), Ok(expected));
    // SAFETY: `out` was initialised from the start.
    let decoded = out.iter().map(|byte| unsafe { byte.assume_init() });
    assert!(decoded.eq(values.iter().flat_map(|value| value.to_le_bytes())));
    check_backends(&input, values.len());
}

#[cfg(feature = "std")]
#[test]
fn transposing_and_dequantizing_with_whole_and_partial_blocks() {
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u8> = (0..4999).map(|_| random.u8(..)).collect();
    for width in [0, 1, 6, 15, 16, 31, 38] {
        super::check::check_restoring(&input, width);
    }
}

#[test]
fn input_of_every_length() {
    let mut suite = Suite::new();
    for mix in &MIXES {
        for len in 0..=3 * BLOCK + 20 {
            let input = suite.stream(&[], mix, len);
            let count = input.iter().filter(|&&byte| byte < 0x80).count();
            suite.check(&input, count);
            suite.check(&input, count + 3 * BLOCK);
        }
    }
}

#[test]
fn output_of_every_length() {
    let mut suite = Suite::new();
    for mix in &MIXES {
        let input = suite.stream(&[], mix, 4 * BLOCK * mix.end());
        for capacity in 0..=3 * BLOCK + 20 {
            suite.check(&input, capacity);
        }
    }
}

#[test]
fn a_varint_of_every_length_at_every_position() {
    let mut suite = Suite::new();
    for len in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 80] {
        for before in 0..=2 * BLOCK + 2 {
            let mut input = suite.stream(&[], &(1..=1), before);
            input.extend(suite.varint(len));
            input.extend(suite.stream(&[], &(1..=1), 40));
            suite.check(&input, input.len());
            // Damage after the last value that is asked for is no error.
            if len > 10 {
                suite.check(&input, before);
            }
        }
    }
}

#[test]
fn one_flipped_top_bit_among_negative_numbers() {
    let mut suite = Suite::new();
    let mut input = suite.stream(&[], &(10..=10), 300);
    for at in 0..input.len() {
        input[at] ^= 0x80;
        suite.check(&input, input.len());
        input[at] ^= 0x80;
    }
}

#[test]
fn a_long_varint_around_the_end_of_a_batch() {
    let mut suite = Suite::new();
    for len in [5, 10, 11] {
        for before in BLOCKS * BLOCK - 12..=BLOCKS * BLOCK {
            let mut input = suite.stream(&[], &(1..=2), before);
            input[before - 1] &= 0x7f;
            input.extend(suite.varint(len));
            input.extend(suite.stream(&[], &(1..=2), 2 * BLOCK));
            suite.check(&input, input.len());
        }
    }
}

#[test]
fn long_input_that_changes_its_mix() {
    let mut suite = Suite::new();
    for round in 0..3 * MIXES.len() {
        let mut input = Vec::new();
        for part in 0..3 {
            let len = suite.pick(1..=3 * BLOCKS * BLOCK);
            input.extend(suite.stream(&[], &MIXES[(round + 3 * part) % MIXES.len()], len));
            *input.last_mut().unwrap() &= 0x7f;
        }
        if round % 3 == 0 {
            let at = suite.pick(0..=input.len());
            input.splice(at..at, [0xff; 10]);
        }
        let capacity = if round % 2 == 0 { input.len() } else { suite.pick(0..=input.len() / 4) };
        suite.check(&input, capacity);
    }
}

#[test]
fn nothing_before_the_input_is_read() {
    let mut suite = Suite::new();
    for mix in &MIXES {
        let input = suite.stream(&[], mix, 500);
        suite.input.0[..500].copy_from_slice(&input);
        check_backends(&suite.input.0[..500], 500);
    }
}

#[test]
fn tagged_runs_stop_at_every_position() {
    let mut suite = Suite::new();
    let overlong = [&[TAG][..], &[0x80; 10], &[0]].concat();
    for mix in &MIXES {
        let run = suite.stream(&[TAG], mix, 5 * BLOCK);
        for at in 0..run.len() {
            check_tagged(suite.input.ending_with(&run[..at]), TAG, usize::MAX);
            check_tagged(suite.input.ending_with(&run), TAG, at);
            for intruder in [&[TAG][..], &[TAG + 8], &[TAG | 0x80], &overlong] {
                let input = [&run[..at], intruder, &run[at..]].concat();
                check_tagged(suite.input.ending_with(&input), TAG, usize::MAX);
            }
        }
    }
}

#[test]
fn widens_every_value_and_every_length() {
    let mut suite = Suite::new();
    let all: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    for len in (0..100).chain([all.len() / 2]) {
        let input = suite.input.ending_with(&all[all.len() - 2 * len..]);
        check_widening(input.as_chunks().0, bytemuck::cast_slice_mut(suite.output.last(4 * len)));
    }
    check_widening(all[1..201].as_chunks().0, &mut [0.0; 100]);
}

#[test]
fn rounds_at_every_length() {
    let mut suite = Suite::new();
    for len in 0..100 {
        // The spare byte misaligns the input.
        let input = suite.input.last(4 * len + len % 2);
        suite.rng.fill_bytes(input);
        check_rounding(input.as_chunks().0, bytemuck::cast_slice_mut(suite.output.last(2 * len)));
    }
}

#[test]
fn rounds_at_and_beside_every_tie() {
    // Every tie of either type is a multiple of 2^12.
    let ties = (0..=u32::MAX).step_by(1 << 12);
    let beside = ties.flat_map(|tie| [tie.wrapping_sub(1), tie, tie + 1]);
    let input: Vec<_> = beside.map(u32::to_le_bytes).collect();
    check_rounding(&input, &mut alloc::vec![0; input.len()]);
}
