use alloc::{boxed::Box, vec, vec::Vec};
use core::iter::FusedIterator;

use super::decode::route::{Assembly, PartReader, Step};
use super::storage::repeated::Occurrences;
use super::{DType, Data, Framing, Tensor};
use crate::base::error::{Result, error};
use crate::proto::varint;

/// The elements of a string, variant or resource tensor, each borrowed from the input.
///
/// A fill can stand for any number of strings, so check [`Tensor::len`] before collecting them.
///
/// ```
/// // A TensorProto: string, shape [2], and the values "a" and "bc".
/// let bytes = b"\x08\x07\x12\x04\x12\x02\x08\x02\x42\x01a\x42\x02bc";
/// let strings: Vec<&[u8]> = tensorwire::tf::decode_tensor(bytes)?.strings()?.collect();
/// assert_eq!(strings, [&b"a"[..], b"bc"]);
/// # Ok::<(), tensorwire::Error>(())
/// ```
pub struct Strings<'a> {
    input: StringInput<'a>,
    remaining: u64,
}

enum StringInput<'a> {
    /// `last` follows the stored strings if `repeats`; otherwise the empty string does.
    Repeated {
        field: Occurrences<'a>,
        last: &'a [u8],
        repeats: bool,
    },
    /// The same string, for ever.
    Fill(&'a [u8]),
    LengthsFirst {
        lengths: &'a [u8],
        rest: &'a [u8],
    },
    Interleaved {
        rest: &'a [u8],
        gap: usize,
    },
    FourByteLengths(&'a [u8]),
    Owned(vec::IntoIter<&'a [u8]>),
    Assembly(Box<Assembly<'a, Strings<'a>>>),
}

impl<'a> Strings<'a> {
    /// Checks all lengths, so that iterating cannot fail.
    pub(crate) fn new(tensor: &Tensor<'a>) -> Result<Self> {
        let assembled = || Assembly::new(tensor).map(|parts| StringInput::Assembly(parts.into()));
        let input = match tensor.data {
            Data::Raw(..) => Ok(StringInput::Fill(&[])),
            Data::Repeated(ref field) => Ok(StringInput::Repeated {
                field: field.occurrences(),
                last: &[],
                repeats: tensor.dtype == DType::String,
            }),
            Data::Framed(bytes, framing) => framed(bytes, framing, tensor.len()),
            Data::Sparse(_) | Data::Sliced(_) => assembled(),
        };
        Ok(Self { input: input.map_err(|e| tensor.locate(e))?, remaining: tensor.len() })
    }

    pub(crate) fn remaining(&self) -> u64 {
        self.remaining
    }

    /// Steps over `count` strings, which must remain. A fill takes no time.
    pub(crate) fn advance(&mut self, mut count: u64) -> Result<()> {
        while count > 0 {
            match &mut self.input {
                StringInput::Fill(_) => break,
                StringInput::Assembly(assembly) => {
                    assembly.walk(count, |step| match step {
                        Step::Zeros(_) => Ok(()),
                        Step::Stored(part, count) => part.advance(count),
                    })?;
                    break;
                }
                _ => {
                    self.next();
                    count -= 1;
                }
            }
        }
        self.remaining -= count;
        Ok(())
    }

    #[inline(never)]
    fn next_uncommon(&mut self) -> Option<&'a [u8]> {
        match &mut self.input {
            &mut StringInput::Repeated { last, repeats, .. } => {
                let filler = if repeats { last } else { &[] };
                self.input = StringInput::Fill(filler);
                Some(filler)
            }
            StringInput::Fill(filler) => Some(filler),
            StringInput::LengthsFirst { .. } => None,
            StringInput::Interleaved { rest, gap } => take_interleaved(rest, *gap).ok(),
            StringInput::FourByteLengths(rest) => take_after_four_bytes(rest).ok(),
            StringInput::Owned(strings) => strings.next(),
            StringInput::Assembly(assembly) => {
                let mut string = Some(&[][..]);
                let walked = assembly.walk(1, |step| {
                    if let Step::Stored(part, _) = step {
                        string = part.next();
                    }
                    Ok(())
                });
                walked.ok().and(string)
            }
        }
    }
}

impl<'a> Iterator for Strings<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.remaining = self.remaining.checked_sub(1)?;
        match &mut self.input {
            StringInput::Repeated { field, last, .. } => {
                if let Some(string) = field.next() {
                    *last = string;
                    return Some(string);
                }
            }
            StringInput::LengthsFirst { lengths, rest } => {
                return rest.split_off(..varint::take(lengths).ok()? as usize);
            }
            _ => {}
        }
        self.next_uncommon()
    }

    /// Keeps the position in registers, which `next` cannot.
    #[inline]
    fn fold<B, F: FnMut(B, &'a [u8]) -> B>(mut self, mut folded: B, mut f: F) -> B {
        while let Some(string) = self.next() {
            folded = f(folded, string);
            if let StringInput::Repeated { field, last, .. } = &mut self.input {
                let (mut fields, mut latest, mut remaining) = (field.fields, *last, self.remaining);
                while remaining > 0
                    && let Some(string) = fields.take_short_bytes(field.number)
                {
                    (folded, latest, remaining) = (f(folded, string), string, remaining - 1);
                }
                (field.fields, *last, self.remaining) = (fields, latest, remaining);
            }
        }
        folded
    }

    fn nth(&mut self, n: usize) -> Option<&'a [u8]> {
        self.advance(self.remaining.min(n as u64)).ok()?;
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        // `collect` allocates from the lower bound, which a file must not get to choose.
        let stored = match &self.input {
            StringInput::Repeated { field, .. } => field.fields.rest().len() / 2,
            StringInput::LengthsFirst { lengths, .. } => lengths.len(),
            _ => 0,
        };
        (self.remaining.min(stored as u64) as usize, self.remaining.try_into().ok())
    }
}

impl FusedIterator for Strings<'_> {}

debug_as!(Strings<'_>, |it| remaining: it.remaining);

impl<'a> PartReader<'a> for Strings<'a> {
    fn open(tensor: &Tensor<'a>) -> Result<Self> {
        Self::new(tensor)
    }

    fn gather(self, picks: impl ExactSizeIterator<Item = usize>) -> Result<Self> {
        let all: Vec<_> = self.collect();
        let picked: Vec<_> = picks.filter_map(|i| all.get(i).copied()).collect();
        Ok(Self { remaining: picked.len() as u64, input: StringInput::Owned(picked.into_iter()) })
    }

    fn step_over(&mut self, count: u64) -> Result<()> {
        self.advance(count)
    }

    fn assembled(parts: Assembly<'a, Self>, _: DType, len: u64, _: super::Origin<'a>) -> Self {
        Self { input: StringInput::Assembly(Box::new(parts)), remaining: len }
    }
}

/// Checks that `bytes` holds exactly `count` strings. Each takes a byte, which bounds the loops.
fn framed(bytes: &[u8], framing: Framing, count: u64) -> Result<StringInput<'_>> {
    let mut rest = bytes;
    let (input, needed) = match framing {
        Framing::LengthsFirst { gap } => {
            let mut total = gap as u128;
            for _ in 0..count {
                total += u128::from(varint::take(&mut rest)?);
            }
            let lengths = &bytes[..bytes.len() - rest.len()];
            (
                StringInput::LengthsFirst { lengths, rest: rest.get(gap..).unwrap_or_default() },
                total,
            )
        }
        Framing::Interleaved { gap } => {
            for _ in 0..count {
                take_interleaved(&mut rest, gap)?;
            }
            (StringInput::Interleaved { rest: bytes, gap }, 0)
        }
        Framing::FourByteLengths => {
            (0..count).try_for_each(|_| take_after_four_bytes(&mut rest).map(drop))?;
            (StringInput::FourByteLengths(bytes), 0)
        }
    };
    match rest.len() {
        left if left as u128 == needed => Ok(input),
        left => Err(error!(
            Malformed,
            "the lengths call for {needed} more bytes, but {left} are stored"
        )
        .at(rest)),
    }
}

fn take_interleaved<'a>(rest: &mut &'a [u8], gap: usize) -> Result<&'a [u8]> {
    let string = varint::take_delimited(rest)?;
    match rest.split_off(..gap) {
        Some(_) => Ok(string),
        None => Err(error!(Malformed, "the data ends inside an element's checksum").at(rest)),
    }
}

fn take_after_four_bytes<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let (start, len) = (*rest, crate::proto::ranged::take_fixed(rest, 4)?);
    let string = usize::try_from(len).ok().and_then(|len| rest.split_off(..len));
    string.ok_or_else(|| varint::past_the_end(len, rest.len() as u64, start))
}
