use alloc::vec::Vec;

use super::{Protocol, Received};
use crate::base::error::{Result, error};
use crate::base::limits::{Limit, Limits};
use crate::format::inference::{self, Direction};
use crate::format::{kserve, tf};

impl Protocol {
    /// Reads the request of a [`Predict`](super::Call::Predict) call. No value is copied.
    ///
    /// # Errors
    ///
    /// If the message is malformed or past a limit, or a tensor's size, count and datatype
    /// disagree. [`Limit::Expansion`] holds for all tensors together.
    pub fn read_request<'a>(self, bytes: &'a [u8], limits: &Limits) -> Result<Received<'a>> {
        self.read(Direction::Request, bytes, limits).map_err(|error| error.within(bytes))
    }

    /// As [`read_request`](Self::read_request), whose errors it has, for the response.
    pub fn read_response<'a>(self, bytes: &'a [u8], limits: &Limits) -> Result<Received<'a>> {
        self.read(Direction::Response, bytes, limits).map_err(|error| error.within(bytes))
    }

    fn read<'a>(
        self,
        direction: Direction,
        bytes: &'a [u8],
        limits: &Limits,
    ) -> Result<Received<'a>> {
        let budget = &mut inference::budget(limits);
        let received = match self {
            Self::Tf => tf::serving::read(direction, bytes, limits, budget),
            Self::Kserve => kserve::read(direction, bytes, limits, budget),
        }?;
        let tensors = received.tensors.iter();
        check_distinct(tensors.clone().map(|&(name, _)| name))?;
        let expansion = tensors.fold(0_u64, |sum, (_, it)| sum.saturating_add(it.expansion()));
        limits.check(Limit::Expansion, expansion, "expanding the values").map(|()| received)
    }
}

pub(super) fn check_distinct<'n>(names: impl Iterator<Item = &'n str>) -> Result<()> {
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(error!(Malformed, "two tensors have this name").in_tensor(pair[0])),
        None => Ok(()),
    }
}
