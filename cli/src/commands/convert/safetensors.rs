//! The safetensors format: the length of a JSON header, the header, and the data with no gaps.
//!
//! The `safetensors` crate wants each tensor whole in memory, so it cannot stream.

use std::cmp::Reverse;
use std::io::{self, Write};

use tensorwire::DType;

use super::{Payload, Planned};
use crate::error::{Result, bail};
use crate::ui::json;

/// The one key of the header that is not a tensor.
pub const RESERVED_NAME: &str = "__metadata__";
/// Readers refuse a longer header.
const LONGEST_HEADER: u64 = 100_000_000;

pub fn code(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::Bool => "BOOL",
        DType::I8 => "I8",
        DType::I16 => "I16",
        DType::I32 => "I32",
        DType::I64 => "I64",
        DType::U8 => "U8",
        DType::U16 => "U16",
        DType::U32 => "U32",
        DType::U64 => "U64",
        DType::F8E4M3FN => "F8_E4M3",
        DType::F8E5M2 => "F8_E5M2",
        DType::F16 => "F16",
        DType::BF16 => "BF16",
        DType::F32 => "F32",
        DType::F64 => "F64",
        DType::C64 => "C64",
        _ => return None,
    })
}

pub fn write(
    out: &mut (impl Write + io::Seek),
    items: &mut [Planned<'_>],
    payload: &mut Payload<'_>,
) -> Result<()> {
    // Gaps are not allowed, so only putting the widest elements first can align them all.
    items.sort_by_key(|item| Reverse(item.dtype.size()));

    out.write_all(b"\0\0\0\0\0\0\0\0{")?;
    let mut end = 0_u64;
    for (number, item) in items.iter().enumerate() {
        let start = end;
        end = start.saturating_add(item.bytes());
        out.write_all(if number == 0 { b"" } else { b"," })?;
        json::write(out, &item.name)?;
        out.write_all(b":")?;
        let (dtype, shape) = (code(item.dtype), item.entry.shape());
        json::write(out, Header { dtype, shape, data_offsets: [start, end] })?;
    }
    out.write_all(b"}")?;
    let header_end = out.stream_position()?;
    let data_start = header_end.next_multiple_of(64);
    if data_start - 8 > LONGEST_HEADER {
        bail!("the names need a header of over 100 MB, which safetensors forbids; use .npz");
    }
    out.write_all(&[b' '; 64][..(data_start - header_end) as usize])?;

    items.iter().try_for_each(|item| payload(out, item))?;
    out.rewind()?;
    Ok(out.write_all(&(data_start - 8).to_le_bytes())?)
}

#[derive(serde::Serialize)]
struct Header<'a> {
    dtype: Option<&'static str>,
    shape: &'a [u64],
    data_offsets: [u64; 2],
}
