//! What a graph needs from other files: the values of its variables, and a SavedModel's assets.

mod declared;
mod saver;

use std::collections::BTreeSet;
use std::path::Path;

use self::declared::Declared;
use super::checkpoint::object_graph;
use super::locate::{VARIABLES, VARIABLES_PREFIX};
use crate::base::error::{Error, ErrorKind, Excerpt, Result, error};
use crate::base::limits::Limit;
use crate::catalog::Catalog;
use crate::catalog::{Missing, MissingKind};
use crate::io::listing::path_from;
use crate::io::relative;
use crate::proto::Fields;

pub(crate) fn saved_model(catalog: &Catalog) -> Result<Vec<Missing>> {
    let meta_graphs = Declared::of_saved_model(root(catalog), catalog.limits())?;
    let mut missing = Vec::from_iter(variables(catalog, &meta_graphs)?);
    let assets: BTreeSet<&[u8]> =
        meta_graphs.iter().flat_map(|o| o.assets.iter().copied()).collect();
    catalog.limits().check(Limit::Files, assets.len() as u64, "the model's assets")?;
    if catalog.path().is_some() {
        for name in assets {
            missing.extend(asset(catalog, name)?);
        }
    }
    Ok(missing)
}

/// The names of a SavedModel's assets, below `assets/`.
pub(crate) fn assets(catalog: &Catalog) -> Result<BTreeSet<&[u8]>> {
    let meta_graphs = Declared::of_saved_model(root(catalog), catalog.limits())?;
    Ok(meta_graphs.into_iter().flat_map(|declared| declared.assets).collect())
}

pub(crate) fn meta_graph(catalog: &Catalog) -> Result<Vec<Missing>> {
    let declared = Declared::of_meta_graph(root(catalog), catalog.limits())?;
    Ok(separate(catalog, declared.variable_nodes))
}

pub(crate) fn graph(catalog: &Catalog) -> Result<Vec<Missing>> {
    Ok(separate(catalog, declared::count_variables(root(catalog))?))
}

fn root(catalog: &Catalog) -> Fields<'_> {
    Fields::new(catalog.structure(), catalog.limits())
}

fn separate(catalog: &Catalog, variables: u64) -> Vec<Missing> {
    let missing = || {
        let is_meta = |path: &&Path| path.extension().is_some_and(|suffix| suffix == "meta");
        let index = catalog.path().filter(is_meta).map(|path| path.with_extension("index"));
        let place = match index.as_deref().and_then(Path::file_name) {
            Some(name) => format!("the checkpoint that is saved beside it, {}", name.display()),
            None => "a checkpoint: an .index file and its shards".into(),
        };
        let error =
            error!(NotFound, "the graph has {}, but the values are in {place}", count(variables));
        Missing::new(MissingKind::SeparateVariables, beside(catalog, "", error))
    };
    Vec::from_iter((variables > 0).then(missing))
}

fn variables(catalog: &Catalog, meta_graphs: &[Declared<'_>]) -> Result<Option<Missing>> {
    let restored = saver::check(catalog, meta_graphs)?;
    // Where the file has no saver, TensorFlow makes one for the collection of variables.
    let unsaved = meta_graphs.iter().filter(|o| o.restore_op.is_empty() && o.has_global_variables);
    let unsaved = unsaved.map(|declared| declared.variable_nodes).max().unwrap_or(0);
    let objects = meta_graphs.iter().map(|declared| declared.variable_objects).max().unwrap_or(0);
    let total =
        if restored.variables > 0 { restored.variables.max(unsaved) } else { unsaved.max(objects) };
    let has_checkpoint = catalog.entries().any(|entry| entry.is_in_checkpoint());
    let (kind, file, error) = match restored.first_misfit {
        _ if total == 0 => return Ok(None),
        _ if catalog.path().is_none() => {
            let needs = count(total);
            let error = error!(
                NotFound,
                "the graph has {needs} in variables/; name the model's folder to read that too"
            );
            (MissingKind::UnseenVariables, "", error)
        }
        _ if !has_checkpoint && has_v1_checkpoint(catalog)? => {
            let error =
                error!(Unsupported, "the variables are a V1 checkpoint; open it by this name");
            (MissingKind::UnseenVariables, VARIABLES_PREFIX, error)
        }
        _ if !has_checkpoint => {
            let error =
                error!(NotFound, "it is missing or empty, but the graph has {}", count(total));
            let index = catalog.path().map(|root| root.with_file_name(VARIABLES));
            let advice = index.as_deref().and_then(crate::io::backup::advice);
            (MissingKind::LostVariables, VARIABLES, error.with_advice(advice))
        }
        Some(first) => {
            let more = match restored.misfits - 1 {
                0 => String::new(),
                more => format!(", and {more} more do not fit"),
            };
            let error = error!(Mismatch, "these variables are not the graph's: {first}{more}");
            (MissingKind::LostVariables, VARIABLES, error)
        }
        None => return Ok(None),
    };
    Ok(Some(Missing::new(kind, beside(catalog, file, error))))
}

fn has_v1_checkpoint(catalog: &Catalog) -> Result<bool> {
    let has = |shard| has_file(catalog, [VARIABLES_PREFIX, shard].concat().as_ref());
    Ok(has("")? || has("-00000-of-00001")?)
}

/// Whether there is anything of this name beside the root file. It is not read, so it may be a
/// folder or a stand-in from Git LFS.
fn has_file(catalog: &Catalog, name: &Path) -> Result<bool> {
    match catalog.files().open(name) {
        Err(error) if error.is_not_found() => Ok(false),
        Err(error) if error.kind() == ErrorKind::Io => Err(error),
        Ok(_) | Err(_) => Ok(true),
    }
}

fn asset(catalog: &Catalog, name: &[u8]) -> Result<Option<Missing>> {
    let (name, path) = (String::from_utf8_lossy(name), path_from(&[b"assets/", name].concat()));
    let error = match relative::contained(&name, "the asset") {
        Ok(_) if has_file(catalog, &path)? => return Ok(None),
        Ok(_) => {
            beside(catalog, &path, error!(NotFound, "the graph needs this asset, which is missing"))
        }
        Err(_) => {
            let error = error!(Forbidden, "the asset \"{}\" is not in assets/", Excerpt(&name));
            beside(catalog, "", error)
        }
    };
    Ok(Some(Missing::new(MissingKind::LostAsset, error)))
}

/// Places an error in a file beside the root file, or without a name in the root file itself.
fn beside(catalog: &Catalog, name: impl AsRef<Path>, error: Error) -> Error {
    match (catalog.path(), name.as_ref()) {
        (None, _) => error,
        (Some(root), name) if name.as_os_str().is_empty() => error.in_file(root),
        (Some(root), name) => error.in_file(&root.with_file_name(name)),
    }
}

fn count(variables: u64) -> String {
    format!("{variables} variable{}", if variables == 1 { "" } else { "s" })
}

/// TF2 restores its object graph even where it has no variable.
fn is_variable_key(key: &[u8]) -> bool {
    key != object_graph::KEY.as_bytes()
}
