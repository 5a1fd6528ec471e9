//! Checksums of tensors that several threads or processes read, each a part.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::base::error::{Error, Result, error};
use crate::catalog::index::Plan;
use crate::catalog::{Backing, Catalog};
use crate::io::{SumCheck, Window};

/// The checksum of the part of one tensor that one worker has read, as plain numbers that can be
/// sent to another process. See [`Loader::load_share`](crate::Loader::load_share).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartialSum(pub [u64; 5]);

/// The joined sums and lengths so far, by the positions of the array, the entry and its slice.
#[derive(Default)]
pub(crate) struct PartialSums(Mutex<BTreeMap<[usize; 3], (u32, u64)>>);

impl PartialSums {
    pub(super) fn add(&self, key: [usize; 3], sum: u32, len: u64) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let joined = all.entry(key).or_default();
        *joined = (joined.0 ^ sum, joined.1.saturating_add(len));
    }

    pub(crate) fn into_vec(self) -> Vec<PartialSum> {
        let all = self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter();
        all.map(|([a, b, c], (sum, len))| {
            PartialSum([a as u64, b as u64, c as u64, sum.into(), len])
        })
        .collect()
    }
}

impl PartialSum {
    /// The position in its load of the array that it is of.
    pub(crate) fn array(self) -> usize {
        self.0[0] as usize
    }

    /// The same sum, to be joined with all others of its tensor.
    pub(crate) fn of_any_array(mut self) -> Self {
        self.0[0] = 0;
        self
    }
}

impl Catalog {
    /// Joins the sums of each tensor's parts, and holds them against its checksum.
    pub(crate) fn check_sums(&self, sums: impl IntoIterator<Item = PartialSum>) -> Result<()> {
        let joined = PartialSums::default();
        for PartialSum([array, entry, slice, sum, len]) in sums {
            joined.add([array, entry, slice].map(|it| it as usize), sum as u32, len);
        }
        joined.into_vec().into_iter().try_for_each(|PartialSum([_, entry, slice, sum, len])| {
            let entry = self.get(entry as usize).ok_or_else(foreign)?;
            check(&self.backing, slice as usize, sum as u32, len).map_err(|e| entry.locate(e))
        })
    }
}

fn check(backing: &Backing, number: usize, pieces: u32, len: u64) -> Result<()> {
    let tensor = backing.index.by_number(number).ok_or_else(foreign)?;
    let Plan::Run(run) = &tensor.row.plan else { return Err(foreign()) };
    let ((summed, stored), values) = (backing.index.sum_of(run).ok_or_else(foreign)?, run.extent());
    backing.files.check(summed)?;
    let source = backing.files.source(summed.file)?;
    let add = |check: &mut SumCheck, start, end| {
        Window::new(source, end).for_each_chunk(start, end, |bytes| check.update(bytes))
    };
    let mut check = stored.begin();
    // Unless the pieces cover all the values, those are read here too.
    let read = if len == values.len {
        add(&mut check, summed.offset, values.offset).and_then(|()| {
            check.skip(len);
            check.join(pieces);
            add(&mut check, values.end(), summed.end())
        })
    } else {
        add(&mut check, summed.offset, summed.end())
    };
    read.and_then(|()| check.finish())
        .inspect(|()| backing.passed(tensor).store(true, Relaxed))
        .map_err(|error| error.at_offset(summed.offset).in_file(backing.files.path(summed.file)))
}

fn foreign() -> Error {
    error!(Mismatch, "the sums are of another model")
}
