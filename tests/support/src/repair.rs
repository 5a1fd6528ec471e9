//! Mends the checksums of a mutated file, so that the mutation reaches the code behind them.
//!
//! A checksum in a V2 entry needs no mending: `Entry::tensor` reads the values regardless.

use std::ops::Range;

use prost::encoding::decode_varint;

use crate::checkpoint::{MAGIC, masked_crc};

/// Mends a checkpoint table or a TFRecord file, as far as its structure can be followed.
pub fn checksums(file: &mut [u8], is_record: bool) {
    if is_record {
        records(file);
    } else if file.ends_with(&MAGIC) {
        table(file);
    }
}

/// Writes the checksum of `range` just after it.
fn seal(file: &mut [u8], range: Range<usize>) -> Option<()> {
    let (end, crc) = (range.end, masked_crc(file.get(range)?));
    file[end..].first_chunk_mut().map(|stored| *stored = crc)
}

fn records(file: &mut [u8]) -> Option<()> {
    let mut at = 0;
    loop {
        seal(file, at..at + 8)?;
        let len = usize::try_from(u64::from_le_bytes(*file[at..].first_chunk()?)).ok()?;
        let data = at + 12..len.checked_add(at + 12)?;
        seal(file, data.clone())?;
        at = data.end + 4;
    }
}

fn number(bytes: &mut &[u8]) -> Option<usize> {
    decode_varint(bytes).ok()?.try_into().ok()
}

/// The range of a block and its compression byte.
fn handle(bytes: &mut &[u8]) -> Option<Range<usize>> {
    let start = number(bytes)?;
    Some(start..start.checked_add(number(bytes)?)?.checked_add(1)?)
}

fn table(file: &mut [u8]) -> Option<()> {
    let mut footer = &file.last_chunk::<48>()?[..];
    let (_metaindex, index) = (handle(&mut footer)?, handle(&mut footer)?);
    seal(file, index.clone())?;
    let (&compression, stored) = file[index].split_last()?;
    let rows = match compression {
        1 if snap::raw::decompress_len(stored).ok()? < 1 << 16 => {
            snap::raw::Decoder::new().decompress_vec(stored).ok()?
        }
        _ => stored.to_vec(),
    };
    let mut rows = &rows[..];
    loop {
        let [_shared, key_len, value_len] = [(); 3].map(|()| number(&mut rows));
        rows.split_off(..key_len?)?;
        // The restart points that follow the rows read as empty ones, which ends this.
        seal(file, handle(&mut rows.split_off(..value_len?)?)?);
    }
}

/// Mends each block that looks like the header of a member of a tar archive.
pub fn tar_headers(file: &mut [u8]) {
    for block in file.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
}
