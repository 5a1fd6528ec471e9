use std::fmt;
use std::ops::Range;

use serde::Serialize;
use tensorwire::{
    DType, Entry, Layout, Model, NonFinite, Pass, Result, Selection, SharedTensor, Statistics,
    Storage, Stream, Weight,
};

use crate::text::{self, Name};

/// A tensor to work on, not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Item<'m>(Kind<'m>);

#[derive(Clone, Copy, Debug)]
enum Kind<'m> {
    Entry(Entry<'m>),
    Weight(Weight<'m>),
}

impl<'m> From<Entry<'m>> for Item<'m> {
    fn from(entry: Entry<'m>) -> Self {
        Self(Kind::Entry(entry))
    }
}

impl<'m> From<Weight<'m>> for Item<'m> {
    fn from(weight: Weight<'m>) -> Self {
        Self(Kind::Weight(weight))
    }
}

impl<'m> Item<'m> {
    /// The entry that stores the values.
    pub fn entry(self) -> Entry<'m> {
        match self.0 {
            Kind::Entry(entry) => entry,
            Kind::Weight(weight) => weight.entry(),
        }
    }

    /// The weight, unless this is a plain entry.
    pub fn weight(self) -> Option<Weight<'m>> {
        match self.0 {
            Kind::Entry(_) => None,
            Kind::Weight(weight) => Some(weight),
        }
    }

    /// Whether the values are those of the [`entry`](Self::entry), in its order.
    pub fn is_as_stored(self) -> bool {
        self.weight().is_none_or(|weight| weight.is_as_stored())
    }

    /// As [`Entry::name`].
    pub fn name(self) -> &'m str {
        match self.0 {
            Kind::Entry(entry) => entry.name(),
            Kind::Weight(weight) => weight.name(),
        }
    }

    /// The name without the suffix that every variable of a TF2 checkpoint has.
    pub fn short_name(self) -> &'m str {
        match self.0 {
            Kind::Entry(entry) => entry.short_name(),
            Kind::Weight(weight) if weight.name() == weight.entry().name() => {
                weight.entry().short_name()
            }
            Kind::Weight(weight) => weight.name(),
        }
    }

    /// As [`Entry::human_name`]. A weight has no other name.
    pub fn human_name(self) -> Option<&'m str> {
        self.entry().human_name().filter(|_| self.weight().is_none())
    }

    /// The first [`text::LONGEST`] bytes of [`Entry::scope`]. A file stores a scope once, however
    /// many tensors lie in it, so handling all of it for each would take quadratic time.
    ///
    /// A weight has none, since its name is unique.
    pub fn scope(self) -> &'m str {
        text::prefix(if self.weight().is_some() { "" } else { self.entry().scope() }, text::LONGEST)
    }

    /// As [`Entry::name_bytes`].
    pub(crate) fn name_bytes(self) -> &'m [u8] {
        match self.0 {
            Kind::Entry(entry) => entry.name_bytes(),
            Kind::Weight(weight) => weight.name().as_bytes(),
        }
    }

    /// All of it, to be narrowed.
    pub(crate) fn selection(self) -> Selection<'m> {
        match self.0 {
            Kind::Entry(entry) => entry.into(),
            Kind::Weight(weight) => weight.into(),
        }
    }

    /// As [`Entry::dtype`].
    pub fn dtype(self) -> DType {
        match self.0 {
            Kind::Entry(entry) => entry.dtype(),
            Kind::Weight(weight) => weight.dtype(),
        }
    }

    /// As [`Entry::shape`].
    pub fn shape(self) -> &'m [u64] {
        match self.0 {
            Kind::Entry(entry) => entry.shape(),
            Kind::Weight(weight) => weight.shape(),
        }
    }

    /// The number of elements.
    pub fn elements(self) -> u64 {
        self.shape().iter().fold(1, |product, &dim| product.saturating_mul(dim))
    }

    /// The bytes of all elements, packed; or as stored, if elements vary in size.
    pub fn bytes(self) -> u64 {
        match self.dtype().bits() {
            Some(bits) => {
                let bytes = (u128::from(self.elements()) * u128::from(bits)).div_ceil(8);
                bytes.try_into().unwrap_or(u64::MAX)
            }
            None => self.layout().map_or(0, |layout| layout.stored_bytes()),
        }
    }

    /// What says which tensor this is, in a message or in JSON.
    pub fn identity(self) -> Identity<'m> {
        let dtype = self.dtype().name();
        Identity { name: self.name(), scope: self.scope(), dtype, shape: self.shape() }
    }

    /// Whether it belongs to an optimizer.
    pub fn is_optimizer_state(self) -> bool {
        self.entry().is_optimizer_state()
    }

    /// As [`Entry::layout`]. For a weight it is that of its values, once its other parts are found.
    pub fn layout(self) -> Result<Layout<'m>> {
        let mut parts = self.weight().into_iter().flat_map(|weight| weight.entries().skip(1));
        parts.try_for_each(|part| part.layout().map(drop))?;
        self.entry().layout()
    }

    /// As [`Entry::shared`], if the stored bytes are just the [canonical](tensorwire::Cursor::next_bytes)
    /// ones, so that [`Tensor::raw`](tensorwire::Tensor::raw) can be handed to anyone.
    #[doc(hidden)]
    pub fn plain(self) -> Result<Option<SharedTensor>> {
        let is_plain = self.layout()?.storage() == Storage::Contiguous && self.is_as_stored();
        let shared = (is_plain && self.dtype().bits() >= Some(8)).then(|| self.entry().shared());
        Ok(shared
            .transpose()?
            .filter(|shared| crate::load::plain_bytes(&shared.tensor()).is_some()))
    }

    /// As [`check_work`], for a reader that may take only a part, so nothing is fetched ahead.
    #[doc(hidden)]
    pub fn check_work(self, model: &'m Model) -> Result<()> {
        check_limit(model, &[self], Pass::Stored)
    }

    /// As [`Entry::stream`].
    pub fn stream(self) -> Result<Stream<'m>> {
        match self.0 {
            Kind::Entry(entry) => entry.stream(),
            Kind::Weight(weight) => weight.stream(),
        }
    }

    /// As [`Entry::narrow`], with a range for each axis.
    pub fn narrow(self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<Selection<'m>> {
        let whole = self.selection();
        ranges
            .into_iter()
            .enumerate()
            .try_fold(whole, |part, (axis, range)| part.narrow(axis, range))
    }

    /// The boxes of elements that can be read, each as a range for each axis. That is the whole,
    /// unless the slices of a partitioned variable [leave gaps](Layout::coverage). A slice that
    /// is zeros and takes no bytes is left out.
    #[doc(hidden)]
    pub fn stored_parts(self) -> Result<Vec<Vec<Range<u64>>>> {
        if self.layout()?.coverage().is_none() {
            return Ok(vec![self.shape().iter().map(|&len| 0..len).collect()]);
        }
        let mut parts: Vec<Vec<_>> =
            self.entry().ranges()?.iter().map(|range| range.elements().collect()).collect();
        parts.dedup();
        Ok(parts)
    }

    /// As [`Entry::verify`].
    pub fn verify(self) -> Result<NonFinite> {
        match self.0 {
            Kind::Entry(entry) => entry.verify(),
            Kind::Weight(weight) => weight.verify(),
        }
    }

    /// As [`Entry::statistics`].
    pub fn statistics(self) -> Result<Statistics> {
        match self.0 {
            Kind::Entry(entry) => entry.statistics(),
            Kind::Weight(weight) => weight.statistics(),
        }
    }
}

/// Begins a pass over items of `model`, with [`Model::check_work`] and [`Model::will_read`].
pub fn check_work<'m>(
    model: &'m Model,
    items: impl IntoIterator<Item = Item<'m>>,
    pass: Pass,
) -> Result<()> {
    let items = Vec::from_iter(items);
    check_limit(model, &items, pass)?;
    model.will_read(items.iter().map(|item| item.entry()));
    Ok(())
}

fn check_limit<'m>(model: &'m Model, items: &[Item<'m>], pass: Pass) -> Result<()> {
    model.check_work(items.iter().map(|item| item.entry()), pass)?;
    // Any pass over a transposed or quantized weight takes every element.
    let computed = items.iter().filter(|item| !item.is_as_stored());
    model.check_work(computed.map(|item| item.entry()), Pass::Expanded)
}

/// Sums over items. They stop at `u64::MAX`, which a few fills can reach.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The number of items.
    pub tensors: u64,
    /// The sum of [`Item::elements`].
    pub elements: u64,
    /// The sum of [`Item::bytes`].
    pub bytes: u64,
}

impl Totals {
    /// Counts one more.
    pub fn add(&mut self, item: Item<'_>) {
        self.tensors += 1;
        self.elements = self.elements.saturating_add(item.elements());
        self.bytes = self.bytes.saturating_add(item.bytes());
    }
}

impl<'m> FromIterator<Item<'m>> for Totals {
    fn from_iter<I: IntoIterator<Item = Item<'m>>>(items: I) -> Self {
        let mut totals = Self::default();
        items.into_iter().for_each(|item| totals.add(item));
        totals
    }
}

/// Serializes as `name`, `scope`, `dtype` and `shape`. Displays, safely, the name and the scope.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Identity<'m> {
    name: &'m str,
    scope: &'m str,
    dtype: &'static str,
    shape: &'m [u64],
}

impl fmt::Display for Identity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            "" => Name(self.name).fmt(f),
            scope => write!(f, "{} (in {})", Name(self.name), Name(scope)),
        }
    }
}
