//! TFRecord files of serialized tensors.

use core::ops::Range;
use std::io::{Cursor, Write};

use super::list::{self, TENSOR_PROTO};
use super::schema;
use crate::container::{Found, Lister};
use crate::error::{ErrorKind, Result, error};
use crate::index::{Checksum, Codec, Listing, Plan, Run, Scope};
use crate::source::{Crc, Extent, FileId, Source, Window, read_range};
use crate::wire::outline::LARGE;
use crate::wire::{Fields, Outline, Placed, Value};

/// A record's length, and the checksum of that length.
pub(super) const HEADER_LEN: usize = 12;
const CHECKSUM_LEN: usize = 4;

const RECORD: Codec =
    Codec { check_sum: Some(|coded, sum| check(coded.message.first(), sum)), ..TENSOR_PROTO };

/// Whether `bytes` starts with a record's header.
pub(crate) fn has_header(bytes: &[u8]) -> bool {
    length(bytes).is_ok()
}

/// Lists the records of the root file. The checksums of their data are left for reading.
pub(super) fn records(lister: &mut Lister<'_>) -> Result<()> {
    let (source, limits, size) = (lister.source, lister.limits, lister.source.size());
    let (mut window, mut at, mut number) = (Window::new(source, size), 0, 0u64);
    while at < size {
        let mut digits = Cursor::new([0; 20]);
        write!(digits, "{number}").expect("a u64 has at most 20 digits");
        let name = [&digits.get_ref()[..digits.position() as usize]];
        let data = match data_range(&mut window, at, size) {
            Ok(data) => data,
            Err(error) if number == 0 || error.kind() == ErrorKind::Io => return Err(error),
            // No later record can be found, but the earlier ones are sound.
            Err(error) => return lister.index.add_broken(Listing::unknown(&name), error),
        };
        let len = data.end - data.start;
        let record = Extent { file: FileId::ROOT, offset: data.start, len };
        let is_at_hand = len < LARGE || window.memory().is_some();
        let outline = (!is_at_hand)
            .then(|| Outline::read(&mut window, data.clone(), &schema::TENSOR, limits));
        let outline = outline.transpose()?;

        let start = if is_at_hand { data.start } else { data.end };
        let before_sum = (data.end - start) as usize;
        let (bytes, sum) = window.at(start, before_sum + CHECKSUM_LEN)?.split_at(before_sum);
        let sum = u32::from_le_bytes(*sum.first_chunk().expect("the file has a checksum here"));
        let placed = match &outline {
            Some(outline) => Placed::outline(outline, data.start, source),
            None => Placed::new(bytes, FileId::ROOT, data.start),
        };
        list::scan(&placed, &Fields::new(placed.bytes, limits).into(), limits, |header, found| {
            if number == 0 && (matches!(found, Found::Broken(_)) || !header.has_dtype()) {
                refuse_other_records(source, data.clone(), sum)?;
            }
            let index = &mut lister.index;
            let plan = match found {
                Found::Run(values, packing) => {
                    Plan::Run(Run::new(values, packing, index.enclosing(record, sum)?))
                }
                Found::Message => index.coded(&RECORD, [record], Checksum::Own(sum))?,
                Found::Broken(error) => {
                    let checked = check(&read_range(source, data.clone())?, sum);
                    index.broken(
                        checked.map_err(|e| e.at_offset(data.start)).err().unwrap_or(error),
                    )?
                }
            };
            index.add(
                Listing::new(&name, header.dtype(), &header.dims)
                    .declared_at(data.start, Scope::default()),
                plan,
            )
        })?;
        (at, number) = (data.end + CHECKSUM_LEN as u64, number + 1);
    }
    Ok(())
}

fn check(data: &[u8], sum: u32) -> Result<()> {
    Crc::of(data).check(sum, "the record").map_err(|e| e.at(data))
}

/// An undamaged first record that is no tensor shows that the file holds something else.
fn refuse_other_records(source: &dyn Source, data: Range<u64>, sum: u32) -> Result<()> {
    let record = read_range(source, data)?;
    if check(&record, sum).is_err() {
        return Ok(());
    }
    let what = match Fields::checked(&record).next() {
        Ok(Some((1 | 2, Value::Bytes(_)))) => "tf.train.Example or similar messages",
        Ok(Some((1, Value::Fixed64(_)))) => "TensorBoard events",
        _ => "something else",
    };
    Err(error!(UnknownFormat, "this is a TFRecord file of {what}, not of serialized tensors"))
}

/// Where the data of the record at `at` is. Its checksum follows, inside the file.
fn data_range(window: &mut Window<'_>, at: u64, size: u64) -> Result<Range<u64>> {
    let len = length(window.at(at, HEADER_LEN)?).map_err(|e| e.at_offset(at))?;
    let start = at + HEADER_LEN as u64;
    match size - start {
        left if len.saturating_add(CHECKSUM_LEN as u64) > left => Err(error!(
            Malformed,
            "truncated: a record needs {len} + 4 bytes, but only {left} are left"
        )
        .at_offset(at)),
        _ => Ok(start..start + len),
    }
}

fn length(header: &[u8]) -> Result<u64> {
    let fields =
        header.split_first_chunk().and_then(|(len, rest)| Some((len, rest.first_chunk()?)));
    let Some((len, sum)) = fields else {
        return Err(error!(Malformed, "truncated: the file ends inside a record's header"));
    };
    Crc::of(len).check(u32::from_le_bytes(*sum), "a record's length")?;
    Ok(u64::from_le_bytes(*len))
}
