//! A request or a response as a model. Raw contents are stepped over, so no value in them is read.

use std::ops::Range;

use super::envelope;
use super::schema::{self, infer, tensor::CONTENTS, tensor::DATATYPE};
use super::tensor::{self, Header, RawContents};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::catalog::index::{Checksum, Codec, Listing, Plan, Run, Scope};
use crate::catalog::{Claim, Container, Lister, Probe};
use crate::format::inference::{self, Direction, Envelope};
use crate::io::{Extent, FileId, Source, Window, read_range};
use crate::proto::ranged::{Content, FieldRange, RangedFields};
use crate::proto::{Fields, FileBytes};
use crate::tensor::{ByteOrder, DType, Tensor};

const TYPED: Codec = Codec::of(|coded| {
    let data = tensor::typed(&coded.message, coded.dtype, &coded.shape)?;
    Ok(Tensor::new(coded.dtype, coded.shape.clone(), data, coded.origin, coded.limits))
});

const RAW_STRINGS: Codec = Codec {
    is_framed: true,
    ..Codec::of(|coded| {
        let data = tensor::raw(coded.message.first(), coded.dtype);
        Ok(Tensor::new(coded.dtype, coded.shape.clone(), data, coded.origin, coded.limits))
    })
};

pub(crate) struct Infer(pub Direction);

pub(crate) const REQUEST: Infer = Infer(Direction::Request);
pub(crate) const RESPONSE: Infer = Infer(Direction::Response);

impl Container for Infer {
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let Some(root) = probe.root() else { return Ok(Claim::No) };
        let has_raw_inputs = root.has(infer::RAW_INPUT_CONTENTS);
        if (infer::MODEL_NAME..=infer::TENSORS).any(|number| root.varint(number).is_some())
            || has_raw_inputs && self.0 == Direction::Response
        {
            return Ok(Claim::Mistaken);
        }
        let Some(first) = root.payload(infer::TENSORS) else {
            // A name is text, where the other formats start with a message.
            let is_text = |name| probe.head(name, 4).iter().all(|&byte| byte >= b' ');
            return Ok(Claim::IfTold.when(root.payload(infer::MODEL_NAME).is_some_and(is_text)));
        };
        let Some(datatype) = probe.inner(first, DATATYPE) else { return Ok(Claim::No) };
        // A request with typed contents has its wanted outputs where a response has raw contents.
        let is_typed = probe.inner(first, CONTENTS).is_some_and(|it| !it.is_empty());
        let is_request = has_raw_inputs || is_typed || !root.has(infer::RAW_OUTPUT_CONTENTS);
        let is_known = schema::dtype(&probe.head(&datatype, 8)) != DType::Unknown;
        let is_likely = is_known && is_request == (self.0 == Direction::Request);
        Ok(if is_likely { Claim::Likely } else { Claim::IfTold })
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        self.list_tensors(lister).map_err(|error| error.in_field(schema::message(self.0).0))
    }
}

impl Infer {
    fn list_tensors(&self, lister: &mut Lister<'_>) -> Result<()> {
        let (source, limits, raw_field) = (lister.source, lister.limits, schema::message(self.0).1);
        let (mut messages, mut raws, budget) = (Vec::new(), Vec::new(), &mut lister.index.budget);
        for_each_field(source, limits, |field| match field.payload() {
            Some(range) if field.number == infer::TENSORS => budget.push(&mut messages, range),
            Some(range) if field.number == raw_field => budget.push(&mut raws, range),
            _ => Ok(()),
        })?;
        // Only a message with too few raw contents has to be read twice.
        let mut shared = 0;
        for range in messages.iter().filter(|_| (1..messages.len()).contains(&raws.len())) {
            let is_shared = |it: &Header<'_>, _: FileBytes<'_>| Ok(it.is_in_shared_memory);
            shared += usize::from(with_header(source, range, limits, is_shared)?);
        }
        let mut raws = RawContents::new(raws.into_iter(), messages.len(), shared)?;
        messages.iter().try_for_each(|range| {
            with_header(source, range, limits, |header, message| {
                add(lister, header, message, raws.take(header))
            })
        })
    }

    /// Reads every field but the raw contents.
    pub(crate) fn envelope(&self, source: &dyn Source, limits: &Limits) -> Result<Envelope> {
        let (mut found, mut budget) = (Envelope::default(), inference::budget(limits));
        for_each_field(source, limits, |FieldRange { number, whole, content }| {
            let is_raw = number == schema::message(self.0).1;
            if is_raw
                || number > infer::REQUESTED_OUTPUTS
                || !matches!(content, Content::Bytes { .. })
            {
                return Ok(());
            }
            let bytes = read_range(source, whole.clone())?;
            envelope::add(&mut found, self.0, Fields::new(&bytes, limits), &mut budget)
                .map_err(|error| error.within_from(&bytes, whole.start))
        })
        .map(|()| found)
    }
}

fn for_each_field(
    source: &dyn Source,
    limits: &Limits,
    mut visit: impl FnMut(FieldRange) -> Result<()>,
) -> Result<()> {
    let (mut window, mut root) =
        (Window::new(source, source.size()), RangedFields::new(0..source.size(), limits));
    while let Some(field) = root.next(&mut window)? {
        visit(field)?;
    }
    Ok(())
}

/// Reads and scans the tensor message at `range`.
fn with_header<R>(
    source: &dyn Source,
    range: &Range<u64>,
    limits: &Limits,
    visit: impl FnOnce(&Header<'_>, FileBytes<'_>) -> Result<R>,
) -> Result<R> {
    let bytes = read_range(source, range.clone())?;
    let message = FileBytes::new(&bytes, FileId::ROOT, range.start);
    let header = Fields::new(&[], limits).nested(&bytes).and_then(|it| Header::scan(it, limits));
    visit(&header.map_err(|error| message.locate(error.at(&bytes)))?, message)
}

fn add(
    lister: &mut Lister<'_>,
    header: &Header<'_>,
    message: FileBytes<'_>,
    raw: Option<Range<u64>>,
) -> Result<()> {
    let raw = raw.map(|it| Extent { file: FileId::ROOT, offset: it.start, len: it.end - it.start });
    let (index, dtype) = (&mut lister.index, header.dtype());
    let plan = match (header.check(raw.map(|raw| raw.len)), raw) {
        (Err(error), _) => index.broken(message.locate(error.at(message.bytes)))?,
        (_, None) => index.coded(&TYPED, message.extents_of(&header.contents), Checksum::None)?,
        (_, Some(raw)) if dtype.size().is_none() => {
            index.coded(&RAW_STRINGS, [raw], Checksum::None)?
        }
        (_, Some(raw)) => Plan::Run(Run::elements(raw, ByteOrder::Little)),
    };
    let (name, offset) = ([header.name], message.offset_of(message.bytes));
    index.add(Listing::new(&name, dtype, &header.dims).declared_at(offset, Scope::default()), plan)
}
