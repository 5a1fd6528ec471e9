//! Lists the tensors of a TFRecord file.

use std::ops::Range;

use super::kind::RecordTensor;
use super::{
    CHECKSUM_LEN, HEADER_LEN, Record, RecordKind, check_room, check_sum, length, stored_sum,
};
use crate::base::error::{Error, ErrorKind, Result, error};
use crate::base::limits::{Limit, Limits};
use crate::catalog::index::{Builder, Checksum, Codec, Listing, Plan, Run, Scope};
use crate::catalog::{Found, Lister};
use crate::format::tf::example::walk::LIST;
use crate::format::tf::list::{self, TENSOR_PROTO};
use crate::format::tf::schema;
use crate::format::tf::tensor::Header;
use crate::io::{Crc, Extent, FileId, Source, StoredSum, Window, read_range};
use crate::proto::outline::LARGE;
use crate::proto::{Fields, FileBytes, Outline};
use crate::tensor::{ByteOrder, DType, Dims, Origin, Packing};

const RECORD: Codec =
    Codec { check_sum: Some(|coded, sum| check(coded.message.first(), sum)), ..TENSOR_PROTO };

pub(crate) fn records(lister: &mut Lister<'_>) -> Result<()> {
    let size = lister.source.size();
    let mut window = Window::new(lister.source, size);
    let kind = file_kind(lister.source, &mut window, lister.limits)?;
    if kind == RecordKind::Other {
        return Err(error!(
            UnknownFormat,
            "this is a TFRecord file, but not of tensors, tf.train.Example, events or serving logs"
        ));
    }
    let (mut at, mut number) = (0, 0u64);
    while at < size {
        let data = match data_range(&mut window, at, size) {
            Ok(data) => data,
            Err(error) if number == 0 || error.kind() == ErrorKind::Io => return Err(error),
            // No later record can be found, but the earlier ones are sound.
            Err(error) => return add_broken(&mut lister.index, number, error),
        };
        at = data.end + CHECKSUM_LEN as u64;
        match kind {
            RecordKind::Tensor => add_tensor(lister, &mut window, number, data)?,
            _ => add_message(lister, &mut window, kind, number, data)?,
        }
        number += 1;
    }
    Ok(())
}

/// The kind of the first sound record that is not empty.
fn file_kind(source: &dyn Source, window: &mut Window<'_>, limits: &Limits) -> Result<RecordKind> {
    let (size, mut at, mut is_damaged) = (source.size(), 0, false);
    while at < size {
        let data = match data_range(window, at, size) {
            Err(error) if error.kind() != ErrorKind::Io => return Ok(RecordKind::Tensor),
            data => data?,
        };
        at = data.end + CHECKSUM_LEN as u64;
        // A tensor may be huge, and opening reads no values.
        let mut is_tensor = false;
        scan_tensor(source, window, data.clone(), limits, |header, found, _| {
            is_tensor = header.has_dtype() && !matches!(found, Found::Broken(_));
            Ok(())
        })?;
        if is_tensor {
            return Ok(RecordKind::Tensor);
        }
        match read(window, data, limits) {
            Ok([]) => {}
            Ok(bytes) => return Ok(RecordKind::of(bytes, limits)),
            Err(error) if error.kind() == ErrorKind::Checksum => is_damaged = true,
            Err(error) => return Err(error),
        }
    }
    Ok(if is_damaged { RecordKind::Tensor } else { RecordKind::Example })
}

/// Adds a record that is one tensor. Its checksum is left for reading.
fn add_tensor(
    lister: &mut Lister<'_>,
    window: &mut Window<'_>,
    number: u64,
    data: Range<u64>,
) -> Result<()> {
    let (source, limits, name) = (lister.source, lister.limits, number.to_string());
    let name = [name.as_bytes()];
    let len = data.end - data.start;
    let record = Extent { file: FileId::ROOT, offset: data.start, len };
    scan_tensor(source, window, data.clone(), limits, |header, found, sum| {
        let index = &mut lister.index;
        let plan = match found {
            Found::Run(values, packing) => {
                let checksum = index.enclosing(record, StoredSum::Masked(sum))?;
                Plan::Run(Run::new(values, packing, checksum))
            }
            Found::Message => index.coded(&RECORD, [record], Checksum::Own(sum))?,
            Found::Broken(error) => {
                let checked = check(&read_range(source, data.clone())?, sum);
                index.broken(checked.map_err(|e| e.at_offset(data.start)).err().unwrap_or(error))?
            }
        };
        let listing = Listing::new(&name, header.dtype(), &header.dims);
        index.add(listing.declared_at(data.start, Scope::default()), plan)
    })
}

/// Scans a record as a tensor, without its values if it is large. `add` gets its checksum too.
fn scan_tensor(
    source: &dyn Source,
    window: &mut Window<'_>,
    data: Range<u64>,
    limits: &Limits,
    add: impl FnOnce(&Header<'_>, Found, u32) -> Result<()>,
) -> Result<()> {
    let len = data.end - data.start;
    let is_at_hand = len < LARGE || window.memory().is_some();
    let outline =
        (!is_at_hand).then(|| Outline::read(window, data.clone(), &schema::TENSOR, limits));
    let outline = outline.transpose()?;

    let start = if is_at_hand { data.start } else { data.end };
    let before_sum = (data.end - start) as usize;
    let (bytes, sum) = window.at(start, before_sum + CHECKSUM_LEN)?.split_at(before_sum);
    let sum = stored_sum(sum);
    let file = match &outline {
        Some(outline) => FileBytes::outline(outline, data.start, source),
        None => FileBytes::new(bytes, FileId::ROOT, data.start),
    };
    list::scan(&file, &Fields::new(file.bytes, limits).into(), limits, |header, found| {
        add(header, found, sum)
    })
}

/// Adds the tensors inside a record. Their lengths are not stated, so all of it is read and checked.
fn add_message(
    lister: &mut Lister<'_>,
    window: &mut Window<'_>,
    kind: RecordKind,
    number: u64,
    data: Range<u64>,
) -> Result<()> {
    let (index, limits, offset) = (&mut lister.index, lister.limits, data.start);
    let added = read(window, data, limits).and_then(|bytes| {
        let file = FileBytes::new(bytes, FileId::ROOT, offset);
        let mut add = |name: &[&[u8]], tensor| add_inner(index, &file, name, tensor, limits);
        kind.walk(&Record { bytes, number, offset }, limits, &mut add).map_err(|e| file.locate(e))
    });
    added.or_else(|error| match error.kind() {
        ErrorKind::Io | ErrorKind::OutOfMemory | ErrorKind::Limit(Limit::Memory) => Err(error),
        _ => add_broken(index, number, error.at_offset(offset)),
    })
}

/// Adds a tensor that lies inside a record, whose checksum has passed.
fn add_inner(
    index: &mut Builder,
    file: &FileBytes<'_>,
    name: &[&[u8]],
    tensor: RecordTensor<'_>,
    limits: &Limits,
) -> Result<()> {
    let add = |index: &mut Builder, dtype, dims: &Dims, start: &[u8], plan| {
        let listing = Listing::new(name, dtype, dims);
        index.add(listing.declared_at(file.offset_of(start), Scope::default()), plan)
    };
    let coded = |index: &mut Builder, codec, message| {
        index.coded(codec, file.extents_of(message), Checksum::AtOpen)
    };
    match &tensor {
        RecordTensor::Message(message) => list::scan(file, message, limits, |header, found| {
            let plan = match found {
                Found::Broken(error) => index.broken(error)?,
                Found::Run(..) | Found::Message => coded(index, &TENSOR_PROTO, message)?,
            };
            add(index, header.dtype(), &header.dims, message.first(), plan)
        }),
        RecordTensor::List(list) => {
            let (dims, plan) = match list.tensor(None, Origin::default(), limits) {
                Ok(tensor) => (tensor.shape().into(), coded(index, &LIST, &list.message)?),
                Err(error) => (Dims::default(), index.broken(file.locate(error))?),
            };
            add(index, list.dtype, &dims, list.message.first(), plan)
        }
        &RecordTensor::Float(bytes) => {
            let packing = Packing::Elements(ByteOrder::Little);
            let run = Run::new(file.extent_of(bytes), packing, Checksum::AtOpen);
            add(index, DType::F32, &Dims::default(), bytes, Plan::Run(run))
        }
    }
}

fn add_broken(index: &mut Builder, number: u64, error: Error) -> Result<()> {
    index.add_broken(Listing::unknown(&[number.to_string().as_bytes()]), error)
}

/// The bytes of a record, if its checksum is right.
fn read<'w>(window: &'w mut Window<'_>, data: Range<u64>, limits: &Limits) -> Result<&'w [u8]> {
    let len = data.end - data.start;
    limits.check(Limit::Memory, len, "the record").map_err(|error| error.at_offset(data.start))?;
    let len = usize::try_from(len).map_err(|_| crate::io::no_memory(len))?;
    let (bytes, after) = window.at(data.start, len + CHECKSUM_LEN)?.split_at(len);
    check_sum(Crc::of(bytes), after).map(|()| bytes).map_err(|error| error.at_offset(data.start))
}

fn check(data: &[u8], sum: u32) -> Result<()> {
    Crc::of(data).check(sum, "the record").map_err(|e| e.at(data))
}

/// Takes a record of any size off the front of `rest`, checks it, and tells where its data is.
#[cfg(feature = "jobs")]
pub(crate) fn take_checked(window: &mut Window<'_>, rest: &mut Range<u64>) -> Result<Range<u64>> {
    let (data, mut crc) = (data_range(window, rest.start, rest.end)?, Crc::default());
    window.for_each_chunk(data.start, data.end, |bytes| crc.update(bytes))?;
    check_sum(crc, window.at(data.end, CHECKSUM_LEN)?).map_err(|e| e.at_offset(data.start))?;
    rest.start = data.end + CHECKSUM_LEN as u64;
    Ok(data)
}

/// Where the data of the record at `at` is. Its checksum follows, inside the file.
fn data_range(window: &mut Window<'_>, at: u64, size: u64) -> Result<Range<u64>> {
    let (len, start) = (length(window.at(at, HEADER_LEN)?), at + HEADER_LEN as u64);
    let len = len.and_then(|len| check_room(len, size - start).map(|()| len));
    len.map(|len| start..start + len).map_err(|error| error.at_offset(at))
}
