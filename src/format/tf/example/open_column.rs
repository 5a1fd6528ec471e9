//! One feature's values while the records of a batch are added.

use std::mem::discriminant;

use super::columns::{BatchValues, with_items};
use super::list::{self, EachString, take};
use super::spec::{DefaultValues, Encoding, Feature};
use crate::base::error::{Error, Result, error};
use crate::base::limits::{Limit, Limits};
use crate::format::tf::decode_tensor_with;
use crate::format::tf::schema::example::ITEMS;
use crate::proto::{BYTES, short_tag};
use crate::tensor::{DType, Tensor};

/// A string is an `S`: borrowed from its record, or owned.
pub(super) struct OpenColumn<S> {
    pub values: BatchValues<S>,
    pub row_splits: Vec<Vec<i64>>,
}

/// Counts what a batch takes beyond the bytes of its records.
pub(super) struct Expansion {
    pub limits: Limits,
    pub bytes: u64,
}

impl Expansion {
    pub(super) fn add(&mut self, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.limits.check(Limit::Expansion, self.bytes, "expanding and padding the batch's values")
    }
}

impl<S> OpenColumn<S> {
    /// With room for so many records, but for no more than their `bytes` can hold.
    pub(super) fn new(
        feature: &Feature,
        records: usize,
        bytes: usize,
        spare: Option<BatchValues<S>>,
    ) -> Self {
        let mut values = match (feature.spec.dtype, feature.spec.encoding) {
            (DType::String, _) => BatchValues::Strings(Vec::new()),
            (DType::I64, Encoding::Plain) => BatchValues::Int64(Vec::new()),
            (_, Encoding::Plain) => BatchValues::Float(Vec::new()),
            (dtype, _) => BatchValues::Numbers(dtype, Vec::new()),
        };
        let kind = |values: &BatchValues<S>| (discriminant(values), values.dtype());
        if let Some(spare) = spare.filter(|spare| kind(spare) == kind(&values)) {
            values = spare;
            with_items!(&mut values, |items| items.clear());
        }
        let len = feature.row_len.saturating_mul(records).saturating_mul(values.width());
        // It is only a guess, so the values may still fit if this much does not.
        _ = with_items!(&mut values, |items| items.try_reserve_exact(len.min(bytes)));
        let mut row_splits = vec![vec![0]; feature.levels()];
        row_splits.iter_mut().for_each(|splits| splits.reserve(records));
        Self { values, row_splits }
    }

    /// Drops all but the first `records`, after an error in the next.
    pub(super) fn truncate(&mut self, feature: &Feature, records: usize) {
        let rows = self.row_splits.iter_mut().fold(records, |rows, splits| {
            splits.truncate(rows + 1);
            splits[rows] as usize
        });
        let len = rows * feature.row_len * self.values.width();
        with_items!(&mut self.values, |items| items.truncate(len));
    }

    /// Ends a run of `len` rows at one level of the splits.
    fn split(&mut self, level: usize, len: u64) {
        let splits = &mut self.row_splits[level];
        splits.push(splits[splits.len() - 1] + len as i64);
    }
}

impl<'a, S: From<&'a [u8]>> OpenColumn<S> {
    /// Adds one record's `Feature` or `FeatureList`, if it has one.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        feature: &'a Feature,
        message: Option<&'a [u8]>,
        expansion: &mut Expansion,
    ) -> Result<()> {
        // Tables have dozens of single numbers, each stored in just this way.
        match (&mut self.values, message) {
            _ if !feature.is_simple || feature.row_len != 1 => {}
            (BatchValues::Float(all), Some(&[0x12, 6, 0x0a, 4, a, b, c, d])) => {
                all.push(f32::from_le_bytes([a, b, c, d]));
                return Ok(());
            }
            (BatchValues::Int64(all), Some([0x1a, outer, 0x0a, len, run @ ..])) => {
                if (usize::from(*outer), usize::from(*len)) == (run.len() + 2, run.len())
                    && let Some(value) = short_varint(run)
                {
                    all.push(value.into());
                    return Ok(());
                }
            }
            _ => {}
        }
        match message {
            Some(message @ [_, ..]) if feature.is_simple => {
                let count = self.add_plain(message, Some(feature.row_len))?;
                if count == feature.row_len { Ok(()) } else { Err(misfit(feature, count, message)) }
            }
            _ => self.add_other(feature, message, expansion),
        }
    }

    #[inline(never)]
    fn add_other(
        &mut self,
        feature: &'a Feature,
        message: Option<&'a [u8]>,
        expansion: &mut Expansion,
    ) -> Result<()> {
        let spec = &feature.spec;
        let may_be_empty = spec.encoding == Encoding::Plain && feature.ragged_axes > 0;
        match (spec.list, message, &spec.default) {
            (Some(list), None, _) if !list.allows_missing => {
                return Err(error!(NotFound, "the feature list is missing"));
            }
            (Some(_), steps, _) => {
                let (mut steps, mut count) = (steps.unwrap_or_default(), 0);
                while !steps.is_empty() {
                    let step = take(&mut steps, short_tag(ITEMS, BYTES))?;
                    self.add_step(feature, step, 1, expansion)?;
                    count += 1;
                }
                self.split(0, count);
            }
            (None, None | Some([]), Some(default)) => self.add_default(default, feature.row_len)?,
            (None, None | Some([]), None) if !may_be_empty => {
                return Err(error!(NotFound, "the feature is missing, and has no default"));
            }
            (None, ..) => self.add_step(feature, message.unwrap_or_default(), 0, expansion)?,
        }
        let most = spec.padding.as_ref().and_then(|padding| padding.length);
        match (most, self.row_splits.first().map(Vec::as_slice)) {
            (Some(most), Some([.., start, end])) if (end - start) as u64 > most => {
                Err(error!(Mismatch, "its length {} is more than the padded {most}", end - start))
            }
            _ => Ok(()),
        }
    }

    /// Adds one `Feature`, whose own axes have the splits from `level` on.
    fn add_step(
        &mut self,
        feature: &Feature,
        message: &'a [u8],
        level: usize,
        expansion: &mut Expansion,
    ) -> Result<()> {
        let (row_len, is_fixed) = (feature.row_len, feature.ragged_axes == 0);
        let count = match feature.spec.encoding {
            Encoding::Plain => self.add_plain(message, is_fixed.then_some(row_len))?,
            Encoding::Raw => self.add_raw(list::only_string(message)?)?,
            Encoding::Serialized => {
                let bytes = list::only_string(message)?;
                let added = decode_tensor_with(bytes, &expansion.limits)
                    .and_then(|tensor| self.add_tensor(feature, &tensor, level, expansion));
                // The record is sound, even if what it holds is no tensor.
                return added.map_err(|error| match error.is_damage() {
                    true => {
                        error!(Mismatch, "the string is no serialized tensor: {error}").at(bytes)
                    }
                    false => error.within_part(bytes),
                });
            }
        };
        match is_fixed {
            true if count == row_len => {}
            false if count.is_multiple_of(row_len) => self.split(level, (count / row_len) as u64),
            _ => return Err(misfit(feature, count, message)),
        }
        Ok(())
    }

    /// Adds the values of a list, and returns their number.
    #[inline(always)]
    fn add_plain(&mut self, message: &'a [u8], expected: Option<usize>) -> Result<usize> {
        macro_rules! counting {
            ($items:ident, $sink:expr) => {{
                let before = $items.len();
                list::add(message, expected, $sink).map(|()| $items.len() - before)
            }};
        }
        match &mut self.values {
            BatchValues::Int64(items) => counting!(items, items),
            BatchValues::Float(items) => counting!(items, items),
            BatchValues::Strings(items) => {
                counting!(items, &mut EachString(|string| items.push(S::from(string))))
            }
            BatchValues::Numbers(..) => unreachable!("a plain feature has the type of its list"),
        }
    }

    fn add_raw(&mut self, bytes: &[u8]) -> Result<usize> {
        let width = self.values.width();
        let BatchValues::Numbers(dtype, all) = &mut self.values else { unreachable!("it is raw") };
        if !bytes.len().is_multiple_of(width) {
            let len = bytes.len();
            return Err(error!(Mismatch, "{len} bytes are no whole number of {dtype}").at(bytes));
        }
        match dtype {
            DType::Bool => all.extend(bytes.iter().map(|&byte| byte.min(1))),
            _ => all.extend_from_slice(bytes),
        }
        Ok(bytes.len() / width)
    }

    fn add_tensor(
        &mut self,
        Feature { spec, ragged_axes, .. }: &Feature,
        tensor: &Tensor<'a>,
        level: usize,
        expansion: &mut Expansion,
    ) -> Result<()> {
        let (dtype, flat) = (tensor.dtype(), [tensor.len()]);
        let shape = if spec.is_flat { &flat } else { tensor.shape() };
        let fits = |(wanted, size): (&Option<u64>, &u64)| wanted.is_none_or(|it| it == *size);
        if dtype != spec.dtype
            || shape.len() != spec.shape.len()
            || !spec.shape.iter().zip(shape).all(fits)
        {
            let (shape, wanted) = (tensor.shape(), spec.describe());
            return Err(error!(Mismatch, "the tensor is {dtype} {shape:?}, not {wanted}"));
        }
        // An open size is the record's to declare, and a few bytes can declare any.
        if *ragged_axes > 0 {
            expansion.add(tensor.expansion())?;
        }
        let mut runs = 1u64;
        for (axis, &size) in shape[..*ragged_axes].iter().enumerate() {
            let rows = runs.saturating_mul(size);
            let is_last = axis + 1 == *ragged_axes;
            if !is_last || tensor.is_empty() {
                expansion.add(rows.saturating_mul(size_of::<i64>() as u64))?;
            }
            (0..runs).for_each(|_| self.split(level + axis, size));
            runs = rows;
        }
        let len = usize::try_from(tensor.len()).unwrap_or(usize::MAX);
        match (&mut self.values, tensor.plain_bytes()) {
            (BatchValues::Numbers(_, all), Some(bytes)) => all.extend_from_slice(bytes),
            (BatchValues::Numbers(_, all), None) => {
                let (start, len) = (all.len(), len.saturating_mul(dtype.size().unwrap_or(1)));
                reserve(all, len)?.resize(start + len, 0);
                tensor.cursor()?.read_bytes(&mut all[start..])?;
            }
            (BatchValues::Strings(all), _) => {
                reserve(all, len)?.extend(tensor.strings()?.map(S::from))
            }
            _ => unreachable!("a serialized feature has numbers or strings"),
        }
        Ok(())
    }

    /// Adds `len` values, from a default that has as many or one.
    fn add_default(&mut self, default: &'a DefaultValues, len: usize) -> Result<()> {
        match (&mut self.values, default) {
            (BatchValues::Int64(all), DefaultValues::Int64(own)) => {
                reserve(all, len)?.extend(own.iter().cycle().take(len))
            }
            (BatchValues::Float(all), DefaultValues::Float(own)) => {
                reserve(all, len)?.extend(own.iter().cycle().take(len))
            }
            (BatchValues::Strings(all), DefaultValues::Bytes(own)) => {
                reserve(all, len)?.extend(own.iter().cycle().take(len).map(|it| S::from(it)))
            }
            _ => unreachable!("the parser has checked the default's type"),
        }
        Ok(())
    }
}

/// The value of `run` if it is one varint of up to four bytes. No branch depends on its length,
/// which the processor could not predict.
#[inline(always)]
fn short_varint(run: &[u8]) -> Option<u32> {
    let last = run.len().checked_sub(1).filter(|&last| last < 4)?;
    let word = u32::from_le_bytes([run[0], run[last.min(1)], run[last.min(2)], run[last]]);
    let word = word & u32::MAX >> (24 - 8 * last);
    let value = (0..4).fold(0, |value, at| value | (word >> at) & 0x7f << (7 * at));
    (word & 0x8080_8080 == 0x0080_8080 >> (24 - 8 * last)).then_some(value)
}

pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<&mut Vec<T>> {
    let reserved = items.try_reserve(more).map(|()| items);
    reserved.map_err(|_| error!(OutOfMemory, "no memory for {more} more values"))
}

#[cold]
fn misfit(feature: &Feature, count: usize, message: &[u8]) -> Error {
    let wanted = feature.spec.describe();
    let shape = wanted.split_once(' ').unwrap_or_default().1;
    error!(Mismatch, "the feature has {count} values, which is not the shape {shape}").at(message)
}

#[test]
fn a_short_varint_is_what_prost_reads_or_is_left_alone() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let run = Vec::from_iter((0..random.usize(..6)).map(|_| random.u8(..)));
        let mut rest = &run[..];
        let value = prost::encoding::decode_varint(&mut rest).ok();
        assert_eq!(
            short_varint(&run).map(u64::from),
            value.filter(|_| rest.is_empty() && run.len() < 5)
        );
    }
}
