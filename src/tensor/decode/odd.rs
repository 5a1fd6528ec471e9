//! The first step from a wide number to a 16-bit float.
//!
//! Rounding to nearest twice goes wrong when the first result lands on a tie of the second.
//! Rounding to odd never lands on one, so the second rounding gives what a single one would.

pub(super) trait RoundToOdd {
    /// The value if an `f32` holds it, and otherwise the neighbour whose last bit is set.
    fn round_to_odd(self) -> f32;
}

impl RoundToOdd for f32 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        self
    }
}

impl RoundToOdd for f64 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        let nearest = self as f32;
        let (rounded, exact) = (f64::from(nearest).abs(), self.abs());
        let towards_zero = nearest.to_bits() - u32::from(rounded > exact);
        f32::from_bits(towards_zero | u32::from(rounded != exact))
    }
}

impl RoundToOdd for i32 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        f64::from(self).round_to_odd()
    }
}

impl RoundToOdd for u64 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        let dropped = u64::MAX.unbounded_shr(self.leading_zeros() + f32::MANTISSA_DIGITS);
        let last_bit = if self & dropped == 0 { 0 } else { dropped + 1 };
        (self & !dropped | last_bit) as f32
    }
}

impl RoundToOdd for i64 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        let magnitude = self.unsigned_abs().round_to_odd();
        if self < 0 { -magnitude } else { magnitude }
    }
}
