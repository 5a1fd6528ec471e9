//! Tells by the names in an archive which member is its model's root file.

use wildmatch::WildMatch;

use super::members::{Members, checked_name};
use crate::error::ArchiveFault;
use crate::text::Name;

/// What root files are called. The first group that has a member decides.
const ROOTS: [&[&str]; 5] = [
    &["saved_model.pb", "*.onnx", "*.index"],
    &["*.safetensors.index*.json"],
    &["*.safetensors"],
    &["*.pb", "*.ckpt"],
    &["*.npz", "*.npy", "*.tfrecord*", "*.meta"],
];

/// Archives that are a model of a kind that is not read, and a member that tells each.
const FOREIGN: [(&str, &str); 2] = [
    (
        "model.weights.h5",
        "it is a Keras .keras file, whose weights are in HDF5; export a SavedModel",
    ),
    ("data.pkl", "it is a PyTorch file, whose tensors are described by a Python pickle"),
];

/// The root file under `inner`. One at the top goes before those in folders; others are named.
pub fn find(members: &Members, inner: &str) -> Result<String, ArchiveFault> {
    let inner = checked_name(inner.as_bytes())?;
    if let Some(root) = [format!("{inner}.index"), inner.clone()]
        .into_iter()
        .find(|name| members.file(name).is_some())
    {
        return Ok(root);
    }
    let folder = if inner.is_empty() { inner.clone() } else { format!("{inner}/") };
    let names: Vec<_> = members.names().filter(|name| name.starts_with(&folder)).collect();
    let (Some(first), Some(last)) = (names.first(), names.last()) else {
        return Err(ArchiveFault::Refused(match &*inner {
            "" => "the archive holds no files".into(),
            _ => format!(
                "the archive has no {}; it has {}",
                Name(&inner),
                listed(&Vec::from_iter(members.names()))
            ),
        }));
    };
    // The folder that holds everything.
    let shared = first.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count();
    let top =
        first.as_bytes()[..shared].iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1);
    let at_top: Vec<_> = names.iter().copied().filter(|name| !name[top..].contains('/')).collect();

    let mut roots = roots_among(&at_top, &ROOTS[..3]);
    if let Some(saved_model) = roots.iter().find(|name| file_name(name) == ROOTS[0][0]) {
        return Ok((*saved_model).into());
    }
    if roots.is_empty() {
        roots = roots_among(&names, &ROOTS);
    }
    let foreign =
        || FOREIGN.iter().find(|(telling, _)| names.iter().any(|name| file_name(name) == *telling));
    Err(ArchiveFault::Refused(match (&roots[..], &names[..]) {
        ([only], _) => return Ok((*only).into()),
        ([first, ..], _) => format!(
            "the archive holds several models: {}; name one, as in ARCHIVE/{}",
            listed(&roots),
            Name(first)
        ),
        _ if foreign().is_some() => format!(
            "cannot read tensors from this file: {}",
            foreign().map_or("", |(_, what)| what)
        ),
        ([], [only]) => return Ok((*only).into()),
        _ => format!(
            "the archive holds no file that is named like a model; it has {}",
            listed(&names)
        ),
    }))
}

fn roots_among<'n>(names: &[&'n str], groups: &[&[&str]]) -> Vec<&'n str> {
    let group = |patterns: &&[&str]| {
        let patterns: Vec<_> = patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let is_root = |name: &&str| {
            patterns.iter().any(|it| it.matches(file_name(name))) && !is_of_saved_model(name, names)
        };
        Some(Vec::from_iter(names.iter().copied().filter(is_root)))
            .filter(|roots| !roots.is_empty())
    };
    groups.iter().find_map(group).unwrap_or_default()
}

/// Whether it is among the variables or the assets of a SavedModel. `names` are sorted.
fn is_of_saved_model(name: &str, names: &[&str]) -> bool {
    let mut parts = name.rsplitn(3, '/').skip(1);
    let (folder, model) = (parts.next(), parts.next().map_or(String::new(), |it| format!("{it}/")));
    matches!(folder, Some("variables" | "assets" | "assets.extra"))
        && names.binary_search(&&*(model + ROOTS[0][0])).is_ok()
}

fn file_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn listed(names: &[&str]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| Name(name).to_string()).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
