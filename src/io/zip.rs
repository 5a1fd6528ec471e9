//! The directory of a zip archive, and the bytes of its members.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, RangeReader, ZipLocator};

use super::reader::{SourceReader, damage_or_failure};
use super::{Source, StoredSum};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, error};

/// The record that ends a directory, with the longest comment.
const LONGEST_END: u64 = 22 + u16::MAX as u64;
/// The sizes and the checksum that a streaming writer puts after a member.
const LONGEST_DESCRIPTOR: u64 = 24;

// Archives and npz each need only some of the fields.
pub(crate) struct Directory {
    /// In the order of the file. Of members with one name, only the directory's last is here.
    pub members: Vec<Member>,
    /// Where the directory itself lies.
    pub range: Range<u64>,
}

pub(crate) struct Member {
    pub name: Vec<u8>,
    /// The Unix mode, which tells files, folders and links apart.
    pub mode: u32,
    pub contents: Contents,
    /// Its stored bytes, with the archive's records around them.
    pub whole: Range<u64>,
}

/// Where and how a file is stored in an archive.
#[derive(Clone)]
pub(crate) struct Contents {
    pub stored: Range<u64>,
    /// Whether it is deflated, or else why it cannot be read.
    pub is_deflated: Result<bool>,
    /// The declared length and checksum of what it decompresses to.
    pub len: u64,
    pub sum: Option<StoredSum>,
}

impl Contents {
    pub(crate) fn plain(stored: Range<u64>) -> Self {
        Self { len: stored.end - stored.start, stored, is_deflated: Ok(false), sum: None }
    }
}

pub(crate) fn directory(file: &dyn Source, budget: &mut Budget) -> Result<Directory> {
    let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let locator = ZipLocator::new().max_search_space(LONGEST_END);
    let archive =
        locator.locate_in_reader(SourceReader::new(file), &mut buffer[..4 << 10], file.size());
    let archive = archive.map_err(|(_, error)| damaged(error, file.size()))?;
    let range = archive.directory_offset()..archive.end_offset();
    let (mut entries, mut members) = (archive.entries(&mut buffer), Vec::new());
    while let Some(entry) = entries.next_entry().map_err(|error| damaged(error, range.start))? {
        let start = entry.local_header_offset();
        let found = archive.get_entry(entry.wayfinder()).map_err(|error| damaged(error, start))?;
        let (offset, end) = found.compressed_data_range();
        let descriptor = if entry.flags().has_data_descriptor() { LONGEST_DESCRIPTOR } else { 0 };
        let name = entry.file_path().as_ref().to_vec();
        budget.spend(name.len() + Error::SIZE)?;
        let is_deflated = match entry.compression_method() {
            _ if entry.flags().is_encrypted() => Err(error!(Unsupported, "it is encrypted")),
            CompressionMethod::STORE => Ok(false),
            CompressionMethod::DEFLATE => Ok(true),
            other => Err(error!(
                Unsupported,
                "it is compressed with {other}, not with deflate; unpack the archive"
            )),
        };
        let (len, sum) = (entry.uncompressed_size_hint(), Some(StoredSum::Zip(entry.crc32())));
        let contents = Contents { stored: offset..end, is_deflated, len, sum };
        let (mode, whole) = (entry.mode().value(), start..end.saturating_add(descriptor));
        budget.push(&mut members, Member { name, mode, contents, whole })?;
    }
    if members.len() as u64 % (1 << 16) != archive.entries_hint() % (1 << 16) {
        let (found, stated) = (members.len(), archive.entries_hint());
        return Err(error!(Malformed, "the zip directory has {found} of its {stated} members")
            .at_offset(range.start));
    }
    refuse_overlaps(&members, range.start)?;
    members.reverse();
    members.sort_by(|a, b| a.name.cmp(&b.name));
    members.dedup_by(|a, b| a.name == b.name);
    members.sort_by_key(|member| member.whole.start);
    Ok(Directory { members, range })
}

/// Members that overlap are how a small archive unpacks to petabytes.
fn refuse_overlaps(members: &[Member], directory: u64) -> Result<()> {
    let mut spans =
        Vec::from_iter(members.iter().map(|it| (it.whole.start, it.contents.stored.end)));
    spans.sort_unstable();
    let next_starts = spans.iter().skip(1).map(|&(start, _)| start).chain([directory]);
    match spans.iter().zip(next_starts).find(|((_, end), next)| end > next) {
        Some((_, next)) => {
            Err(error!(Malformed, "a member of the zip archive overlaps what follows it")
                .at_offset(next))
        }
        None => Ok(()),
    }
}

/// Reads what the `stored` bytes hold, from the front, in steps of about `step` of them.
pub(crate) fn read(
    file: &dyn Source,
    stored: Range<u64>,
    is_deflated: bool,
    step: usize,
) -> Box<dyn Read + '_> {
    let stored = BufReader::with_capacity(step, RangeReader::new(SourceReader::new(file), stored));
    if is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) }
}

fn damaged(cause: rawzip::Error, offset: u64) -> Error {
    let cause = match cause.into_kind() {
        rawzip::ErrorKind::IO(cause) => cause,
        other => io::Error::new(io::ErrorKind::InvalidData, other.to_string()),
    };
    damage_or_failure("the zip archive is truncated or damaged", cause).at_offset(offset)
}
