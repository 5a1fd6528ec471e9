//! NumPy's npy, and npz, which is a zip archive of them. [`Model`](crate::Model) opens both.

mod array;
mod dtype;
mod header;
mod unpack;
#[cfg(feature = "jobs")]
pub(crate) mod writer;
mod zip;

use std::ops::Range;
use std::path::Path;

use self::array::Array;
pub use self::dtype::dtype_name;
use self::zip::Member;
use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result};
use crate::base::limits::Limits;
use crate::catalog::index::Listing;
use crate::catalog::{Claim, Container, Lister, Probe};
use crate::io::Source;
use crate::proto::Schema;

pub(crate) struct Npy;

impl Container for Npy {
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let head = probe.head(&(0..probe.source.size()), header::MAGIC.len());
        Ok(Claim::Signed.when(head == header::MAGIC))
    }

    fn schema(&self) -> Option<&'static Schema> {
        None
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        let whole = Member::whole_file(lister.source);
        Array::read(lister.source, &whole, lister.limits)?.add_to(&mut lister.index, b"")
    }

    fn framing(
        &self,
        _: Option<&Path>,
        file: &dyn Source,
        limits: &Limits,
    ) -> Result<Vec<Range<u64>>> {
        let end = Array::read(file, &Member::whole_file(file), limits)?.framing_end();
        Ok(Vec::from_iter(Some(0..end)))
    }
}

pub(crate) struct Npz;

impl Container for Npz {
    fn is_named(&self, file: &Path) -> bool {
        file.extension().is_some_and(|suffix| suffix == "npz")
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let is_named = self.is_named(probe.name);
        Ok(match zip::first_name(probe) {
            Some(name) if is_named || name.ends_with(b".npy") => Claim::Signed,
            // `savez` with no arrays writes just the end of a directory.
            Some(name) if name.is_empty() => Claim::Weak,
            Some(_) => Claim::IfTold,
            None => Claim::No,
        })
    }

    fn schema(&self) -> Option<&'static Schema> {
        None
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        let index = &mut lister.index;
        for member in zip::directory(lister.source, &mut index.budget)?.members {
            let name = member.name.strip_suffix(b".npy").unwrap_or(&member.name);
            match Array::read(lister.source, &member, lister.limits) {
                Ok(array) => array.add_to(index, name)?,
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                // NumPy gives such a member as bytes.
                Err(_) if name == member.name => {}
                Err(error) => index.add_broken(Listing::unknown(&[name]), error)?,
            }
        }
        Ok(())
    }

    fn framing(
        &self,
        _: Option<&Path>,
        file: &dyn Source,
        limits: &Limits,
    ) -> Result<Vec<Range<u64>>> {
        let zip::Directory { members, own } = zip::directory(file, &mut Budget::new(limits))?;
        let mut ranges = Vec::from([own]);
        for member in members {
            let end = match Array::read(file, &member, limits) {
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                array => array.map_or(member.extent.offset, |array| array.framing_end()),
            };
            ranges.extend([member.whole.start..end, member.extent.end()..member.whole.end]);
        }
        Ok(ranges)
    }
}
