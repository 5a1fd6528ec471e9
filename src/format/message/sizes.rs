use alloc::boxed::Box;

/// Ranks up to this need no allocation.
const INLINE: usize = 8;

/// A copy of a caller's shape, so that a writer can outlive it.
#[derive(Clone, Debug)]
pub(crate) enum Sizes {
    Inline { rank: u8, sizes: [u64; INLINE] },
    Boxed(Box<[u64]>),
}

impl Sizes {
    #[inline(always)]
    pub(crate) fn new(shape: &[u64]) -> Self {
        if shape.len() > INLINE {
            return Self::Boxed(shape.into());
        }
        // A copy of variable length would be a call.
        let sizes = core::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(0));
        Self::Inline { rank: shape.len() as u8, sizes }
    }

    #[inline(always)]
    pub(crate) fn as_slice(&self) -> &[u64] {
        match self {
            Self::Inline { rank, sizes } => &sizes[..usize::from(*rank)],
            Self::Boxed(sizes) => sizes,
        }
    }
}
