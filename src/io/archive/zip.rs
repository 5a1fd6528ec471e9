//! Lists a zip archive from its directory, and checks the checksums of members.

use std::io::{self, Read};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipLocator};

use super::members::{Contents, Form, LONGEST_NAME, Members, checked_name};
use super::stored::StoredMember;
use crate::base::error::{Error, Result, error};
use crate::io::Source;
use crate::io::compression::damage_or_failure;
use crate::io::reader::SourceReader;

/// The record that ends a directory, with the longest comment.
const LONGEST_END: u64 = 22 + u16::MAX as u64;

pub(super) fn starts(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
}

pub(super) fn list(whole: &Arc<dyn Source>, members: &mut Members) -> Result<()> {
    let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let locator = ZipLocator::new().max_search_space(LONGEST_END);
    let archive =
        locator.locate_in_reader(SourceReader::new(whole.clone()), &mut buffer, whole.size());
    let archive = archive.map_err(|(_, error)| fault(error))?;
    let (mut entries, mut total) = (archive.entries(&mut buffer), 0_u64);
    while let Some(entry) = entries.next_entry().map_err(fault)? {
        let name = entry.file_path();
        let (start, end) =
            archive.get_entry(entry.wayfinder()).map_err(fault)?.compressed_data_range();
        total = total.saturating_add(end - start);
        // Members that share their bytes would each be read in full.
        if end.max(total) > whole.size() {
            return Err(error!(Malformed, "its members overlap, or lie past its end"));
        }
        let form = match entry.compression_method() {
            _ if entry.flags().is_encrypted() => Form::Unreadable("it is encrypted".into()),
            CompressionMethod::STORE => Form::Stored(Some(entry.crc32())),
            CompressionMethod::DEFLATE => Form::Deflated(entry.crc32()),
            other => Form::Unreadable(format!(
                "it is compressed with {other}, not with deflate; unpack the archive"
            )),
        };
        if entry.is_dir() {
            checked_name(name.as_ref())?;
        } else if entry.mode().is_symlink() {
            let stored = SourceReader::new(StoredMember::new(whole, start..end, None));
            members.add_link(name.as_ref(), &target(stored, &form)?, false)?;
        } else {
            members.add_file(name.as_ref(), Contents { stored: start..end, form })?;
        }
    }
    Ok(())
}

/// A link's contents are its target.
fn target(stored: impl Read, form: &Form) -> Result<Vec<u8>> {
    let reader: Box<dyn Read> = match form {
        Form::Stored(_) => Box::new(stored),
        Form::Deflated(_) => Box::new(DeflateDecoder::new(stored)),
        Form::Unreadable(why) => {
            return Err(error!(Forbidden, "a link cannot be read: {why}"));
        }
    };
    let mut target = Vec::new();
    reader
        .take(LONGEST_NAME as u64 + 1)
        .read_to_end(&mut target)
        .map_err(|e| damage_or_failure("read a link", e))?;
    Ok(target)
}

fn fault(error: rawzip::Error) -> Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(cause) => damage_or_failure("read the zip archive", cause),
        other => error!(Malformed, "the zip archive is truncated or damaged: {other}"),
    }
}

/// Passes on what `reader` has, and fails at the end unless its CRC-32 is `stored`.
pub(super) fn checked(reader: impl Read, stored: u32) -> impl Read {
    Checked { reader: CrcReader::new(reader), stored }
}

struct Checked<R> {
    reader: CrcReader<R>,
    stored: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.reader.read(buffer)?, self.reader.crc().sum(), self.stored) {
            (0, computed, stored) if computed != stored => Err(io::Error::other(error!(
                Checksum,
                "wrong checksum: {stored:08x} is stored, but the bytes give {computed:08x}"
            ))),
            (len, ..) => Ok(len),
        }
    }
}
