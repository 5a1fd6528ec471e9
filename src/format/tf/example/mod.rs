//! `tf.train.Example` and `SequenceExample`: one at a time, or in batches.

mod columns;
mod encoder;
mod list;
mod names;
mod open_column;
mod padding;
mod parser;
mod spec;
pub(super) mod walk;

pub use self::columns::{Batch, BatchColumn, BatchValues, Column, FeatureValues};
pub use self::parser::ExampleParser;
pub(crate) use self::parser::OpenBatch;
pub use self::spec::FeatureSpec;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::proto::Fields;
use crate::tensor::{Origin, Tensor};

/// A `tf.train.Example`, or a `SequenceExample`, whose context is then its features.
///
/// A feature is a tensor of rank 1 that borrows from the record: float32, int64 or string. One with
/// no list at all is left out. To read many records, an [`ExampleParser`] is much faster.
///
/// ```
/// // One feature, "x", with the floats 1.0 and 2.0.
/// let record = b"\x0a\x13\x0a\x11\x0a\x01x\x12\x0c\x12\x0a\x0a\x08\0\0\x80\x3f\0\0\0\x40";
/// let example = tensorwire::tf::Example::decode(record)?;
/// let x = example.feature("x").expect("it is there");
/// assert_eq!(x.view::<f32>()?.iter().sum::<f32>(), 3.0);
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Example<'a> {
    /// Both are sorted by name.
    features: Vec<(&'a str, Tensor<'a>)>,
    lists: Vec<(&'a str, Vec<Tensor<'a>>)>,
}

impl<'a> Example<'a> {
    /// Reads a serialized message by protobuf's rules.
    ///
    /// # Errors
    ///
    /// If it is damaged, or past the default limits.
    pub fn decode(record: &'a [u8]) -> Result<Self> {
        Self::decode_with(record, &Limits::new())
    }

    /// As [`decode`](Self::decode), under other limits.
    ///
    /// # Errors
    ///
    /// If it is damaged, or past a limit.
    pub fn decode_with(record: &'a [u8], limits: &Limits) -> Result<Self> {
        let (message, mut budget) = (Fields::new(record, limits).into(), Budget::new(limits));
        let (mut features, mut lists) = (Vec::new(), Vec::new());
        let tensor = |name: &'a str, list: &walk::List<'a>| {
            let origin = Origin { name: name.as_bytes(), ..Origin::bare(record) };
            list.tensor(None, origin, limits).map_err(|error| origin.locate(error))
        };
        let decoded = walk::features(&message, limits, |name, list| {
            budget.push(&mut features, (name, tensor(name, &list)?))
        });
        let decoded = decoded.and_then(|()| {
            walk::feature_lists(&message, limits, |name, steps| {
                let mut tensors = Vec::new();
                steps.iter().try_for_each(|list| budget.push(&mut tensors, tensor(name, list)?))?;
                budget.push(&mut lists, (name, tensors))
            })
        });
        decoded.map(|()| Self { features, lists }).map_err(|error| error.within(record))
    }

    /// The feature with this name.
    pub fn feature(&self, name: &str) -> Option<&Tensor<'a>> {
        find(&self.features, name)
    }

    /// Every feature, by name.
    pub fn features(&self) -> impl ExactSizeIterator<Item = (&'a str, &Tensor<'a>)> {
        self.features.iter().map(|(name, tensor)| (*name, tensor))
    }

    /// The steps of a SequenceExample's list with this name. A step with no list is empty.
    pub fn feature_list(&self, name: &str) -> Option<&[Tensor<'a>]> {
        find(&self.lists, name).map(Vec::as_slice)
    }

    /// Every list of a SequenceExample, by name.
    pub fn feature_lists(&self) -> impl ExactSizeIterator<Item = (&'a str, &[Tensor<'a>])> {
        self.lists.iter().map(|(name, steps)| (*name, &steps[..]))
    }
}

fn find<'s, T>(sorted: &'s [(&str, T)], name: &str) -> Option<&'s T> {
    sorted.binary_search_by_key(&name, |&(name, _)| name).ok().map(|found| &sorted[found].1)
}
