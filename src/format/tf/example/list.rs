//! Takes the values out of one `Feature`.

use super::walk;
use crate::base::error::{Error, Result, error};
use crate::base::limits::Limits;
use crate::format::tf::schema::example::{BYTES_LIST, FLOAT_LIST, INT64_LIST, ITEMS};
use crate::proto::{BYTES, FIXED32, Fields, VARINT, short_tag, varint};
use crate::tensor::append_varints;

const DELIMITED: u8 = short_tag(ITEMS, BYTES);
const ONE_INT: u8 = short_tag(ITEMS, VARINT);
const ONE_FLOAT: u8 = short_tag(ITEMS, FIXED32);

/// Where the values of one type of list go.
pub(super) trait ListValues<'a> {
    /// The list's field in a `Feature`.
    const FIELD: u32;

    /// Takes one field off a list whose next byte was `tag`, unless that holds no values.
    fn take_field(&mut self, tag: u8, rest: &mut &'a [u8], expected: Option<usize>)
    -> Result<bool>;
}

impl ListValues<'_> for Vec<i64> {
    const FIELD: u32 = INT64_LIST;

    #[inline(always)]
    fn take_field(&mut self, tag: u8, rest: &mut &[u8], expected: Option<usize>) -> Result<bool> {
        match tag {
            DELIMITED => append_varints(varint::take_delimited(rest)?, self, expected)?,
            ONE_INT => self.push(varint::take(rest)? as i64),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl ListValues<'_> for Vec<f32> {
    const FIELD: u32 = FLOAT_LIST;

    #[inline(always)]
    fn take_field(&mut self, tag: u8, rest: &mut &[u8], _: Option<usize>) -> Result<bool> {
        let run = match tag {
            DELIMITED => varint::take_delimited(rest)?,
            ONE_FLOAT => rest.split_off(..4).ok_or_else(|| unexpected(rest))?,
            _ => return Ok(false),
        };
        match run.as_chunks() {
            (&[one], []) => self.push(f32::from_le_bytes(one)),
            (run, []) => self.extend(run.iter().map(|&bytes| f32::from_le_bytes(bytes))),
            (_, rest) => return Err(error!(Malformed, "packed floats end inside a value").at(rest)),
        }
        Ok(true)
    }
}

/// Calls a function with each string.
pub(super) struct EachString<F>(pub F);

impl<'a, F: FnMut(&'a [u8])> ListValues<'a> for EachString<F> {
    const FIELD: u32 = BYTES_LIST;

    #[inline(always)]
    fn take_field(&mut self, tag: u8, rest: &mut &'a [u8], _: Option<usize>) -> Result<bool> {
        if tag == DELIMITED {
            self.0(varint::take_delimited(rest)?);
        }
        Ok(tag == DELIMITED)
    }
}

/// Adds the values of a feature, of which there are probably `expected`.
///
/// Packed runs, single numbers and several lists are joined, as protobuf says. TensorFlow's parser
/// would drop all that follows the first run.
#[inline(always)]
pub(super) fn add<'a, V: ListValues<'a>>(
    mut feature: &'a [u8],
    expected: Option<usize>,
    values: &mut V,
) -> Result<()> {
    let tag = short_tag(V::FIELD, BYTES);
    match feature.first() {
        None => return Ok(()),
        Some(&found) if found != tag => return Err(mistyped(feature, V::FIELD)),
        Some(_) => {}
    }
    // Most features are one list of one field, and a loop here would slow those.
    match (add_field(take(&mut feature, tag)?, expected, values)?, feature) {
        ([], []) => Ok(()),
        (list, later_lists) => add_rest(list, later_lists, expected, values),
    }
}

#[inline(never)]
fn add_rest<'a, V: ListValues<'a>>(
    mut list: &'a [u8],
    mut later_lists: &'a [u8],
    expected: Option<usize>,
    values: &mut V,
) -> Result<()> {
    let tag = short_tag(V::FIELD, BYTES);
    loop {
        match (list, later_lists) {
            ([_, ..], _) => list = add_field(list, expected, values)?,
            ([], [next, ..]) if *next == tag => list = take(&mut later_lists, tag)?,
            ([], [_, ..]) => later_lists = after_unknown(later_lists)?,
            ([], []) => return Ok(()),
        }
    }
}

/// Adds the values in the first field, if there is one, and gives the rest of the list.
#[inline(always)]
fn add_field<'a>(
    list: &'a [u8],
    expected: Option<usize>,
    values: &mut impl ListValues<'a>,
) -> Result<&'a [u8]> {
    let Some((&tag, mut rest)) = list.split_first() else { return Ok(list) };
    if values.take_field(tag, &mut rest, expected)? { Ok(rest) } else { after_unknown(list) }
}

/// The one string of a feature that holds a tensor.
pub(super) fn only_string(feature: &[u8]) -> Result<&[u8]> {
    let (mut last, mut count) = (feature, 0usize);
    add(feature, None, &mut EachString(|string| (last, count) = (string, count + 1)))?;
    match count {
        1 => Ok(last),
        _ => Err(error!(Mismatch, "the feature has {count} strings, and not one").at(feature)),
    }
}

#[cold]
fn mistyped(feature: &[u8], field: u32) -> Error {
    let found = walk::dtype_of((feature[0] >> 3).into());
    match found.filter(|_| u32::from(feature[0] & 7) == BYTES).zip(walk::dtype_of(field)) {
        Some((found, wanted)) => {
            error!(Mismatch, "the feature holds {found}, not {wanted}").at(feature)
        }
        None => unexpected(feature),
    }
}

/// Takes a length-delimited field, which must be the next.
#[inline(always)]
pub(super) fn take<'a>(input: &mut &'a [u8], tag: u8) -> Result<&'a [u8]> {
    match **input {
        [found, ref rest @ ..] if found == tag => *input = rest,
        _ => return Err(unexpected(input)),
    }
    varint::take_delimited(input)
}

/// Steps over the next field of a feature or a list, unless its number says that it has values.
#[cold]
fn after_unknown(input: &[u8]) -> Result<&[u8]> {
    let mut fields = Fields::new(input, &Limits::new());
    match fields.next()? {
        Some((number, _)) if number > INT64_LIST => Ok(fields.rest()),
        _ => Err(unexpected(input)),
    }
}

#[cold]
pub(super) fn unexpected(rest: &[u8]) -> Error {
    error!(Malformed, "this is not how a tf.train.Example goes on").at(rest)
}
