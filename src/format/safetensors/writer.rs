//! Writes the header of a safetensors file. The values follow it with no gaps.
//!
//! The `safetensors` crate wants each tensor whole in memory, so it cannot stream.

use std::io::{self, Seek, SeekFrom, Write};

use super::dtype;
use super::header::{LONGEST, START};
use crate::tensor::DType;

/// The one key of the header that is not a tensor.
pub(crate) const RESERVED_NAME: &str = "__metadata__";

/// Whether the dtype came late to the format. A reader that lacks one refuses the whole file.
pub(crate) fn is_rare(dtype: DType) -> bool {
    use DType::{F4E2M1FN, F6E2M3FN, F6E3M2FN, F8E4M3FNUZ, F8E5M2FNUZ, F8E8M0FNU};
    matches!(dtype, F8E4M3FNUZ | F8E5M2FNUZ | F8E8M0FNU | F6E2M3FN | F6E3M2FN | F4E2M1FN)
}

/// Lists each tensor's name, dtype, shape and size in bytes, and pads the header to 64 bytes.
pub(crate) fn write_header<'a>(
    out: &mut (impl Write + Seek),
    tensors: impl Iterator<Item = (&'a str, DType, &'a [u64], u64)>,
) -> io::Result<()> {
    out.write_all(&[0; START as usize])?;
    // Hugging Face's transformers refuses a file that does not name its framework.
    write!(out, r#"{{"{RESERVED_NAME}":{{"format":"pt"}}"#)?;
    let mut end = 0_u64;
    for (name, dtype, shape, bytes) in tensors {
        let (name, shape) = (serde_json::to_string(name)?, serde_json::to_string(shape)?);
        let (dtype, start) = (dtype::name(dtype).ok_or(io::ErrorKind::Unsupported)?, end);
        end = start.saturating_add(bytes);
        write!(out, r#",{name}:{{"dtype":"{dtype}","shape":{shape},"#)?;
        write!(out, r#""data_offsets":[{start},{end}]}}"#)?;
    }
    out.write_all(b"}")?;
    let header_end = out.stream_position()?;
    let data_start = header_end.next_multiple_of(64);
    if data_start - START > LONGEST {
        let reason = "the names need a header of over 100 MB, which safetensors forbids; use .npz";
        return Err(io::Error::other(reason));
    }
    out.write_all(&[b' '; 64][..(data_start - header_end) as usize])?;
    out.rewind()?;
    out.write_all(&(data_start - START).to_le_bytes())?;
    out.seek(SeekFrom::Start(data_start)).map(drop)
}
