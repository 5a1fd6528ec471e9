//! varint-simd on the bare payload, told the count, straight into the tensor's element type.
//! Its unchecked functions validate nothing. The x2 and x4 forms need `-C target-cpu=native`.
use crate::harness::{Heat, Mode};
use crate::workload::{Field, Tensor, Workload};

pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let Workload::Tensor(t) = work else { return };
    match t.field {
        Field::Int64 => wide(t, heat, |v| v as i64),
        Field::Int => wide(t, heat, |v| v as i8),
        Field::Half => wide(t, heat, |v| v as u16),
        Field::Bool => wide(t, heat, |v| v != 0),
        Field::Content | Field::Float | Field::String => {}
    }
    #[cfg(target_feature = "ssse3")]
    if t.field == Field::Half {
        add(
            t,
            heat,
            "varint-simd x4 u16",
            |v| v as u16,
            |p| {
                // SAFETY: `add` leaves 32 readable bytes at `p`.
                let (a, b, c, d, la, lb, lc, ld, _) =
                    unsafe { varint_simd::decode_four_unsafe::<u16, u16, u16, u16>(p) };
                ([a, b, c, d].map(u64::from), usize::from(la + lb + lc + ld))
            },
        );
    }
}

fn wide<'a, T: Copy + Into<i64> + 'a>(
    t: &'a Tensor,
    heat: &mut Heat<'a>,
    cast: impl Fn(u64) -> T + Copy + 'a,
) {
    add(t, heat, "varint-simd", cast, |p| {
        // SAFETY: `add` leaves 32 readable bytes at `p`.
        let (v, len) = unsafe { varint_simd::decode_unsafe::<u64>(p) };
        ([v], len)
    });
    #[cfg(target_feature = "ssse3")]
    add(t, heat, "varint-simd x2", cast, |p| {
        // SAFETY: as above.
        let (a, b, la, lb) = unsafe { varint_simd::decode_two_wide_unsafe::<u64, u64>(p) };
        ([a, b], usize::from(la + lb))
    });
}

fn add<'a, T: Copy + Into<i64> + 'a, const N: usize>(
    t: &'a Tensor,
    heat: &mut Heat<'a>,
    name: &'static str,
    cast: impl Fn(u64) -> T + Copy + 'a,
    step: impl Fn(*const u8) -> ([u64; N], usize) + Copy + 'a,
) {
    let decode = move |out: &mut Vec<T>| {
        out.clear();
        out.reserve(t.values.len());
        let (input, mut at, mut count) = (&t.payload[..], 0, 0);
        for slots in out.spare_capacity_mut().as_chunks_mut::<N>().0 {
            if at + 32 > input.len() {
                break;
            }
            let (values, len) = step(input[at..].as_ptr());
            *slots = values.map(|v| std::mem::MaybeUninit::new(cast(v)));
            (at, count) = (at + len, count + N);
        }
        // SAFETY: the first `count` slots were just written.
        unsafe { out.set_len(count) };
        while at < input.len() {
            let (v, len) = varint_simd::decode::<u64>(&input[at..]).unwrap();
            out.push(cast(v));
            at += len;
        }
    };
    heat.add(name, Mode::Fresh, move |lap| {
        let mut out = Vec::new();
        lap.time(|| decode(&mut out));
        lap.check_values(out.iter().map(|&v| v.into()));
    });
    let mut out = Vec::new();
    heat.add(name, Mode::Reused, move |lap| {
        lap.time(|| decode(&mut out));
        lap.check_values(out.iter().map(|&v| v.into()));
    });
}
