//! The names in an archive, and where its links lead.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::base::error::{Result, error};
use crate::base::limits::{Limit, Limits};
use crate::base::text::Name;

/// Linux follows no more links in one path, and takes no longer one.
const MOST_LINKS: usize = 40;
pub(super) const LONGEST_NAME: usize = 4096;
/// Following a name looks at each folder in it.
const MOST_FOLDERS: usize = 64;
/// About what a member takes in memory, without its names.
const OVERHEAD: u64 = 128;

pub(super) struct Members {
    /// Of equal names the last counts, as when the archive is unpacked.
    by_name: BTreeMap<String, Member>,
    memory: u64,
    limits: Limits,
}

enum Member {
    File(Contents),
    /// The name that it leads to, from the top of the archive.
    Link(String),
}

pub(super) struct Contents {
    /// A range inside the archive.
    pub stored: Range<u64>,
    pub form: Form,
}

/// How a member is stored, with the CRC-32 of its contents.
pub(super) enum Form {
    Stored(Option<u32>),
    Deflated(u32),
    Unreadable(String),
}

impl Members {
    pub(super) fn new(limits: &Limits) -> Self {
        Self { by_name: BTreeMap::new(), memory: 0, limits: *limits }
    }

    pub(super) fn add_file(&mut self, name: &[u8], contents: Contents) -> Result<()> {
        self.add(checked_name(name)?, Member::File(contents))
    }

    /// The target of a hard link is named from the top, and that of a symbolic one from its folder.
    pub(super) fn add_link(&mut self, name: &[u8], target: &[u8], is_hard: bool) -> Result<()> {
        let (name, target) = (checked_name(name)?, String::from_utf8_lossy(target));
        let folder =
            if is_hard { "" } else { name.rsplit_once('/').map_or("", |(folder, _)| folder) };
        let Some(inside) = join(folder, &target) else {
            let (name, target) = (Name(&name), Name(&target));
            return Err(error!(Forbidden, "the link {name} leads out of the archive, to {target}"));
        };
        self.add(name, Member::Link(inside))
    }

    fn add(&mut self, name: String, member: Member) -> Result<()> {
        let target = if let Member::Link(target) = &member { target.len() } else { 0 };
        self.memory += OVERHEAD + (name.len() + target) as u64;
        self.limits.check(Limit::Memory, self.memory, "the list of its members")?;
        // macOS adds a `._name` for each file.
        if !name.split('/').any(|part| part.starts_with("._") || part == "__MACOSX") {
            self.by_name.insert(name, member);
        }
        Ok(())
    }

    /// The name of each file and link, in order.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The names directly in `folder`, with a `/` after those of folders. No link to one is followed.
    pub(super) fn list(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside =
            self.by_name.range(prefix.clone()..).map_while(|(name, _)| name.strip_prefix(&prefix));
        let mut names: Vec<_> =
            inside.filter_map(|name| name.split_inclusive('/').next()).collect();
        names.dedup();
        names.into_iter().map(String::from).collect()
    }

    /// The file that `name` leads to, through any links.
    pub(super) fn file(&self, name: &str) -> Option<&Contents> {
        let mut name = name.to_owned();
        for _ in 0..=MOST_LINKS {
            let mut ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
            match ends.find_map(|end| Some((self.by_name.get(&name[..end])?, &name[end..])))? {
                (Member::File(contents), rest) => return rest.is_empty().then_some(contents),
                (Member::Link(target), rest) => name = join(target, rest.trim_start_matches('/'))?,
            }
        }
        None
    }
}

/// A member's name in its normal form.
pub(super) fn checked_name(name: &[u8]) -> Result<String> {
    let name = String::from_utf8_lossy(name);
    join("", &name).ok_or_else(|| {
        let fault = if name.len() > LONGEST_NAME || name.split(['/', '\\']).count() > MOST_FOLDERS {
            "has too long a name"
        } else {
            "leads out of the archive"
        };
        error!(Forbidden, "the member {} {fault}", Name(&name))
    })
}

/// `path` from `folder`, without `.` and `..`, unless it leaves the top. Some writers on Windows
/// separate with `\`.
fn join(folder: &str, path: &str) -> Option<String> {
    if matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
        || folder.len() + path.len() > LONGEST_NAME
    {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    (parts.len() <= MOST_FOLDERS).then(|| parts.join("/"))
}
