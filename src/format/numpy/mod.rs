//! NumPy's npy, and npz, which is a zip archive of them. [`Model`](crate::Model) opens both.

mod array;
pub(crate) mod dtype;
mod header;
mod unpack;
#[cfg(feature = "jobs")]
pub(crate) mod writer;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use self::array::Array;
use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result};
use crate::catalog::index::Listing;
use crate::catalog::{Claim, Container, Lister, Probe};
use crate::io::listing::{Role, Roles};
use crate::io::zip::{self, Contents};

pub(crate) struct Npy;

impl Container for Npy {
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        Ok(Claim::Signed.when(probe.start(header::MAGIC.len()) == header::MAGIC))
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        let whole = Contents::plain(0..lister.source.size());
        Array::read(lister.source, &whole, lister.limits)?.add_to(&mut lister.index, b"")
    }

    fn framing(&self, file: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        let array = Array::read(file.source, &Contents::plain(0..file.source.size()), file.limits)?;
        Ok(Vec::from_iter(Some(0..array.framing_end())))
    }
}

pub(crate) struct Npz;

impl Container for Npz {
    fn is_named(&self, file: &Path) -> bool {
        file.extension().is_some_and(|suffix| suffix == "npz")
    }

    fn assign_roles(&self, roles: &mut Roles<'_>) -> Result<()> {
        let is_numpy = |name: &Path| name.extension().is_some_and(|it| it == "npy" || it == "npz");
        roles.assign(|_, name| is_numpy(name).then_some(Role::Array));
        Ok(())
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let is_named = self.is_named(probe.name);
        Ok(match first_name(probe) {
            Some(name) if is_named || name.ends_with(b".npy") => Claim::Signed,
            // `savez` with no arrays writes just the end of a directory.
            Some(name) if name.is_empty() => Claim::Weak,
            Some(_) => Claim::IfTold,
            None => Claim::No,
        })
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        let index = &mut lister.index;
        let members = zip::directory(lister.source, &mut index.budget)?.members;
        let names: HashSet<&[u8]> = members.iter().map(|member| &*member.name).collect();
        for member in &members {
            // As in NumPy, a member's whole name goes before another's name without `.npy`.
            let name = member.name.strip_suffix(b".npy").filter(|name| !names.contains(name));
            let name = name.unwrap_or(&member.name);
            match Array::read(lister.source, &member.contents, lister.limits) {
                Ok(array) => array.add_to(index, name)?,
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                // NumPy gives such a member as bytes.
                Err(_) if !member.name.ends_with(b".npy") => {}
                Err(error) => index.add_broken(Listing::unknown(&[name]), error)?,
            }
        }
        Ok(())
    }

    fn framing(&self, &Probe { source, limits, .. }: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        let zip::Directory { members, range } = zip::directory(source, &mut Budget::new(limits))?;
        let mut ranges = Vec::from([range]);
        for zip::Member { contents, whole, .. } in members {
            let end = match Array::read(source, &contents, limits) {
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                array => array.map_or(contents.stored.start, |array| array.framing_end()),
            };
            ranges.extend([whole.start..end, contents.stored.end..whole.end]);
        }
        Ok(ranges)
    }
}

/// The name of the first member, if the file starts as a zip archive does. Empty if it has none.
fn first_name(probe: &Probe<'_>) -> Option<Vec<u8>> {
    const NAME_AT: usize = 30;
    match probe.start(NAME_AT)[..] {
        [b'P', b'K', 5, 6, ..] => Some(Vec::new()),
        ref head @ [b'P', b'K', 3, 4, .., low, high, _, _] if head.len() == NAME_AT => {
            let end = NAME_AT + usize::from(u16::from_le_bytes([low, high]));
            probe.start(end).get(NAME_AT..).map(Vec::from)
        }
        _ => None,
    }
}
