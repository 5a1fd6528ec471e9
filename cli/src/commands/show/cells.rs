//! Writes values as NumPy does: all of one width, and lined up on the decimal point.

use std::fmt::Write;

use tensorwire::DType;
use tensorwire::half::{bf16, f16};
use tensorwire::jobs::values::Value;

use crate::ui::text::Safe;

pub fn cells(values: &[Value<'_>], dtype: DType) -> Vec<String> {
    // One string gets room to be read; among many, each gets room to be recognized.
    let longest = if values.len() == 1 { 1 << 16 } else { 100 };
    let yes = if values.len() == 1 { "True" } else { " True" };
    let (mut texts, mut reals, mut imaginaries) = (Vec::new(), Vec::new(), Vec::new());
    for &value in values {
        match value {
            Value::Integer(0) if dtype == DType::Bool => texts.push("False".into()),
            Value::Integer(_) if dtype == DType::Bool => texts.push(yes.into()),
            Value::Integer(integer) => texts.push(integer.to_string()),
            Value::Bytes(bytes) => texts.push(quoted(bytes, longest)),
            Value::Float(real) => reals.push(real),
            Value::Complex(complex) => {
                reals.push(complex.re);
                imaginaries.push(complex.im);
            }
        }
    }
    match dtype {
        _ if dtype.is_float() => floats(&reals, dtype, false),
        _ if dtype.is_real() => aligned(texts),
        _ if dtype.is_complex() => {
            let parts =
                floats(&reals, dtype, false).into_iter().zip(floats(&imaginaries, dtype, true));
            let join = |(real, imaginary): (String, String)| {
                let digits = imaginary.trim_end();
                format!("{real}{digits}j{}", &imaginary[digits.len()..])
            };
            parts.map(join).collect()
        }
        _ => texts,
    }
}

/// The number with the fewest digits that still reads back as `value` in its dtype.
fn shortest(value: f64, dtype: DType) -> f64 {
    let stored = |number: f64| match dtype {
        DType::F16 => f16::from_f64(number).to_f64(),
        DType::BF16 => bf16::from_f64(number).to_f64(),
        DType::F64 | DType::C128 => number,
        _ => f64::from(number as f32),
    };
    // Whole digits stay as they are: 65504 is not shown as 65500.
    let fewest = if value.abs() < 1e8 { value.abs().log10() as usize } else { 0 };
    let mut candidates = (fewest..9).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    candidates.find(|&candidate| stored(candidate) == value).unwrap_or(value)
}

fn floats(values: &[f64], dtype: DType, with_plus: bool) -> Vec<String> {
    let sizes: Vec<f64> = values.iter().map(|value| shortest(value.abs(), dtype)).collect();
    let regular = sizes.iter().copied().filter(|&size| size.is_finite() && size > 0.0);
    let least = regular.clone().fold(f64::INFINITY, f64::min);
    let most = regular.clone().fold(0.0, f64::max);
    let scientific = most >= 1e8 || least < 1e-4 || most / least > 1e3;

    let places_of = |size: f64| {
        let text = if scientific { format!("{size:e}") } else { size.to_string() };
        text.split(['.', 'e']).nth(1).filter(|_| text.contains('.')).map_or(0, str::len)
    };
    let places = regular.map(places_of).max().unwrap_or(0);
    let signed_exponent = if most >= 1e100 || least < 1e-99 { 4 } else { 3 };

    let cell = |(&value, size): (&f64, f64)| {
        let sign = match value.is_sign_negative() && !value.is_nan() {
            true => "-",
            false if with_plus => "+",
            false => "",
        };
        if !value.is_finite() {
            return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
        }
        // Where all have the same number of digits, the extra ones are the value's own.
        let text = if scientific { format!("{:.places$e}", value.abs()) } else { size.to_string() };
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        match exponent.parse::<i32>() {
            Ok(exponent) => format!("{sign}{whole}.{fraction}e{exponent:+0signed_exponent$}"),
            Err(_) => format!("{sign}{whole}.{fraction:<places$}"),
        }
    };
    aligned(values.iter().zip(sizes).map(cell).collect())
}

fn aligned(cells: Vec<String>) -> Vec<String> {
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.iter().map(|cell| format!("{cell:>width$}")).collect()
}

/// Text as it is, and other bytes in hexadecimal.
fn quoted(bytes: &[u8], longest: usize) -> String {
    let mut out = String::from("'");
    for chunk in bytes[..bytes.len().min(longest)].utf8_chunks() {
        let text = chunk.valid().replace('\\', "\\\\").replace('\'', "\\'");
        let _ = write!(out, "{}{}", Safe(&text), chunk.invalid().escape_ascii());
    }
    out.push('\'');
    if bytes.len() > longest {
        let _ = write!(out, "...({} bytes)", bytes.len());
    }
    out
}

#[cfg(test)]
mod tests {
    use tensorwire::num_complex::Complex64;

    use super::*;

    fn line(values: &[f64], dtype: DType) -> String {
        let values: Vec<_> = values.iter().map(|&value| Value::Float(value)).collect();
        cells(&values, dtype).join(" ")
    }

    /// The expected text is what NumPy prints between its brackets.
    #[test]
    fn numbers_look_like_numpys() {
        assert_eq!(line(&[0.1_f32.into(), -12.0, 2.25], DType::F32), "  0.1  -12.     2.25");
        assert_eq!(line(&[1e-5, 2.5, 0.0], DType::F64), "1.0e-05 2.5e+00 0.0e+00");
        assert_eq!(line(&[1e100, -1.0], DType::F64), " 1.e+100 -1.e+000");
        assert_eq!(line(&[f64::NAN, f64::NEG_INFINITY, -0.0], DType::F32), " nan -inf  -0.");
        assert_eq!(line(&[f16::from_f64(0.1).to_f64()], DType::F16), "0.1");
        let complex =
            [(1.0, -2.5), (0.5, 3.0)].map(|(re, im)| Value::Complex(Complex64::new(re, im)));
        assert_eq!(cells(&complex, DType::C64).join(" "), "1. -2.5j 0.5+3.j ");
    }

    #[test]
    fn strings_are_quoted_escaped_and_cut() {
        assert_eq!(quoted(b"a'\\\n\xff\xc3\xa9", 100), r"'a\'\\\n\xffé'");
        assert_eq!(quoted(b"abcdef", 2), "'ab'...(6 bytes)");
    }
}
