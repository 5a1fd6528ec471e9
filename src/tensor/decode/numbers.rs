//! Decodes the numbers in a repeated field.

use core::mem::MaybeUninit;

use crate::base::error::{Error, Result};
use crate::kernel;
use crate::kernel::Lane;
use crate::proto::varint;
use crate::tensor::storage::repeated::Occurrences;
use crate::tensor::storage::value_field::miscount;
use crate::tensor::{Count, DType, Encoding, Repeated, Sink};

/// Reads the numbers of a repeated field as elements of `size` bytes.
pub(crate) struct Numbers<'a> {
    /// What is left of the current run.
    run: &'a [u8],
    occurrences: Occurrences<'a>,
    /// The start of the field, for errors.
    start: &'a [u8],
    count: Count,
    lane: Lane,
    size: usize,
    /// How many more elements can be stored, which leaves out half a complex number.
    available: u64,
    last: [u8; 16],
}

impl<'a> Numbers<'a> {
    pub(crate) fn new(field: &Repeated<'a>, dtype: DType, size: usize) -> Self {
        let smallest = if field.encoding == Encoding::Varint { 1 } else { size as u64 };
        Self {
            run: if field.number == 0 { field.bytes } else { &[] },
            occurrences: field.occurrences(),
            start: field.bytes,
            count: field.count,
            lane: lane_of(dtype),
            size,
            available: field.stored / smallest,
            last: [0; 16],
        }
    }

    /// Whether the stored values are used up, so that all further elements are the same.
    pub(crate) fn is_filling(&self) -> bool {
        self.available == 0 && self.count == Count::Fill
    }

    pub(crate) fn read(&mut self, sink: &mut Sink<'_>, count: usize) -> Result<()> {
        let wanted = self.available.min(count as u64) as usize;
        let stored = self.pull(sink, wanted * self.size)? / self.size;
        if stored > 0 {
            let filled = sink.filled();
            self.last[..self.size].copy_from_slice(&filled[filled.len() - self.size..]);
        }
        self.available = if stored < wanted { 0 } else { self.available - stored as u64 };
        if stored < count {
            if self.count != Count::Fill {
                return Err(miscount(true).at(self.start));
            }
            sink.repeat(&self.last[..self.size], count - stored);
        }
        Ok(())
    }

    pub(crate) fn skip(&mut self, mut count: u64) -> Result<()> {
        let mut scratch = [MaybeUninit::uninit(); 1024];
        while count > 0 && !self.is_filling() {
            // Counting beats decoding, but the last value must be decoded, as it may repeat. No
            // varint is longer than 10 bytes, so this many are surely not the last.
            let inner = count.min(self.run.len().saturating_sub(1) as u64 / 10) as usize;
            if self.occurrences.encoding == Encoding::Varint && inner > 0 {
                let skipped = kernel::skip_varints(self.run, inner).map_err(|e| self.bad(e.at))?;
                self.run = &self.run[skipped.bytes..];
                count -= skipped.values as u64;
            } else {
                let step = count.min((scratch.len() / self.size) as u64);
                self.read(&mut Sink::uninit::<u8>(&mut scratch), step as usize)?;
                count -= step;
            }
        }
        Ok(())
    }

    /// Checks what follows the last element.
    pub(crate) fn finish(&mut self) -> Result<()> {
        loop {
            if !self.run.is_empty() && self.count != Count::Fill {
                return Err(miscount(false).at(self.run));
            }
            if self.occurrences.encoding == Encoding::Varint {
                count_varints(self.run)?;
            }
            match self.occurrences.next() {
                Some(run) => self.run = run,
                None => return Ok(()),
            }
        }
    }

    /// Appends up to `wanted` bytes of stored values, and returns how many there were.
    fn pull(&mut self, sink: &mut Sink<'_>, wanted: usize) -> Result<usize> {
        let start = sink.filled().len();
        loop {
            let left = wanted - (sink.filled().len() - start);
            if left == 0 {
                return Ok(wanted);
            }
            if !self.run.is_empty() {
                self.pull_run(sink, left)?;
            } else if !self.pull_unpacked(sink, left) {
                match self.occurrences.next() {
                    Some(run) => self.run = run,
                    None => return Ok(wanted - left),
                }
            }
        }
    }

    fn pull_run(&mut self, sink: &mut Sink<'_>, wanted: usize) -> Result<()> {
        let used = if self.occurrences.encoding == Encoding::Varint {
            sink.varints(self.lane, self.run, wanted / self.size).map_err(|e| self.bad(e.at))?.bytes
        } else {
            let len = self.run.len().min(wanted);
            sink.extend(&self.run[..len]);
            len
        };
        self.run = &self.run[used..];
        Ok(())
    }

    /// Takes values that follow each other under one tag each. Returns whether there were any.
    fn pull_unpacked(&mut self, sink: &mut Sink<'_>, wanted: usize) -> bool {
        let Occurrences { fields, number, encoding, .. } = &mut self.occurrences;
        let rest = fields.rest();
        let used = match encoding.short_tag(*number) {
            Some(tag) if rest.first() == Some(&tag) => match encoding {
                Encoding::Varint => untag_varints(rest, tag, self.lane, sink, wanted),
                Encoding::Fixed32 => untag_fixed::<4>(rest, tag, sink, wanted),
                Encoding::Fixed64 => untag_fixed::<8>(rest, tag, sink, wanted),
                Encoding::Bytes | Encoding::Message => 0,
            },
            _ => 0,
        };
        fields.advance(used);
        used > 0
    }

    #[cold]
    fn bad(&self, at: usize) -> Error {
        varint::bad_value(&self.run[at..])
    }
}

/// What a varint is decoded to, for an element of `dtype`.
pub(super) fn lane_of(dtype: DType) -> Lane {
    match dtype.size() {
        _ if dtype == DType::Bool => Lane::Bool,
        Some(1) => Lane::U8,
        Some(2) => Lane::U16,
        Some(4) => Lane::U32,
        _ => Lane::U64,
    }
}

/// Counts the varints of a packed run, and refuses a broken one.
pub(crate) fn count_varints(run: &[u8]) -> Result<usize> {
    kernel::skip_varints(run, usize::MAX)
        .map(|all| all.values)
        .map_err(|e| varint::bad_value(&run[e.at..]))
}

/// Appends up to `wanted` bytes of tagged `N`-byte values, and returns the bytes of input used.
fn untag_fixed<const N: usize>(input: &[u8], tag: u8, sink: &mut Sink<'_>, wanted: usize) -> usize {
    let fields = input.chunks_exact(1 + N).take_while(|field| field[0] == tag);
    let values = fields.take(wanted / N).filter_map(|field| field.last_chunk::<N>().copied());
    sink.extend_with(values) * (1 + N)
}

/// Likewise for varints. A tag is a varint too, so the kernel decodes both and the tags are dropped.
fn untag_varints(input: &[u8], tag: u8, lane: Lane, sink: &mut Sink<'_>, wanted: usize) -> usize {
    fn keep_odd<const N: usize>(pairs: &[u8], sink: &mut Sink<'_>) {
        sink.extend_with(pairs.as_chunks::<N>().0.as_chunks::<2>().0.iter().map(|pair| pair[1]));
    }
    /// Below this, scanning field by field is quicker.
    const FEWEST: usize = 4;
    let mut scratch = [MaybeUninit::uninit(); 16 << 10];
    let most = wanted.min(scratch.len() / 2) / lane.size();
    let found = kernel::skip_tagged(input, tag, most);
    let mut pairs = Sink::uninit::<u8>(&mut scratch);
    if found.values < FEWEST || pairs.varints(lane, input, 2 * found.values).is_err() {
        return 0;
    }
    match lane {
        Lane::Bool | Lane::U8 => keep_odd::<1>(pairs.filled(), sink),
        Lane::U16 => keep_odd::<2>(pairs.filled(), sink),
        Lane::U32 => keep_odd::<4>(pairs.filled(), sink),
        Lane::U64 => keep_odd::<8>(pairs.filled(), sink),
    }
    found.bytes
}
