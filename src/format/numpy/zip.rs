//! The members of a zip archive, and their bytes.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, RangeReader, ReaderAt, ZipLocator};

use crate::base::budget::Budget;
use crate::base::error::{Error, Result, error};
use crate::catalog::Probe;
use crate::io::{Extent, FileId, Source, StoredSum};

/// The record that ends a directory, with the longest comment.
const LONGEST_END: u64 = 22 + u16::MAX as u64;
/// The sizes and the checksum that a streaming writer puts after a member.
const LONGEST_DESCRIPTOR: u64 = 24;

pub(super) struct Directory {
    /// In the order of the file.
    pub members: Vec<Member>,
    pub own: Range<u64>,
}

pub(super) struct Member {
    pub name: Vec<u8>,
    /// Its bytes, as they are stored.
    pub extent: Extent,
    /// Those with the archive's records around them.
    pub whole: Range<u64>,
    /// Its declared length, once it is decompressed.
    pub len: u64,
    /// Whether it is deflated, or else why it cannot be read.
    pub is_deflated: Result<bool>,
    pub sum: Option<StoredSum>,
}

impl Member {
    pub(super) fn whole_file(file: &dyn Source) -> Self {
        let (name, len) = (Vec::new(), file.size());
        let extent = Extent { file: FileId::ROOT, offset: 0, len };
        Self { name, extent, whole: 0..len, len, is_deflated: Ok(false), sum: None }
    }
}

/// The name of the first member, if the file starts as an archive does. Empty if it has none.
pub(super) fn first_name(probe: &Probe<'_>) -> Option<Vec<u8>> {
    const NAME_AT: usize = 30;
    let file = 0..probe.source.size();
    match probe.head(&file, NAME_AT)[..] {
        [b'P', b'K', 5, 6, ..] => Some(Vec::new()),
        ref head @ [b'P', b'K', 3, 4, .., low, high, _, _] if head.len() == NAME_AT => {
            Some(probe.head(&(NAME_AT as u64..file.end), u16::from_le_bytes([low, high]).into()))
        }
        _ => None,
    }
}

pub(super) fn directory(file: &dyn Source, budget: &mut Budget) -> Result<Directory> {
    let mut buffer = std::vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let locator = ZipLocator::new().max_search_space(LONGEST_END);
    let archive = locator.locate_in_reader(SourceReader(file), &mut buffer[..4 << 10], file.size());
    let archive = archive.map_err(|(_, error)| damaged(error, file.size()))?;
    let own = archive.directory_offset()..archive.end_offset();
    let (mut entries, mut members) = (archive.entries(&mut buffer), Vec::new());
    while let Some(entry) = entries.next_entry().map_err(|error| damaged(error, own.start))? {
        let start = entry.local_header_offset();
        let found = archive.get_entry(entry.wayfinder()).map_err(|error| damaged(error, start))?;
        let (offset, end) = found.compressed_data_range();
        let descriptor = if entry.flags().has_data_descriptor() { LONGEST_DESCRIPTOR } else { 0 };
        let name = entry.file_path().as_ref().to_vec();
        budget.spend(name.len() + Error::SIZE)?;
        let member = Member {
            name,
            extent: Extent { file: FileId::ROOT, offset, len: end - offset },
            whole: start..end.saturating_add(descriptor),
            len: entry.uncompressed_size_hint(),
            is_deflated: match entry.compression_method() {
                _ if entry.flags().is_encrypted() => Err(error!(Unsupported, "it is encrypted")),
                CompressionMethod::STORE => Ok(false),
                CompressionMethod::DEFLATE => Ok(true),
                other => {
                    Err(error!(Unsupported, "it is compressed with {other}, not with deflate"))
                }
            },
            sum: Some(StoredSum::Zip(entry.crc32())),
        };
        budget.push(&mut members, member)?;
    }
    if members.len() as u64 % (1 << 16) != archive.entries_hint() % (1 << 16) {
        let (found, stated) = (members.len(), archive.entries_hint());
        return Err(error!(Malformed, "the zip directory has {found} of its {stated} members")
            .at_offset(own.start));
    }
    // Members that overlap are how a small archive unpacks to petabytes.
    members.sort_by_key(|member| member.whole.start);
    let next_starts = members.iter().skip(1).map(|member| member.whole.start).chain([own.start]);
    if let Some((_, next)) =
        members.iter().zip(next_starts).find(|(it, next)| it.extent.end() > *next)
    {
        return Err(error!(Malformed, "a member of the zip archive overlaps what follows it")
            .at_offset(next));
    }
    Ok(Directory { members, own })
}

/// Reads what `extent` holds, from the front, in steps of about `step` stored bytes.
pub(super) fn contents(
    file: &dyn Source,
    extent: Extent,
    is_deflated: bool,
    step: usize,
) -> Box<dyn Read + '_> {
    let stored =
        BufReader::with_capacity(step, RangeReader::new(SourceReader(file), extent.range()));
    if is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) }
}

/// What an error from [`contents`] means.
pub(super) fn unreadable(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => error!(Malformed, "truncated: the array ends early"),
        _ => error!(Malformed, "cannot decompress the array: {cause}"),
    })
}

fn damaged(cause: rawzip::Error, offset: u64) -> Error {
    let malformed = |cause: &dyn std::fmt::Display| {
        error!(Malformed, "the zip archive is truncated or damaged: {cause}").at_offset(offset)
    };
    match cause.into_kind() {
        rawzip::ErrorKind::IO(cause) => cause.downcast().unwrap_or_else(|cause| malformed(&cause)),
        other => malformed(&other),
    }
}

/// Its errors hold an [`Error`], which tells a failed read from damage.
struct SourceReader<'a>(&'a dyn Source);

impl ReaderAt for SourceReader<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = self.0.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        crate::io::read_exact(self.0, &mut buffer[..len], offset).map_err(io::Error::other)?;
        Ok(len)
    }
}
