//! Lists the tensors of a TFRecord file.

use std::ops::Range;

use super::framing::{self, CHECKSUM_LEN, stored_sum};
use super::kind::{RecordTensor, Walk};
use super::{RecordKind, event};
use crate::base::error::{Error, ErrorKind, Result, error};
use crate::base::limits::{Limit, Limits};
use crate::catalog::index::{Builder, Checksum, Codec, Listing, Plan, Run, Scope};
use crate::catalog::{Catalog, Found, Lister};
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
    let (source, limits, index) = (lister.source, lister.limits, &mut lister.index);
    let mut file = RecordFile { source, limits, window: Window::new(source, source.size()) };
    let kind = file.kind()?;
    if kind == RecordKind::Other {
        return Err(error!(
            UnknownFormat,
            "this is a TFRecord file, but not of tensors, tf.train.Example, events or serving logs"
        ));
    }
    let (mut rest, mut number) = (0..source.size(), 0);
    while !rest.is_empty() {
        match framing::take(&mut file.window, &mut rest) {
            Ok(data) if kind == RecordKind::Tensor => file.add_tensor(index, number, data)?,
            Ok(data) => file.add_message(index, kind, number, data)?,
            Err(error) if number == 0 || error.kind() == ErrorKind::Io => return Err(error),
            // No later record can be found, but the earlier ones are sound.
            Err(error) => return add_broken(index, number, error),
        }
        number += 1;
    }
    Ok(())
}

/// Hands `add` what no entry shows: a byte for each record, and each summary that is no tensor.
pub(crate) fn for_each_unlisted(catalog: &Catalog, add: &mut dyn FnMut(&[u8])) -> Result<()> {
    let (source, limits) = (catalog.root(), catalog.limits());
    let mut file = RecordFile { source, limits, window: Window::new(source, source.size()) };
    let (kind, mut rest) = (file.kind()?, 0..source.size());
    while !rest.is_empty() {
        let data = framing::take(&mut file.window, &mut rest)?;
        add(&[0]);
        if kind == RecordKind::Event {
            event::for_each_other(Fields::new(file.read(data)?, limits), limits, add)?;
        }
    }
    Ok(())
}

struct RecordFile<'a> {
    source: &'a dyn Source,
    limits: &'a Limits,
    window: Window<'a>,
}

impl RecordFile<'_> {
    /// The kind of the first sound record that is not empty.
    fn kind(&mut self) -> Result<RecordKind> {
        let (mut rest, mut is_damaged, limits) = (0..self.source.size(), false, self.limits);
        while !rest.is_empty() {
            let data = match framing::take(&mut self.window, &mut rest) {
                Err(error) if error.kind() != ErrorKind::Io => return Ok(RecordKind::Tensor),
                data => data?,
            };
            // A tensor may be huge, and opening reads no values.
            let mut is_tensor = false;
            self.scan_tensor(data.clone(), |header, found, _| {
                is_tensor = header.has_dtype() && !matches!(found, Found::Broken(_));
                Ok(())
            })?;
            if is_tensor {
                return Ok(RecordKind::Tensor);
            }
            match self.read(data) {
                Ok([]) => {}
                Ok(bytes) => return Ok(RecordKind::of(bytes, limits)),
                Err(error) if error.kind() == ErrorKind::Checksum => is_damaged = true,
                Err(error) => return Err(error),
            }
        }
        Ok(if is_damaged { RecordKind::Tensor } else { RecordKind::Example })
    }

    /// Adds a record that is one tensor. Its checksum is left for reading.
    fn add_tensor(&mut self, index: &mut Builder, number: u64, data: Range<u64>) -> Result<()> {
        let (source, name) = (self.source, number.to_string());
        let name = [name.as_bytes()];
        let record = Extent { file: FileId::ROOT, offset: data.start, len: data.end - data.start };
        self.scan_tensor(data.clone(), |header, found, sum| {
            let plan = match found {
                Found::Run(values, packing) => {
                    let checksum = index.enclosing(record, StoredSum::Masked(sum))?;
                    Plan::Run(Run::new(values, packing, checksum))
                }
                Found::Message => index.coded(&RECORD, [record], Checksum::Own(sum))?,
                // A wrong checksum explains the fault.
                Found::Broken(error) => {
                    let wrong_sum = check(&read_range(source, data.clone())?, sum).err();
                    index.broken(wrong_sum.map_or(error, |it| it.at_offset(data.start)))?
                }
            };
            let listing = Listing::new(&name, header.dtype(), &header.dims);
            index.add(listing.declared_at(data.start, Scope::default()), plan)
        })
    }

    /// Scans a record as a tensor, without its values if it is large. `add` gets its checksum too.
    fn scan_tensor(
        &mut self,
        data: Range<u64>,
        add: impl FnOnce(&Header<'_>, Found, u32) -> Result<()>,
    ) -> Result<()> {
        let &mut Self { source, limits, ref mut window } = self;
        let is_at_hand = data.end - data.start < LARGE || window.memory.is_some();
        let outline =
            (!is_at_hand).then(|| Outline::read(window, data.clone(), &schema::TENSOR, limits));
        let outline = outline.transpose()?;

        let start = if is_at_hand { data.start } else { data.end };
        let before_sum = (data.end - start) as usize;
        let (bytes, sum) = window.at(start, before_sum + CHECKSUM_LEN)?.split_at(before_sum);
        let file = match &outline {
            Some(outline) => FileBytes::outline(outline, data.start, source),
            None => FileBytes::new(bytes, FileId::ROOT, data.start),
        };
        list::scan(&file, &Fields::new(file.bytes, limits).into(), limits, |header, found| {
            add(header, found, stored_sum(sum))
        })
    }

    /// Adds the tensors inside a record. Their lengths are not stated, so all of it is read.
    fn add_message(
        &mut self,
        index: &mut Builder,
        kind: RecordKind,
        number: u64,
        data: Range<u64>,
    ) -> Result<()> {
        let (limits, offset) = (self.limits, data.start);
        let added = self.read(data).and_then(|bytes| {
            let file = FileBytes::new(bytes, FileId::ROOT, offset);
            let visit = &mut |name: &[&[u8]], tensor| add_inner(index, &file, name, tensor, limits);
            Walk { limits, visit }.run(kind, number, bytes).map_err(|e| file.locate(e))
        });
        added.or_else(|error| match error.kind() {
            ErrorKind::Io | ErrorKind::OutOfMemory | ErrorKind::Limit(Limit::Memory) => Err(error),
            _ => add_broken(index, number, error.at_offset(offset)),
        })
    }

    /// The bytes of a record, if its checksum is right.
    fn read(&mut self, data: Range<u64>) -> Result<&[u8]> {
        let (len, place) = (data.end - data.start, |error: Error| error.at_offset(data.start));
        self.limits.check(Limit::Memory, len, "the record").map_err(place)?;
        let len = usize::try_from(len).map_err(|_| crate::io::no_memory(len))?;
        let (bytes, after) = self.window.at(data.start, len + CHECKSUM_LEN)?.split_at(len);
        check(bytes, stored_sum(after)).map(|()| bytes).map_err(place)
    }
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

fn check(data: &[u8], sum: u32) -> Result<()> {
    Crc::of(data).check(sum, "the record").map_err(|e| e.at(data))
}
