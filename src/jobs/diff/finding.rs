//! What a comparison says about one tensor or pair.

use serde::{Serialize, Serializer};

use super::arrange::Agreement;
use super::distance::Distance;
use crate::Selection;

/// What became of a tensor between the first model and the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// Name, scope, dtype and shape are equal, and the values agree.
    Same,
    /// Values differ.
    Changed,
    /// The values agree, in another dtype.
    Retyped,
    /// The shape differs. If there is a distance, the values agree in row-major order.
    Reshaped,
    /// The values agree once the axes are permuted.
    Transposed,
    /// The values agree, under another name or in another scope.
    Renamed,
    /// It is only in the first model.
    Removed,
    /// It is only in the second model.
    Added,
    /// It cannot be read.
    Unreadable,
    /// The search for its partner, or for an order of its axes, was stopped.
    Undecided,
}

impl Status {
    pub(super) const ALL: [Self; 10] = [
        Self::Same,
        Self::Changed,
        Self::Retyped,
        Self::Reshaped,
        Self::Transposed,
        Self::Renamed,
        Self::Removed,
        Self::Added,
        Self::Unreadable,
        Self::Undecided,
    ];

    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Changed => "changed",
            Self::Retyped => "retyped",
            Self::Reshaped => "reshaped",
            Self::Transposed => "transposed",
            Self::Renamed => "renamed",
            Self::Removed => "removed",
            Self::Added => "added",
            Self::Unreadable => "unreadable",
            Self::Undecided => "undecided",
        }
    }
}

/// Why there is no answer for a tensor.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// It, or a tensor that it had to be compared with, cannot be read.
    #[error(transparent)]
    Unreadable(#[from] crate::Error),

    /// The search would pass [`Limit::Work`](crate::Limit::Work).
    #[error("pairing it would pass the work limit of {limit} bytes")]
    Work {
        /// The limit's value.
        limit: u64,
    },

    /// So many tensors or orders of axes nearly fit that trying all would not take linear time.
    #[error("too many tensors or orders of axes nearly fit; lower the tolerance, or filter")]
    Candidates,
}

/// What became of one tensor.
///
/// It serializes as an item of `tensors` in `tensorwire diff --json`, but for the key `error`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding<'m> {
    /// The kind of finding.
    pub status: Status,
    /// The tensor in the first model. At least one of `a` and `b` is there.
    pub a: Option<Selection<'m>>,
    /// The tensor in the second model.
    pub b: Option<Selection<'m>>,
    /// If transposed, `b` is `a.transpose(axes)`, but for axes of length 1.
    pub axes: Option<Box<[usize]>>,
    /// `None` if the values were not compared.
    pub distance: Option<Distance>,
    /// Why it is unreadable or undecided.
    pub obstacle: Option<Obstacle>,
}

impl<'m> Finding<'m> {
    pub(super) fn new(
        status: Status,
        a: Option<&Selection<'m>>,
        b: Option<&Selection<'m>>,
    ) -> Self {
        Self { status, a: a.cloned(), b: b.cloned(), axes: None, distance: None, obstacle: None }
    }

    pub(super) fn alone(status: Status, side: usize, item: &Selection<'m>) -> Self {
        Self::new(status, (side == 0).then_some(item), (side == 1).then_some(item))
    }

    /// For two tensors whose values agree. `is_in_place` if their scopes correspond.
    pub(super) fn agreeing(
        a: &Selection<'m>,
        b: &Selection<'m>,
        how: &Agreement,
        is_in_place: bool,
    ) -> Self {
        let status = match how.axes {
            Some(_) => Status::Transposed,
            None if a.shape() != b.shape() => Status::Reshaped,
            None if a.name_bytes() != b.name_bytes() || !is_in_place => Status::Renamed,
            None if a.dtype() != b.dtype() => Status::Retyped,
            None => Status::Same,
        };
        let distance = Some(how.distance());
        Self { axes: how.axes.clone(), distance, ..Self::new(status, Some(a), Some(b)) }
    }

    pub(super) fn with(self, obstacle: impl Into<Obstacle>) -> Self {
        Self { obstacle: Some(obstacle.into()), ..self }
    }

    /// Both tensors, if it is about two.
    pub fn pair(&self) -> Option<(&Selection<'m>, &Selection<'m>)> {
        self.a.as_ref().zip(self.b.as_ref())
    }

    /// Whether it is about two tensors with one name.
    pub fn is_paired_by_name(&self) -> bool {
        self.pair().is_some_and(|(a, b)| a.name_bytes() == b.name_bytes())
    }

    /// Whether it is about two tensors of numbers, so that all of the distance has a meaning.
    pub fn is_numeric(&self) -> bool {
        self.pair().is_some_and(|(a, b)| a.dtype().size().and(b.dtype().size()).is_some())
    }

    /// The index in `b` of the first of the largest differences.
    pub fn largest_at(&self) -> Option<Vec<u64>> {
        let (mut position, mut index) =
            (self.distance?.largest_at?, self.b.as_ref()?.shape().to_vec());
        for len in index.iter_mut().rev() {
            (position, *len) = (position / *len, position % *len);
        }
        Some(index)
    }
}

#[derive(Serialize)]
struct FindingJson<'a> {
    status: &'static str,
    a: Option<Side<'a>>,
    b: Option<Side<'a>>,
    paired_by: Option<&'static str>,
    axes: Option<&'a [usize]>,
    differing: Option<u64>,
    max_abs_error: Option<f64>,
    max_rel_error: Option<f64>,
    max_abs_index: Option<Vec<u64>>,
    rel_l2_error: Option<f64>,
    cosine: Option<f64>,
}

#[derive(Serialize)]
struct Side<'a> {
    #[serde(flatten)]
    tensor: &'a Selection<'a>,
    human_name: Option<&'a str>,
}

impl<'a> From<&'a Selection<'a>> for Side<'a> {
    fn from(item: &'a Selection<'a>) -> Self {
        Self { tensor: item, human_name: item.human_name() }
    }
}

impl Serialize for Finding<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numeric = self.distance.filter(|_| self.is_numeric());
        let paired_by = if self.is_paired_by_name() { "name" } else { "content" };
        let json = FindingJson {
            status: self.status.name(),
            a: self.a.as_ref().map(Side::from),
            b: self.b.as_ref().map(Side::from),
            paired_by: self.pair().map(|_| paired_by),
            axes: self.axes.as_deref(),
            differing: self.distance.map(|distance| distance.differing),
            max_abs_error: self.distance.map(|distance| distance.max_absolute),
            max_rel_error: self.distance.map(|distance| distance.max_relative),
            max_abs_index: self.largest_at(),
            rel_l2_error: numeric.map(|distance| distance.relative_l2),
            cosine: numeric.map(|distance| distance.cosine),
        };
        json.serialize(serializer)
    }
}
