//! The names in an archive, and where its links lead.

use std::collections::BTreeMap;

use crate::base::budget::Budget;
use crate::base::error::{Result, error};
use crate::base::text::Name;
use crate::io::zip::Contents;
use crate::io::{listing, relative};

/// Linux follows no more links in one path.
const MOST_LINKS: usize = 40;
/// Following a name looks at each folder in it.
const MOST_FOLDERS: usize = 64;
/// About what a member takes in memory, without its names.
const OVERHEAD: usize = 128;

pub(crate) struct Members {
    /// Of equal names the last counts, as when the archive is unpacked.
    by_name: BTreeMap<String, Member>,
    budget: Budget,
}

#[derive(Clone)]
pub(super) enum Member {
    File(Contents),
    /// A symbolic link, with its target as it is stored.
    Link(String),
}

impl Members {
    pub(super) fn new(budget: Budget) -> Self {
        Self { by_name: BTreeMap::new(), budget }
    }

    /// A hard link is a copy of what its target is now, even if a later member replaces that.
    pub(super) fn add_hard_link(&mut self, name: &[u8], target: &[u8]) -> Result<()> {
        let member = self.by_name.get(&normal_name(target)?).cloned();
        // A link with no target keeps its name, so that no other model passes for the only one.
        self.add(name, member.unwrap_or(Member::Link(String::new())))
    }

    pub(super) fn add(&mut self, name: &[u8], member: Member) -> Result<()> {
        let is_folder = matches!(name, [] | [.., b'/' | b'\\']);
        let name = normal_name(name)?;
        let target = if let Member::Link(target) = &member { target.len() } else { 0 };
        self.budget.spend(OVERHEAD + name.len() + target)?;
        if !is_folder && !name.is_empty() {
            self.by_name.insert(name, member);
        }
        Ok(())
    }

    /// Whether a file or a link in any folder has this name.
    pub(crate) fn has_any(&self, file_name: &str) -> bool {
        self.by_name.keys().any(|name| name.rsplit('/').next() == Some(file_name))
    }

    /// The names directly in `folder`, with a `/` after those of folders. A link has none.
    pub(super) fn list(&self, folder: &str) -> Result<Vec<String>> {
        let Some(folder) = self.resolve(folder)? else { return Ok(Vec::new()) };
        let prefix = if folder.is_empty() { folder } else { folder + "/" };
        let inside =
            self.by_name.range(prefix.clone()..).map_while(|(name, _)| name.strip_prefix(&prefix));
        let mut names: Vec<_> =
            inside.filter_map(|name| name.split_inclusive('/').next()).collect();
        names.dedup();
        Ok(names.into_iter().map(String::from).collect())
    }

    /// The file that `name` leads to.
    pub(super) fn file(&self, name: &str) -> Result<Option<&Contents>> {
        Ok(match self.resolve(name)?.and_then(|name| self.by_name.get(&name)) {
            Some(Member::File(contents)) => Some(contents),
            Some(Member::Link(_)) | None => None,
        })
    }

    /// `name` with all links in it followed, unless they lead nowhere.
    fn resolve(&self, name: &str) -> Result<Option<String>> {
        let mut name = name.to_owned();
        for _ in 0..=MOST_LINKS {
            let mut ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
            let first_link = ends.find_map(|end| match self.by_name.get(&name[..end])? {
                Member::Link(target) => Some((name.split_at(end), target)),
                Member::File(_) => None,
            });
            let Some(((link, rest), target)) = first_link else { return Ok(Some(name)) };
            if target.is_empty() {
                break;
            }
            let followed = normalize(&format!("{link}/../{target}{rest}"));
            name = followed.filter(|_| !relative::has_root(target)).ok_or_else(|| {
                let (link, target) = (Name(link), Name(target));
                error!(Forbidden, "the link {link} leads out of the archive, to {target}")
            })?;
        }
        Ok(None)
    }
}

/// A member's name in its normal form. It loses any leading `/`, as with tar and unzip.
pub(super) fn normal_name(name: &[u8]) -> Result<String> {
    let name = listing::text_of(name);
    normalize(&name).ok_or_else(|| {
        error!(
            Forbidden,
            "the member {} leads out of the archive, or has too long a name",
            Name(&name)
        )
    })
}

fn normalize(path: &str) -> Option<String> {
    let is_short =
        |it: &String| it.len() <= relative::LONGEST && it.split('/').count() <= MOST_FOLDERS;
    relative::normalize(path, relative::ANY_SEPARATOR).filter(is_short)
}
