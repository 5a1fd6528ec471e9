//! The safetensors format: the length of a JSON header, the header, and the data with no gaps.
//!
//! The `safetensors` crate wants each tensor whole in memory, so it cannot stream.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::{Planned, WriteValues};
use crate::DType;
use crate::jobs::output::Failure;
use crate::safetensors::dtype_name;

/// The one key of the header that is not a tensor.
pub const RESERVED_NAME: &str = "__metadata__";
/// Readers refuse a longer header.
const LONGEST_HEADER: u64 = 100_000_000;

/// Whether the dtype came late to the format. A reader that lacks one refuses the whole file.
pub fn is_rare(dtype: DType) -> bool {
    use DType::{F4E2M1FN, F6E2M3FN, F6E3M2FN, F8E4M3FNUZ, F8E5M2FNUZ, F8E8M0FNU};
    matches!(dtype, F8E4M3FNUZ | F8E5M2FNUZ | F8E8M0FNU | F6E2M3FN | F6E3M2FN | F4E2M1FN)
}

pub fn write<T>(
    out: &mut (impl Write + io::Seek),
    plan: &mut [Planned<T>],
    payload: &mut WriteValues<'_, T>,
) -> Result<(), Failure> {
    // Gaps are not allowed, so only putting the widest elements first can align them all.
    plan.sort_by_key(|planned| Reverse(planned.dtype.size()));

    out.write_all(&[0; 8])?;
    // Hugging Face's transformers refuses a file that does not name its framework.
    write!(out, r#"{{"{RESERVED_NAME}":{{"format":"pt"}}"#)?;
    let mut end = 0_u64;
    for planned in &*plan {
        let start = end;
        end = start.saturating_add(planned.bytes);
        out.write_all(b",")?;
        serde_json::to_writer(&mut *out, &planned.name).map_err(io::Error::from)?;
        out.write_all(b":")?;
        let (dtype, shape) = (dtype_name(planned.dtype), &planned.shape);
        let header = Header { dtype, shape, data_offsets: [start, end] };
        serde_json::to_writer(&mut *out, &header).map_err(io::Error::from)?;
    }
    out.write_all(b"}")?;
    let header_end = out.stream_position()?;
    let data_start = header_end.next_multiple_of(64);
    if data_start - 8 > LONGEST_HEADER {
        let reason = "the names need a header of over 100 MB, which safetensors forbids; use .npz";
        return Err(io::Error::other(reason).into());
    }
    out.write_all(&[b' '; 64][..(data_start - header_end) as usize])?;

    plan.iter().try_for_each(|planned| payload(out, planned))?;
    out.rewind()?;
    Ok(out.write_all(&(data_start - 8).to_le_bytes())?)
}

#[derive(serde::Serialize)]
struct Header<'a> {
    dtype: Option<&'static str>,
    shape: &'a [u64],
    data_offsets: [u64; 2],
}
