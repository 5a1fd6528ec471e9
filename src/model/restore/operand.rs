//! Reads regions of one of the entries that a weight is made of, in any order.

use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::catalog::index::Plan;
use crate::catalog::{Buffers, Entry, Purpose};
use crate::io::FileId;
use crate::kernel;
use crate::model::Stream;
use crate::tensor::{
    Assembly, ByteOrder, Cursor, Data, Packing, PartReader, Reader, Region, Shape, Tensor,
    element_count,
};
use crate::weights::BitFields;

pub(super) struct Operand<'m> {
    entry: Entry<'m>,
    /// All canonical bytes, if finding a region in the file would mean decoding all before it.
    decoded: Option<Vec<u8>>,
}

impl Entry<'_> {
    /// Whether the place of any element in the file is known without reading those before it.
    pub(in crate::model) fn is_indexable(&self) -> bool {
        let plan = &self.numbered().row.plan;
        matches!(plan, Plan::Run(run) if matches!(run.packing, Packing::Elements(_)))
    }
}

impl<'m> Operand<'m> {
    pub(super) fn new(entry: Entry<'m>) -> Result<Self> {
        let stored = entry.layout()?.stored_bytes();
        if entry.is_indexable() {
            return Ok(Self { entry, decoded: None });
        }
        let len = element_count(entry.shape());
        let len = len.saturating_mul(entry.dtype().size().unwrap_or(0) as u64);
        let limits = entry.catalog.limits();
        let allowed =
            limits.check(Limit::Expansion, len.saturating_sub(stored), "expanding the values");
        let mut decoded =
            allowed.and_then(|()| crate::io::zeroed(len)).map_err(|e| entry.locate(e))?;
        Stream::checking_on_the_way(&entry.into())?.cursor()?.read_bytes(&mut decoded)?;
        Ok(Self { entry, decoded: Some(decoded) })
    }

    /// A cursor over a region, with the entry's elements taken to have the shape `whole`.
    fn cursor(&self, whole: &[u64], region: Region) -> Result<Cursor<'_>> {
        let (entry, dtype) = (self.entry, self.entry.dtype());
        let assembler = entry.assembler(Buffers::NOTHING, Purpose::Copy);
        let origin = assembler.origin(FileId::ROOT);
        let numbers = |region| assembler.numbers(entry.numbered(), region);
        let all = match &self.decoded {
            None if whole == entry.shape() => {
                let reader = numbers(&region).map_err(|e| entry.locate(e))?;
                return Ok(Cursor::of_numbers(reader, origin));
            }
            None => numbers(&Region::whole(entry.shape())),
            Some(bytes) => Shape::new(whole).and_then(|shape| {
                let data = Data::Raw(bytes, ByteOrder::Little);
                Reader::new(&Tensor::new(dtype, shape, data, origin, entry.catalog.limits()))
            }),
        };
        let len = region.len();
        let part = Assembly::narrowed(all.map_err(|e| entry.locate(e))?, whole, region);
        Ok(Cursor::of_numbers(Reader::assembled(part, dtype, len, origin), origin))
    }

    /// Reads a region's canonical bytes into `out`.
    pub(super) fn bytes<'o>(
        &self,
        whole: &[u64],
        region: Region,
        out: &'o mut Vec<u8>,
    ) -> Result<&'o [u8]> {
        out.resize(region.len() as usize * self.entry.dtype().size().unwrap_or(0), 0);
        self.cursor(whole, region)?.read_bytes(out)?;
        Ok(out)
    }

    /// Reads a region as floats. An entry with one element stands for any number of equal ones.
    pub(super) fn floats(&self, whole: &[u64], region: Region, out: &mut Vec<f32>) -> Result<()> {
        out.resize(region.len() as usize, 0.0);
        if element_count(self.entry.shape()) == 1 {
            self.cursor(&[], Region::whole(&[]))?.convert(&mut out[..1])?;
            let only = out[0];
            out.fill(only);
            return Ok(());
        }
        self.cursor(whole, region)?.convert(out).map(drop)
    }

    /// Reads a region of the fields in an entry of bytes as floats. `whole` counts fields.
    pub(super) fn fields(
        &self,
        BitFields { bits, row_bytes }: BitFields,
        whole: &[u64],
        region: &Region,
        bytes: &mut Vec<u8>,
        out: &mut Vec<f32>,
    ) -> Result<()> {
        let (last, per_byte) = (whole.len() - 1, u64::from(8 / bits));
        let packed = region.coarsened(last, per_byte);
        let padded = (packed.shape()[last] * per_byte) as usize;
        let bytes = self.bytes(&[&whole[..last], &[row_bytes]].concat(), packed, bytes)?;
        out.resize(bytes.len() * per_byte as usize, 0.0);
        kernel::unpack_unsigned(bits, bytes, out);

        let (skipped, len) =
            ((region.start()[last] % per_byte) as usize, region.shape()[last] as usize);
        if len < padded {
            for row in 0..out.len() / padded {
                out.copy_within(row * padded + skipped..row * padded + skipped + len, row * len);
            }
            out.truncate(region.len() as usize);
        }
        Ok(())
    }
}
