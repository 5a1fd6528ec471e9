//! Lists a tar archive, and steps over its members' bytes.

use std::sync::Arc;

use ::tar::{Archive, EntryType};

use super::members::{Contents, Form, Members, checked_name};
use crate::base::error::{Error, Result, error};
use crate::base::text::Name;
use crate::io::Source;
use crate::io::reader::SourceReader;

pub(super) fn starts(head: &[u8]) -> bool {
    head.get(257..).is_some_and(|rest| rest.starts_with(b"ustar"))
}

pub(super) fn list(whole: &Arc<dyn Source>, members: &mut Members) -> Result<()> {
    let mut archive = Archive::new(SourceReader::new(whole.clone()));
    // The crate's own errors are of no particular kind.
    let fault = |cause: std::io::Error| {
        cause.downcast::<Error>().unwrap_or_else(|cause| error!(Malformed, "{cause}"))
    };
    for entry in archive.entries_with_seek().map_err(fault)? {
        let entry = entry.map_err(fault)?;
        let (name, start) = (entry.path_bytes(), entry.raw_file_position());
        let (form, len) = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous if !name.ends_with(b"/") => {
                (Form::Stored(None), entry.size())
            }
            EntryType::GNUSparse => {
                (Form::Unreadable("it is a sparse member; unpack the archive".into()), 0)
            }
            kind @ (EntryType::Link | EntryType::Symlink) => {
                let target = entry.link_name_bytes().unwrap_or_default();
                members.add_link(&name, &target, kind == EntryType::Link)?;
                continue;
            }
            _ => {
                checked_name(&name)?;
                continue;
            }
        };
        if len > whole.size().saturating_sub(start) {
            let name = String::from_utf8_lossy(&name);
            return Err(error!(Malformed, "truncated: it ends inside {}", Name(&name)));
        }
        members.add_file(&name, Contents { stored: start..start + len, form })?;
    }
    Ok(())
}
