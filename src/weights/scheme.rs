//! Linear quantization: a weight is `(value - zero point) * scale`. Entries go by their positions.

use crate::tensor::DType;

/// Whoever makes one has checked that each entry has the number of elements that it implies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scheme {
    /// The float type of the result.
    pub dtype: DType,
    pub granularity: Granularity,
    /// One for each group of values, or one for all.
    pub scales: usize,
    /// One number that multiplies every scale. A bias is scaled by its layer's input and weight.
    pub factor: Option<usize>,
    pub zero_points: ZeroPoints,
    /// Set if the values are fields in an entry of bytes.
    pub fields: Option<BitFields>,
}

/// Which values share a scale and a zero point. Axes are those of the stored shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Granularity {
    Tensor,
    /// Those with the same index on this axis.
    Axis(usize),
    /// `size` neighbours along one axis. The last block may be shorter.
    Blocks {
        axis: usize,
        size: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ZeroPoints {
    Implied(u8),
    /// One for each group of values, or one for all.
    Plain(usize),
    Packed(usize, BitFields),
}

/// Unsigned fields along the last axis, low bits first. Each row starts a byte, and may be padded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BitFields {
    pub bits: u32,
    pub row_bytes: u64,
}

impl Granularity {
    pub(crate) fn axis(self) -> Option<usize> {
        match self {
            Self::Tensor => None,
            Self::Axis(axis) | Self::Blocks { axis, .. } => Some(axis),
        }
    }

    /// The shape of the scales of values with this shape.
    pub(crate) fn groups(self, shape: &[u64]) -> Vec<u64> {
        match self {
            Self::Tensor => Vec::new(),
            Self::Axis(axis) => [shape[axis]].into(),
            Self::Blocks { axis, size } => {
                let mut groups = shape.to_vec();
                groups[axis] = shape[axis].div_ceil(size);
                groups
            }
        }
    }
}

impl Scheme {
    pub(crate) fn zero_point_entry(&self) -> Option<usize> {
        match self.zero_points {
            ZeroPoints::Implied(_) => None,
            ZeroPoints::Plain(entry) | ZeroPoints::Packed(entry, _) => Some(entry),
        }
    }

    /// The entries beside the values.
    pub(crate) fn entries(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        [Some(self.scales), self.factor, self.zero_point_entry()].into_iter().flatten()
    }

    /// Follows the removal of an axis of length 1, if the scheme can do without it.
    pub(super) fn remove_axis(&mut self, removed: usize) -> Option<()> {
        if let Granularity::Axis(axis) | Granularity::Blocks { axis, .. } = &mut self.granularity {
            (*axis != removed).then_some(())?;
            *axis -= usize::from(*axis > removed);
        }
        self.fields.is_none().then_some(())
    }
}
