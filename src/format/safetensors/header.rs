//! One file: the length of a JSON header, the header, and the tensors' bytes with no gaps.
//!
//! The `safetensors` crate needs the whole file in memory, and puts no bound on what a header costs.

use serde_json::value::RawValue;

use super::{dtype, json};
use crate::base::error::{Error, Excerpt, Result, error};
use crate::base::limits::{Limit, Limits};
use crate::catalog::Lister;
use crate::catalog::index::{Builder, Listing, Plan, Run};
use crate::io::{Extent, FileId, Source, head, read_range};
use crate::tensor::{ByteOrder, DType, Dims};

/// Where the header starts.
pub(super) const START: u64 = 8;
/// The format's own bound on a header.
pub(super) const LONGEST: u64 = 100_000_000;

/// A tensor, as the header declares it.
pub(super) struct HeaderEntry {
    pub name: String,
    dtype: DType,
    dims: Dims,
    extent: Extent,
    /// The order of its bytes, or why it cannot be read.
    pub order: Result<ByteOrder>,
}

#[derive(serde::Deserialize)]
struct TensorJson<'a> {
    dtype: String,
    #[serde(borrow)]
    shape: &'a RawValue,
    data_offsets: [u64; 2],
}

/// Where the header ends, and the values start.
pub(super) fn end(file: &dyn Source) -> Result<u64> {
    let head = head(file, START)?;
    let left = file.size() - head.len() as u64;
    match head.first_chunk().copied().map(u64::from_le_bytes) {
        None => Err(error!(Malformed, "truncated: the file ends inside the header's length")),
        Some(len) if len > LONGEST => Err(error!(
            Malformed,
            "a header of {len} bytes is past the {LONGEST} that safetensors allows"
        )),
        Some(len) if len > left => Err(error!(
            Malformed,
            "truncated: the header needs {len} bytes, but only {left} are left"
        )),
        Some(len) => Ok(START + len),
    }
    .map_err(|error| error.at_offset(0))
}

/// The tensors of `file`, in the order of their bytes.
pub(super) fn read(lister: &mut Lister<'_>, file: FileId) -> Result<Vec<HeaderEntry>> {
    let (source, limits) = (lister.files.source(file)?, lister.limits);
    let budget = &mut lister.index.budget;
    let end = end(source)?;
    budget.spend((end - START) as usize)?;
    let (text, mut tensors) = (read_range(source, START..end)?, Vec::new());
    let place = |error: Error| error.within_from(&text, START);
    json::for_each_member(&text, "the header", |name, description| {
        if name == "__metadata__" {
            return Ok(());
        }
        let (dtype, dims, [start, stop]) =
            describe(description, limits).map_err(|e| e.at(description).in_tensor(&name))?;
        let extent = Extent { file, offset: start.saturating_add(end), len: stop - start };
        let order = dtype.clone().and_then(|dtype| checked_order(dtype, &dims, extent.len));
        let order = order.map_err(|error| place(error.at(description)));
        budget.spend(size_of_val(dims.as_slice()) + order.as_ref().map_or(Error::SIZE, |_| 0))?;
        let dtype = dtype.unwrap_or(DType::Unknown);
        budget.push(&mut tensors, HeaderEntry { name, dtype, dims, extent, order })
    })
    .map_err(place)?;
    check_names(&mut tensors)?;
    tensors.sort_by_key(|tensor| tensor.extent);
    check_ranges(&tensors, end, source.size()).map(|()| tensors)
}

/// A dtype that is not known spoils only its tensor.
fn describe(text: &[u8], limits: &Limits) -> Result<(Result<DType>, Dims, [u64; 2])> {
    let TensorJson { dtype, shape, data_offsets: [start, stop] } =
        json::parse(text, "the tensor's description")?;
    let shape = shape.get().as_bytes();
    limits.check(Limit::Rank, memchr::memchr_iter(b',', shape).count() as u64, "the shape")?;
    let mut dims = Dims::default();
    json::parse::<Vec<u64>>(shape, "the shape")?
        .into_iter()
        .try_for_each(|size| dims.push(size, limits))?;
    if stop < start {
        return Err(error!(Malformed, "the values end at {stop}, before they start at {start}"));
    }
    let unknown = || error!(Unsupported, "the dtype \"{}\" is not known", Excerpt(&dtype));
    Ok((dtype::named(&dtype).ok_or_else(unknown), dims, [start, stop]))
}

/// The order of the bytes, if just `stored` of them hold the shape.
fn checked_order(dtype: DType, dims: &Dims, stored: u64) -> Result<ByteOrder> {
    let (shape, bits) = (dims.clone().into_shape()?, dtype.bits().unwrap_or(8));
    shape.check_size(dtype, bits, stored)?;
    if !(shape.len() % 8 * u64::from(bits)).is_multiple_of(8) {
        return Err(error!(
            Malformed,
            "{} elements of {dtype} do not fill whole bytes",
            shape.len()
        ));
    }
    Ok(if bits < 8 { ByteOrder::Bits } else { ByteOrder::Little })
}

/// Readers of JSON disagree on which of two equal keys counts.
fn check_names(tensors: &mut [HeaderEntry]) -> Result<()> {
    tensors.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    match tensors.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => {
            Err(error!(Malformed, "the header has this name twice").in_tensor(&pair[0].name))
        }
        None => Ok(()),
    }
}

/// The format allows no byte that two tensors share, or that none has. A file that was cut short
/// still opens, and the tensors that it has lost say so.
fn check_ranges(tensors: &[HeaderEntry], mut reached: u64, size: u64) -> Result<()> {
    for HeaderEntry { name, extent, .. } in tensors {
        if extent.offset != reached {
            let fault = if extent.offset < reached { "overlap" } else { "leave a gap after" };
            let error = error!(Malformed, "the values {fault} what comes before them");
            return Err(error.at_offset(extent.offset.min(reached)).in_tensor(name));
        }
        reached = extent.end();
    }
    match size.saturating_sub(reached) {
        0 => Ok(()),
        more => Err(error!(Malformed, "{more} bytes follow the last tensor").at_offset(reached)),
    }
}

impl HeaderEntry {
    pub(super) fn add_to(self, index: &mut Builder) -> Result<()> {
        let plan = match self.order {
            Ok(order) => Plan::Run(Run::elements(self.extent, order)),
            Err(error) => index.broken(error)?,
        };
        let name = [self.name.as_bytes()];
        index.add(Listing::new(&name, self.dtype, &self.dims).outside_checkpoint(), plan)
    }
}
