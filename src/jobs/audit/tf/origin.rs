//! What a string in a graph may be.

use std::rc::Rc;

/// The most origins that are told apart for one value.
pub(super) const MOST_ORIGINS: usize = 16;
/// Linux's `PATH_MAX`.
const LONGEST_PATH: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::jobs::audit) enum Origin {
    /// The prefix that the loader feeds to the saver, perhaps with a suffix that stays below it.
    Checkpoint,
    /// Likewise, of a saver that the meta graph does not name, and that nothing feeds.
    OtherSaver,
    /// The path that the loader feeds for an asset.
    Asset,
    /// What an asset's node holds when it is not fed.
    UnfedAsset(Rc<str>),
    Constant(Rc<str>),
    /// The caller's, or computed.
    Unknown,
}

impl Origin {
    pub(in crate::jobs::audit) fn constant(&self) -> Option<&str> {
        if let Self::Constant(text) = self { Some(text) } else { None }
    }

    /// The text, if the model holds it.
    pub(in crate::jobs::audit) fn path(&self) -> Option<&str> {
        match self {
            Self::Constant(text) | Self::UnfedAsset(text) => Some(text),
            Self::Checkpoint | Self::OtherSaver | Self::Asset | Self::Unknown => None,
        }
    }
}

/// A small set. Whatever does not fit is [`Origin::Unknown`].
#[derive(Clone, Debug, Default)]
pub(super) struct Origins(pub Vec<Origin>);

impl Origins {
    pub(super) fn add(&mut self, origin: Origin) {
        let fits = self.0.len() < MOST_ORIGINS || self.0.contains(&origin);
        let origin = if fits { origin } else { Origin::Unknown };
        if !self.0.contains(&origin) {
            self.0.push(origin);
        }
    }

    pub(super) fn add_all(&mut self, other: Self) {
        other.0.into_iter().for_each(|origin| self.add(origin));
    }

    /// Keeps only the start of a long text.
    pub(super) fn add_constant(&mut self, text: &[u8]) {
        let kept = &text[..text.len().min(LONGEST_PATH)];
        self.add(Origin::Constant(String::from_utf8_lossy(kept).into()));
    }

    /// Each of these, followed by each of `tails`.
    pub(super) fn join(self, tails: &Self) -> Self {
        let mut joined = Self::default();
        let pairs = self.0.iter().flat_map(|head| tails.0.iter().map(move |tail| (head, tail)));
        for (i, pair) in pairs.take(MOST_ORIGINS + 1).enumerate() {
            match pair {
                _ if i == MOST_ORIGINS => joined.add(Origin::Unknown),
                (Origin::Constant(head), Origin::Constant(tail)) => {
                    joined.add_constant([&**head, tail].concat().as_bytes());
                }
                (head @ (Origin::Checkpoint | Origin::OtherSaver), Origin::Constant(tail)) => {
                    // A dot at the end could meet one at the start of the next piece, and the
                    // end of a long text is not known.
                    let may_climb =
                        tail.contains("..") || tail.ends_with('.') || tail.len() >= LONGEST_PATH;
                    joined.add(if may_climb { pair.1.clone() } else { head.clone() });
                }
                _ => joined.add(Origin::Unknown),
            }
        }
        joined
    }
}

impl From<Origin> for Origins {
    fn from(origin: Origin) -> Self {
        Self(vec![origin])
    }
}

/// Whether a path is absolute, is a URL or climbs, on any system.
pub(super) fn leads_outside(path: &str) -> bool {
    let has_root =
        matches!(path.as_bytes(), [b'/' | b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..]);
    has_root || path.contains("://") || path.split(['/', '\\']).any(|part| part.trim_end() == "..")
}
