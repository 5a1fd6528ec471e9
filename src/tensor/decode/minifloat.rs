//! The value of every bit pattern of the floats that fit a byte.

use crate::tensor::DType;

/// Which bit patterns are not numbers.
#[derive(Clone, Copy)]
enum Specials {
    /// None.
    Finite,
    /// As in IEEE 754: the highest exponent holds infinity and NaN.
    Ieee,
    /// The highest magnitude is NaN.
    TopIsNan,
    /// What would be negative zero is NaN.
    NegativeZeroIsNan,
}

/// The `f32` of each bit pattern, if `dtype` is a float of at most 8 bits.
pub(crate) fn table(dtype: DType) -> Option<&'static [f32; 256]> {
    use Specials::*;
    Some(match dtype {
        DType::F4E2M1FN => const { &values(2, 1, 1, Finite) },
        DType::F6E2M3FN => const { &values(2, 3, 1, Finite) },
        DType::F6E3M2FN => const { &values(3, 2, 3, Finite) },
        DType::F8E4M3FN => const { &values(4, 3, 7, TopIsNan) },
        DType::F8E4M3FNUZ => const { &values(4, 3, 8, NegativeZeroIsNan) },
        DType::F8E4M3B11FNUZ => const { &values(4, 3, 11, NegativeZeroIsNan) },
        DType::F8E5M2 => const { &values(5, 2, 15, Ieee) },
        DType::F8E5M2FNUZ => const { &values(5, 2, 16, NegativeZeroIsNan) },
        DType::F8E8M0FNU => const { &powers_of_two() },
        _ => return None,
    })
}

const fn values(
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: u32,
    specials: Specials,
) -> [f32; 256] {
    let sign_bit = 1 << (exponent_bits + mantissa_bits);
    let (top_exponent, implicit_one) = ((1 << exponent_bits) - 1, 1 << mantissa_bits);
    let mut table = [0.0; 256];
    let mut bits = 0;
    while bits < 2 * sign_bit {
        let (exponent, mantissa) = (bits >> mantissa_bits & top_exponent, bits % implicit_one);
        let magnitude = match specials {
            Specials::Ieee if exponent == top_exponent && mantissa == 0 => f32::INFINITY,
            Specials::Ieee if exponent == top_exponent => f32::NAN,
            Specials::TopIsNan if bits % sign_bit == sign_bit - 1 => f32::NAN,
            Specials::NegativeZeroIsNan if bits == sign_bit => f32::NAN,
            _ if exponent == 0 => mantissa as f32 * exp2(1, bias + mantissa_bits),
            _ => (implicit_one + mantissa) as f32 * exp2(exponent, bias + mantissa_bits),
        };
        table[bits as usize] = if bits < sign_bit { magnitude } else { -magnitude };
        bits += 1;
    }
    table
}

/// `float8_e8m0fnu` has no sign, no mantissa and no zero.
const fn powers_of_two() -> [f32; 256] {
    let mut table = [f32::NAN; 256];
    table[0] = f32::MIN_POSITIVE / 2.0;
    let mut exponent = 1;
    while exponent < 255 {
        table[exponent as usize] = exp2(exponent, 127);
        exponent += 1;
    }
    table
}

/// Two to the power of `exponent - bias`.
const fn exp2(exponent: u32, bias: u32) -> f32 {
    f32::from_bits((127 + exponent - bias) << 23)
}
