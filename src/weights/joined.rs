//! A weight whose rows an exporter has spread over several tensors, or put in another order.

use super::Description;
use crate::tensor::Region;

/// Runs of rows that make up a weight when they are put one after another.
#[derive(Clone, Debug)]
pub(crate) struct Joined {
    pub shape: Vec<u64>,
    pub runs: Vec<RowRun>,
}

/// A region of a stored tensor. Axes that it has before those of the weight have length 1.
#[derive(Clone, Debug)]
pub(crate) struct RowRun {
    pub source: Description,
    pub region: Region,
}

impl Description {
    /// The weight of `rank` axes that has the rows of these runs, if they fit together.
    pub(crate) fn joining(name: String, rank: usize, runs: Vec<RowRun>) -> Option<Self> {
        let own_axes = |run: &RowRun| {
            let shape = run.region.shape();
            let (outer, own) = shape.split_at(shape.len().checked_sub(rank)?);
            (outer.iter().all(|&size| size == 1) && run.region.len() > 0).then(|| own.to_vec())
        };
        let mut shape = own_axes(runs.first()?)?;
        for run in &runs[1..] {
            let own = own_axes(run).filter(|own| own[1..] == shape[1..])?;
            shape[0] = shape[0].checked_add(own[0])?;
        }
        let first = Self { note: None, ..runs[0].source.clone() };
        Some(Self { joined: Some(Box::new(Joined { shape, runs })), ..first.renamed(name) })
    }

    pub(crate) fn shape(&self) -> &[u64] {
        self.joined.as_ref().map_or(self.arrangement.shape(), |joined| &joined.shape)
    }

    pub(crate) fn runs(&self) -> &[RowRun] {
        self.joined.as_ref().map_or(&[], |joined| &joined.runs)
    }

    /// The position of each entry that it is made of, starting with its own.
    pub(crate) fn entries(&self) -> impl Iterator<Item = usize> + Clone {
        let later = self.runs().windows(2).filter(|two| two[0].source.entry != two[1].source.entry);
        [self].into_iter().chain(later.map(|two| &two[1].source)).flat_map(|source| {
            [source.entry].into_iter().chain(source.scheme.into_iter().flat_map(|it| it.entries()))
        })
    }
}
