//! `TensorSliceProto`, and the key under which a slice is stored.

use crate::base::error::{Result, error};
use crate::format::tf::schema::extent::{LENGTH, START};
use crate::format::tf::schema::tensor_slice::EXTENT;
use crate::proto::{Fields, Value};
use crate::tensor::Region;

/// One dimension of a slice. Without a length it is the whole dimension.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    start: i64,
    length: Option<i64>,
}

/// Reads a slice of a tensor of this `shape`, and checks that it lies inside.
pub(super) fn read(mut slice: Fields<'_>, shape: &[u64]) -> Result<Vec<Interval>> {
    let misfit = |at| error!(Malformed, "a slice does not fit the shape {shape:?}").at(at);
    let (at, mut intervals) = (slice.rest(), Vec::with_capacity(shape.len()));
    while let Some(mut fields) = slice.next_message(EXTENT)? {
        let mut interval = Interval { start: 0, length: None };
        while let Some(field) = fields.next()? {
            match field {
                (START, Value::Varint(start)) => interval.start = start as i64,
                // Old writers spell out the -1 that stands for a whole dimension in a key.
                (LENGTH, Value::Varint(len)) => {
                    interval.length = Some(len as i64).filter(|&n| n != -1)
                }
                _ => {}
            }
        }
        let &size = shape.get(intervals.len()).ok_or_else(|| misfit(at))?;
        let length = interval.length.map_or(size, |length| length as u64);
        if (interval.start as u64).checked_add(length).is_none_or(|end| end > size) {
            return Err(misfit(at));
        }
        intervals.push(interval);
    }
    if intervals.len() == shape.len() { Ok(intervals) } else { Err(misfit(at)) }
}

/// Where the slice lies in a tensor of this `shape`.
pub(super) fn region(intervals: &[Interval], shape: &[u64]) -> Region {
    Region::from_ranges(intervals.iter().zip(shape).map(|(interval, &whole)| {
        let start = interval.start as u64;
        start..start + interval.length.map_or(whole, |length| length as u64)
    }))
}

/// The key of a slice of the variable `name`, in TensorFlow's order-preserving OrderedCode.
pub(super) fn key(name: &[u8], intervals: &[Interval]) -> Vec<u8> {
    let mut key = Vec::from([0]);
    for &byte in name {
        key.push(byte);
        if byte == 0 || byte == 0xff {
            key.push(!byte);
        }
    }
    key.extend([0, 1]);
    let rank = intervals.len() as u64;
    let digits = &rank.to_be_bytes()[rank.leading_zeros() as usize / 8..];
    key.push(digits.len() as u8);
    key.extend(digits);
    for interval in intervals {
        push_signed(&mut key, interval.start);
        push_signed(&mut key, interval.length.unwrap_or(-1));
    }
    key
}

/// A number of `n` bytes starts with `n` one bits and a zero. A negative one is a complement.
fn push_signed(key: &mut Vec<u8>, number: i64) {
    let magnitude = if number < 0 { !number } else { number } as u64;
    let len = (64 - magnitude.leading_zeros()) / 7 + 1;
    let code = u128::from(magnitude) | ((1 << len) - 1) << (7 * len);
    let code = if number < 0 { !code } else { code };
    key.extend(&code.to_be_bytes()[16 - len as usize..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_numbers_are_encoded_as_tensorflow_does() {
        let cases: [(i64, &[u8]); 6] = [
            (0, b"\x80"),
            (-1, b"\x7f"),
            (63, b"\xbf"),
            (64, b"\xc0\x40"),
            (8192, b"\xe0\x20\x00"),
            (1 << 40, b"\xfd\0\0\0\0\0"),
        ];
        for (number, expected) in cases {
            let mut key = Vec::new();
            push_signed(&mut key, number);
            assert_eq!(key, expected, "{number}");
        }
    }

    #[test]
    fn key_of_some_rows_of_a_matrix() {
        let rows = [Interval { start: 70, length: Some(130) }, Interval { start: 0, length: None }];
        assert_eq!(key(b"w", &rows), b"\0w\0\x01\x01\x02\xc0\x46\xc0\x82\x80\x7f");
    }
}
