//! Checks values in typed fields. A file's reader passes over or cuts what the references do, but in
//! a call that is a peer's mistake, and would be a wrong answer.

use crate::base::budget::Budget;
use crate::base::error::{Error, Result, error};
use crate::proto::{Parts, Value, numbers};
use crate::tensor::{DType, Encoding, ValueField};

/// The number of values in the field `own` of `message`. It is an error if another field has any,
/// or if `dtype` cannot hold one.
pub(crate) fn count_values(
    message: &Parts<'_>,
    own: u32,
    encoding_of: fn(u32) -> Option<Encoding>,
    dtype: DType,
) -> Result<u64> {
    for mut fields in message.iter() {
        while let Some((number, value)) = fields.next()? {
            let Some(encoding) = encoding_of(number) else { continue };
            if number == own {
                check_range(value, encoding, dtype)?;
            } else if encoding.is_single(value) || matches!(value, Value::Bytes([_, ..])) {
                return Err(match own {
                    0 => {
                        error!(Malformed, "field {number} has values, where only raw bytes belong")
                    }
                    _ => error!(
                        Malformed,
                        "field {number} has values, but {dtype} is in field {own}"
                    ),
                });
            }
        }
    }
    let count = |encoding| ValueField::of_parts(own, encoding, message)?.count(message, encoding);
    encoding_of(own).map_or(Ok(0), count)
}

#[cold]
pub(crate) fn miscount(shape: &[u64], len: u64, stored: u64) -> Error {
    error!(Malformed, "the shape {shape:?} takes {len} values, but {stored} are stored")
}

/// Narrow elements travel as 32-bit integers.
fn check_range(value: Value<'_>, encoding: Encoding, dtype: DType) -> Result<()> {
    let (Encoding::Varint, Some(size @ ..4)) = (encoding, dtype.size()) else { return Ok(()) };
    let (dtype, half) = (dtype.unquantized(), 1_i32 << (8 * size - 1));
    let range = match dtype {
        DType::Bool => return Ok(()),
        _ if dtype.is_signed_integer() => -half..half,
        _ if dtype.is_integer() => 0..2 * half,
        // The bits of a float are written with either sign.
        _ => -half..2 * half,
    };
    numbers::varints(value, |bits| match range.contains(&(bits as i32)) {
        true => Ok(()),
        false => Err(error!(Malformed, "the value {} does not fit {dtype}", bits as i32)),
    })
}

/// Charges for the heap that a tensor's shape and the parts of its message take while it is read.
pub(crate) fn charge(shape: &[u64], message: &Parts<'_>, budget: &mut Budget) -> Result<()> {
    budget.spend(4 * (size_of_val(shape) + size_of_val(message.later())))
}
