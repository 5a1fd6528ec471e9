use super::error::{Error, ErrorKind, Result};

/// What [`Limit::Depth`] cannot be raised above. Unoptimized, a level takes over 4 KiB of stack on
/// s390x, and a thread has 2 MiB.
pub(crate) const MAX_DEPTH: u32 = 250;

named_enum! {
    /// One bound on what a file can make the reader spend. Change it through [`Limits`].
    enum Limit {
        /// Levels of messages and groups below the root. Default: 100, as in protobuf.
        ///
        /// Nesting uses the stack, so anything above 250 counts as 250.
        Depth = "depth",
        /// Dimensions of one tensor. Default: 254, as in TensorFlow.
        Rank = "rank",
        /// Bytes for a model's index, or for one decoded message. Default: 256 MiB.
        Memory = "memory",
        /// Bytes that one call may allocate beyond what the stored bytes justify: to expand a fill or
        /// a sparse tensor, or to decompress. Default: 256 MiB.
        ///
        /// Reading into the caller's own buffer is exempt.
        Expansion = "expansion",
        /// Bytes that one pass over a model may process beyond the size of its files. Default: 8 GiB.
        ///
        /// Fills, sparse tensors and entries that share one range count towards it.
        Work = "work",
        /// Shards and external files of one model. Default: 50,000, below Linux's limit on mappings.
        Files = "files",
        /// Slices of one partitioned variable, or parts of one merged tensor message. Default: 65,536.
        Slices = "slices",
    }
    parses(NotFound, "limit")
}

/// A value for each [`Limit`]. The defaults are above what real models need.
///
/// ```
/// use tensorwire::{Limit, Limits};
///
/// let limits = Limits::new().with(Limit::Expansion, 4 << 30);
/// assert_eq!(limits.get(Limit::Expansion), 4 << 30);
/// assert_eq!(limits.get(Limit::Depth), 100);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// In the order of [`Limit`]'s variants.
    values: [u64; 7],
}

impl Limits {
    /// The default limits.
    pub const fn new() -> Self {
        Self { values: [100, 254, 256 << 20, 256 << 20, 8 << 30, 50_000, 65_536] }
    }

    /// These limits, with one of them changed.
    #[must_use]
    pub const fn with(mut self, limit: Limit, value: u64) -> Self {
        self.values[limit as usize] = value;
        self
    }

    /// The value of one limit.
    #[inline]
    pub const fn get(&self, limit: Limit) -> u64 {
        self.values[limit as usize]
    }

    #[inline]
    pub(crate) fn depth(&self) -> u32 {
        self.get(Limit::Depth).min(MAX_DEPTH.into()) as u32
    }

    /// Refuses an `amount` above the limit. `what` completes "… would pass the rank limit".
    #[inline]
    pub(crate) fn check(&self, limit: Limit, amount: u64, what: &'static str) -> Result<()> {
        match self.get(limit) {
            allowed if amount > allowed => Err(exceeded(limit, allowed, what)),
            _ => Ok(()),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}

#[cold]
pub(crate) fn exceeded(limit: Limit, allowed: u64, what: &str) -> Error {
    let unit = match limit {
        Limit::Memory | Limit::Expansion | Limit::Work => " bytes",
        _ => "",
    };
    Error::new(
        ErrorKind::Limit(limit),
        format_args!("{what} would pass the {limit} limit of {allowed}{unit}"),
    )
}
