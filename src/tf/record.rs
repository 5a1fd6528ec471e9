//! TFRecord files of serialized tensors.

use std::io::{Cursor, Write};

use super::crc::Crc;
use super::tensor::Header;
use crate::error::{Result, error};
use crate::index::{Builder, FileId, Form, Listing, Piece};
use crate::wire::{Fields, Value};

/// Whether `bytes` starts with a record's length and the checksum of that length.
pub(crate) fn has_header(mut bytes: &[u8]) -> bool {
    take_length(&mut bytes).is_ok()
}

/// Lists the records of the root file. The checksums of their data are left for reading.
pub(crate) fn records(index: &mut Builder<'_>) -> Result<()> {
    let (root, mut rest, mut number) = (index.root, index.root, 0u64);
    while !rest.is_empty() {
        let mut digits = Cursor::new([0; 20]);
        write!(digits, "{number}").expect("a u64 has at most 20 digits");
        let name = [&digits.get_ref()[..digits.position() as usize]];
        let (data, checksum) = match take_record(&mut rest) {
            Ok(record) => record,
            Err(error) if number == 0 => return Err(error),
            // No later record can be found, but the earlier ones are sound.
            Err(error) => return index.add_broken(Listing::unknown(&name), error.within(root)),
        };
        let (message, mut header) = (Fields::new(data, index.limits), Header::default());
        let scanned = header.scan(&message.into(), index.limits);
        if number == 0 && !(scanned.is_ok() && header.has_dtype()) {
            refuse_other_records(message, checksum)?;
        }
        let listing = Listing::new(&name, header.dtype(), &header.dims);
        match scanned {
            Ok(()) => {
                let piece = Piece { checksum, ..Piece::of(data, root, FileId::ROOT) };
                index.add(listing, Form::TfRecord, [piece])?;
            }
            Err(error) => {
                let cause = check(data, checksum).err().unwrap_or(error);
                index.add_broken(listing, cause.within(root))?;
            }
        }
        number += 1;
    }
    Ok(())
}

/// Checks a record's data.
pub(crate) fn check(data: &[u8], checksum: u32) -> Result<()> {
    Crc::of(data).check(checksum, "the record").map_err(|e| e.at(data))
}

/// An undamaged first record that is no tensor shows that the file holds something else.
fn refuse_other_records(mut record: Fields<'_>, checksum: u32) -> Result<()> {
    if check(record.rest(), checksum).is_err() {
        return Ok(());
    }
    let what = match record.next() {
        Ok(Some((1 | 2, Value::Bytes(_)))) => "tf.train.Example or similar messages",
        Ok(Some((1, Value::Fixed64(_)))) => "TensorBoard events",
        _ => "something else",
    };
    Err(error!(UnknownFormat, "this is a TFRecord file of {what}, not of serialized tensors"))
}

fn take_record<'a>(input: &mut &'a [u8]) -> Result<(&'a [u8], u32)> {
    let start = *input;
    let len = take_length(input)?;
    let left = input.len();
    let data = usize::try_from(len).ok().and_then(|len| input.split_off(..len));
    data.zip(take_array(input).map(u32::from_le_bytes)).ok_or_else(|| {
        error!(Malformed, "truncated: a record needs {len} + 4 bytes, but only {left} are left")
            .at(start)
    })
}

fn take_length(input: &mut &[u8]) -> Result<u64> {
    let start = *input;
    let (Some(len), Some(checksum)) = (take_array(input), take_array(input)) else {
        return Err(
            error!(Malformed, "truncated: the file ends inside a record's header").at(start)
        );
    };
    let checked = Crc::of(&len).check(u32::from_le_bytes(checksum), "a record's length");
    checked.map(|()| u64::from_le_bytes(len)).map_err(|e| e.at(start))
}

fn take_array<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}
