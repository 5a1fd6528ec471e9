use std::collections::BTreeMap;

use super::order::Position;
use super::permutation::mix;
use super::{Epoch, RecordFiles};
use crate::base::error::{Result, error};
use crate::base::limits::Limit;
use crate::format::tf::ExampleParser;
use crate::io::Crc;

const VERSION: u32 = 1;

/// How far one iterator has come, and through what. It serializes as a few hundred bytes of JSON,
/// and [`Epoch::resume`] goes on from it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    version: u32,
    /// All that decides which records follow. It is text, since JSON's readers round large numbers.
    settings: BTreeMap<String, String>,
    pub(super) position: Position,
}

impl State {
    /// The start.
    pub(super) fn new(epoch: &Epoch, files: &RecordFiles, parser: &ExampleParser) -> Result<Self> {
        let digest = |numbers: &[u64]| numbers.iter().fold(0, |all, &number| mix(all ^ number));
        let prints = files.identities()?;
        let contents = digest(&Vec::from_iter(prints.iter().flat_map(|file| file.fingerprint)));
        let features = parser.specs().map(|spec| spec.signature());
        let mut features =
            Vec::from_iter(features.map(|it| Crc::of(it.as_bytes()).masked().into()));
        features.sort_unstable();
        let share = |(number, count)| format!("{number} of {count}");
        let has_buffer = epoch.seed.is_some() && prints.iter().any(|file| file.is_compressed);
        let buffer =
            format!("{} records in {} bytes", epoch.buffer, files.limits.get(Limit::Memory));
        let settings = [
            ("files", format!("{} with the digest {contents:016x}", prints.len())),
            ("features", format!("{} with the digest {:016x}", features.len(), digest(&features))),
            ("batch_size", epoch.batch_size.to_string()),
            ("shuffle", epoch.seed.map_or("none".into(), |seed| seed.to_string())),
            ("shuffle_buffer", if has_buffer { buffer } else { "none".into() }),
            ("shard", share(epoch.rank)),
            ("worker", share(epoch.worker)),
            ("equal_batches", epoch.has_equal_batches.to_string()),
            ("drop_remainder", epoch.drops_remainder.to_string()),
        ];
        let settings = settings.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Ok(Self { version: VERSION, settings, position: Position::default() })
    }

    /// Refuses a state that is not of the same iterator.
    pub(super) fn check(&self, saved: &Self) -> Result<()> {
        if saved.version != VERSION {
            return Err(error!(Unsupported, "the state has the unknown version {}", saved.version));
        }
        match self.settings.iter().find(|&(name, now)| saved.settings.get(name) != Some(now)) {
            None => Ok(()),
            Some((name, now)) => {
                let then = saved.settings.get(name).map_or("missing", |it| it);
                Err(error!(
                    Mismatch,
                    "the state is from other files or settings: its {name} is {then}, not {now}"
                ))
            }
        }
    }
}
