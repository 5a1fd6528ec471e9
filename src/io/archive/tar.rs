//! Lists a tar archive, and steps over its members' bytes.

use std::io::{self, Read};
use std::sync::Arc;

use ::tar::{Archive, Entry, EntryType, Header};

use super::members::{Member, Members};
use super::stored::StoredMember;
use crate::base::error::{Error, Result, error};
use crate::base::text::Name;
use crate::io::reader::SourceReader;
use crate::io::zip::Contents;
use crate::io::{Source, head, listing};

pub(super) const HEADER_LEN: usize = 512;

/// The oldest format has no mark, and is told by the checksum of its first header.
pub(super) fn starts(head: &[u8]) -> bool {
    head.first_chunk::<HEADER_LEN>().is_some_and(|head| {
        let stored = Header::from_byte_slice(head);
        let mut computed = stored.clone();
        computed.set_cksum();
        head[257..].starts_with(b"ustar") || stored.cksum().ok() == computed.cksum().ok()
    })
}

pub(super) fn list(whole: &Arc<dyn Source>, members: &mut Members) -> Result<()> {
    // The volume label of GNU tar has no size, which the crate insists on.
    let label_len = if head(whole, 157)?.ends_with(b"V") { HEADER_LEN as u64 } else { 0 };
    let members_part = StoredMember::new(whole.clone(), label_len..whole.size(), None);
    let mut archive = Archive::new(SourceReader::new(members_part));
    // The crate's own errors are of no particular kind.
    let fault = |cause: io::Error| {
        cause.downcast::<Error>().unwrap_or_else(|cause| error!(Malformed, "{cause}"))
    };
    for entry in archive.entries_with_seek().map_err(fault)? {
        let mut entry = entry.map_err(fault)?;
        let (kind, start) = (entry.header().entry_type(), label_len + entry.raw_file_position());
        let sparse_name = sparse_name(&mut entry).map_err(fault)?;
        let (name, target) = (entry.path_bytes(), entry.link_name_bytes().unwrap_or_default());
        match (kind, sparse_name) {
            (_, Some(name)) => {
                let is_deflated =
                    Err(error!(Unsupported, "it is a sparse member; unpack the archive"));
                let contents = Contents { is_deflated, ..Contents::plain(start..start) };
                members.add(&name, Member::File(contents))
            }
            (EntryType::Link, _) => members.add_hard_link(&name, &target),
            (EntryType::Symlink, _) => members.add(&name, Member::Link(listing::text_of(&target))),
            _ if entry.size() > whole.size().saturating_sub(start) => {
                let name = listing::text_of(&name);
                Err(error!(Malformed, "truncated: it ends inside {}", Name(&name)))
            }
            (EntryType::Regular | EntryType::Continuous, _) => {
                members.add(&name, Member::File(Contents::plain(start..start + entry.size())))
            }
            _ => Ok(()),
        }?;
    }
    Ok(())
}

/// The name of a member that is stored without its holes. Pax hides it from older readers.
fn sparse_name(entry: &mut Entry<'_, impl Read>) -> io::Result<Option<Vec<u8>>> {
    let (kind, mut name) = (entry.header().entry_type(), entry.path_bytes().into_owned());
    let mut is_sparse = kind.is_gnu_sparse();
    let records = if kind.is_file() { entry.pax_extensions()? } else { None };
    // The crate cannot parse a record with a line break, as extended attributes have.
    for record in records.into_iter().flatten().flatten() {
        is_sparse |= record.key_bytes().starts_with(b"GNU.sparse.");
        if record.key_bytes() == b"GNU.sparse.name" {
            name = record.value_bytes().into();
        }
    }
    Ok(is_sparse.then_some(name))
}
