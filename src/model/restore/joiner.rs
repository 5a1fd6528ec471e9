//! Computes any region of a joined weight, from the runs of rows that it touches.

use super::Restorer;
use crate::base::error::Result;
use crate::model::Weight;
use crate::tensor::{Region, RegionSource};

/// Each run, with what reads its tensor.
pub(super) struct Joiner<'m>(Vec<(&'m Region, Restorer<'m>)>);

impl<'m> Joiner<'m> {
    pub(super) fn new(weight: Weight<'m>) -> Result<Self> {
        let runs = weight.description.runs().iter();
        let runs = runs.map(|run| Ok((&run.region, Restorer::new(weight.source(&run.source))?)));
        runs.collect::<Result<_>>().map(Self)
    }
}

impl RegionSource for Joiner<'_> {
    fn write(&mut self, region: &Region, mut out: &mut [u8]) -> Result<()> {
        let (first, count) = (region.start()[0], region.shape()[0]);
        let (row_len, mut run_start) = (out.len() / count as usize, 0);
        for (run, restorer) in &mut self.0 {
            let outer = run.shape().len() - region.shape().len();
            let run_end = run_start + run.shape()[outer];
            let (from, to) = (first.max(run_start), (first + count).min(run_end));
            if from < to {
                let rows = run.narrow(outer, from - run_start..to - run_start);
                let others = (outer..).zip(region.ranges()).skip(1);
                let part = others.fold(rows, |part, (axis, range)| part.narrow(axis, range));
                let own = out.split_off_mut(..(to - from) as usize * row_len);
                restorer.write(&part, own.expect("the runs have the weight's rows"))?;
            }
            run_start = run_end;
        }
        Ok(())
    }

    fn band_len(&self) -> usize {
        self.0[0].1.band_len()
    }
}
