//! A JSON index whose `weight_map` gives the file of each tensor.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::header::{self, HeaderEntry};
use super::json;
use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result, error};
use crate::base::limits::Limits;
use crate::catalog::Lister;
use crate::catalog::index::Listing;
use crate::format::foreign;
use crate::io::{FileId, Source, read_range, relative};

/// The name of each tensor's shard.
type WeightMap = BTreeMap<String, String>;

/// Lists each shard's tensors, also those that the index forgets, as its loaders do. Where the
/// index gives a name to one shard, the copies in others are left out.
pub(super) fn list(lister: &mut Lister<'_>) -> Result<()> {
    let map = weight_map(lister.source, &mut lister.index.budget)?;
    let mut shards = BTreeMap::<String, Vec<&String>>::new();
    map.iter().for_each(|(tensor, shard)| shards.entry(shard.clone()).or_default().push(tensor));
    for shard in unnamed_shards(lister, shards.keys().cloned().collect())? {
        shards.insert(shard, Vec::new());
    }
    let mut forgotten = HashSet::new();
    for (shard, promised) in &shards {
        let file = lister.file(shard.into())?;
        let (mut tensors, absence) = match read_shard(lister, file) {
            Ok(tensors) => {
                (tensors, error!(Malformed, "the index names this shard, which lacks the tensor"))
            }
            Err(error) if matches!(error.kind(), ErrorKind::Limit(_)) => return Err(error),
            // The failure may pass, and the model would still lack what only this shard says.
            Err(error) if error.kind() == ErrorKind::Io && !error.is_not_found() => {
                return Err(error);
            }
            Err(error) if promised.is_empty() => return Err(error),
            Err(error) => (Vec::new(), error),
        };
        tensors.retain(|tensor| map.get(&tensor.name).is_none_or(|chosen| chosen == shard));
        let (index, path) = (&mut lister.index, lister.files.path(file));
        let present: HashSet<_> = tensors.iter().map(|tensor| &tensor.name).collect();
        for name in promised.iter().filter(|name| !present.contains(*name)) {
            index
                .add_broken(Listing::unknown(&[name.as_bytes()]), absence.clone().in_file(path))?;
        }
        for mut tensor in tensors {
            if promised.is_empty() {
                tensor.order = Err(error!(Malformed, "the index leaves out this shard"));
            } else if !map.contains_key(&tensor.name) && !forgotten.insert(tensor.name.clone()) {
                let error = error!(Malformed, "several shards have it, and the index names none");
                return Err(error.in_tensor(&tensor.name));
            }
            tensor.order = tensor.order.map_err(|error| error.in_file(path));
            tensor.add_to(index)?;
        }
    }
    Ok(())
}

/// The shards that an index names. One that is damaged names none, and says why when it is opened.
pub(super) fn names(index: &dyn Source) -> Result<HashSet<PathBuf>> {
    match weight_map(index, &mut Budget::new(&Limits::new())) {
        Err(error) if error.kind() == ErrorKind::Io => Err(error),
        map => Ok(map.unwrap_or_default().into_values().map(PathBuf::from).collect()),
    }
}

/// Of equal keys the last counts, as in Python.
fn weight_map(index: &dyn Source, budget: &mut Budget) -> Result<WeightMap> {
    budget.spend(index.size().try_into().unwrap_or(usize::MAX))?;
    let (text, mut map) = (read_range(index, 0..index.size())?, WeightMap::new());
    json::for_each_member(json::without_mark(&text), "the index", |key, value| {
        if key != "weight_map" {
            return Ok(());
        }
        map.clear();
        json::for_each_member(value, "the weight_map", |tensor, text| {
            let shard = json::parse::<String>(text, "a shard's name")?;
            let shard = relative::contained(&shard, "the shard")
                .map_err(|e| e.at(text).in_tensor(&tensor))?;
            map.insert(tensor, shard);
            budget.spend(4 * size_of::<String>())
        })
    })
    .map_err(|error| error.within(&text))?;
    Some(map)
        .filter(|map| !map.is_empty())
        .ok_or_else(|| error!(Malformed, "the index names no tensor in a weight_map"))
}

/// The files that are numbered like the `named` shards, and are not among them. Only neighbours
/// are tried, so that the work follows the files that there are and not a declared count.
fn unnamed_shards(lister: &mut Lister<'_>, named: BTreeSet<String>) -> Result<Vec<String>> {
    let (mut waiting, mut tried, mut found) = (Vec::from_iter(named.clone()), named, Vec::new());
    while let Some(shard) = waiting.pop() {
        for name in ShardName::of(&shard).iter().flat_map(ShardName::neighbours) {
            match tried.insert(name.clone()).then(|| lister.files.open(name.as_ref())) {
                Some(Ok(source)) => _ = lister.opened_file(name.as_ref(), source)?,
                Some(Err(error)) if error.is_store_failure() => return Err(error),
                Some(Err(_)) | None => continue,
            }
            waiting.push(name.clone());
            found.push(name);
        }
    }
    Ok(found)
}

/// A name such as `model-00001-of-00002.safetensors`, split around its number.
pub(super) struct ShardName<'a> {
    before: &'a str,
    digits: &'a str,
    after: &'a str,
    pub count: u32,
}

impl<'a> ShardName<'a> {
    pub(super) fn of(name: &'a str) -> Option<Self> {
        let (front, after) = name.split_at(name.rfind("-of-")?);
        let count = after["-of-".len()..].split('.').next()?.parse().ok()?;
        let (before, digits) =
            front.split_at(front.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        Some(Self { before, digits, after, count })
    }

    /// The names of the first, the previous, the next and the last shard.
    fn neighbours(&self) -> impl Iterator<Item = String> {
        let Self { before, digits, after, count } = *self;
        let numbers =
            digits.parse().map(|it: u32| [1, it.saturating_sub(1), it.saturating_add(1), count]);
        let numbers =
            numbers.into_iter().flatten().filter(move |number| (1..=count).contains(number));
        // Numbers that are padded at all are as wide as this one.
        let width = if digits.starts_with('0') { digits.len() } else { 0 };
        numbers.map(move |number| format!("{before}{number:0width$}{after}"))
    }
}

/// A shard that is no safetensors file is called what it is, such as an error page.
fn read_shard(lister: &mut Lister<'_>, file: FileId) -> Result<Vec<HeaderEntry>> {
    let mut tensors = header::read(lister, file);
    if tensors.as_ref().is_err_and(|error| error.kind() == ErrorKind::Malformed) {
        tensors = foreign::refuse(lister.files.source(file)?).and(tensors);
    }
    tensors.map_err(|error| error.in_file(lister.files.path(file)))
}
