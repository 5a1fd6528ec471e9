//! The other files in the folder or the archive of a model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Kind, NoteKind, Report, loadable};
use crate::base::error::error;
use crate::io::input::Place;
use crate::io::siblings::Siblings;
use crate::io::tree::name_of;
use crate::{Error, Format, Input, Limit, Model, Result};

/// Notes the files that are not among `named`. If the user gave a folder or an archive, it also
/// looks at every file in that.
pub(super) fn check(model: &Model, named: &HashSet<PathBuf>, report: &mut Report) {
    if model.format() == Format::Npz {
        let what = loadable::by_contents(&model.root_file(), true, model.limits());
        unaudited(model.path(), what, report);
    }
    if let Some(top) = given_folder(model) {
        Walk { model, top, named, is_thorough: true }.run(report);
    } else if let (Some(folder), Siblings::Disk(_)) =
        (model.path().and_then(Path::parent), &model.catalog.files().siblings)
    {
        Walk { model, top: model.input.clone().named(folder), named, is_thorough: false }
            .run(report);
    }
}

/// The folder or the archive that the model was found in, unless the user named the model itself.
fn given_folder(model: &Model) -> Option<Input> {
    let (given, root) = (model.input.name(), model.input_files().next());
    if root == Some(given) {
        return None;
    }
    let is_folder = |it: &Input| list(it, given).is_ok_and(|names| !names.is_empty());
    // An archive is a store in which its own path is a folder.
    if let Siblings::Store(store, _) = &model.catalog.files().siblings
        && let inside = Input::store(store.clone(), &name_of(given))
        && is_folder(&inside)
    {
        return Some(inside);
    }
    let is_above_root = root.is_some_and(|root| root.starts_with(given));
    (is_above_root || is_folder(&model.input)).then(|| model.input.clone())
}

/// The paths in a folder, in the same place as `top`, and whether each is a folder and no link.
fn list(top: &Input, folder: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let entries = match &top.place {
        Place::Disk(_) => {
            fs::read_dir(Path::new(".").join(top.anchor.locate(folder))).and_then(|entries| {
                let entry =
                    |it: fs::DirEntry| Ok((folder.join(it.file_name()), it.file_type()?.is_dir()));
                entries.map(|it| it.and_then(entry)).collect()
            })
        }
        Place::Store(store) => store.list(name_of(folder).trim_end_matches('/')).map(|names| {
            let names = names.iter().filter(|it| !matches!(it.trim_matches('/'), "" | "." | ".."));
            names.map(|it| (folder.join(it.trim_matches('/')), it.ends_with('/'))).collect()
        }),
        Place::Resolver(_) | Place::Alone(_) => Err(io::ErrorKind::Unsupported.into()),
    };
    let mut entries: Vec<_> = entries.map_err(|error| Error::io("list the folder", error))?;
    entries.sort();
    Ok(entries)
}

struct Walk<'a> {
    model: &'a Model,
    top: Input,
    named: &'a HashSet<PathBuf>,
    /// Whether to enter every folder and look into each file, or only to note their names.
    is_thorough: bool,
}

impl Walk<'_> {
    fn run(&self, report: &mut Report) {
        let top = self.top.name();
        let mut own: HashSet<_> = self.named.iter().flat_map(|file| file.ancestors()).collect();
        own.insert(top);
        // A folder that holds nothing of the model is noted as one file.
        let note = |path: &Path, end: &str, report: &mut Report| {
            if !own.contains(path) && path.parent().is_some_and(|it| own.contains(it)) {
                let name = path.strip_prefix(top).unwrap_or(path).display();
                report.note(NoteKind::UnnamedFiles, &format!("{name}{end}"));
            }
        };
        let (mut pending, mut seen) = (vec![(top.to_owned(), true)], 0);
        while let Some((path, is_folder)) = pending.pop() {
            seen += u64::from(self.is_thorough && !own.contains(&*path));
            if let Err(error) = self.model.limits().check(Limit::Files, seen, "searching it") {
                return report.fail(error.in_file(top));
            }
            if !is_folder {
                note(&path, "", report);
                if self.is_thorough && self.model.input_files().next() != Some(&path) {
                    unaudited(Some(&path), self.judge(&path), report);
                }
                continue;
            }
            let entries = list(&self.top, &path);
            if !entries.as_ref().is_ok_and(Vec::is_empty) {
                note(&path, "/", report);
            }
            // Git's objects are copies of the files, under names that nothing loads.
            let is_gits = path.ends_with(".git/objects") || path.ends_with(".git/lfs");
            let is_wanted = own.contains(&*path) || self.is_thorough && !is_gits;
            match entries {
                _ if !is_wanted => {}
                Ok(entries) => pending.extend(entries.into_iter().rev()),
                Err(error) if self.is_thorough => unaudited(Some(&path), Err(error), report),
                Err(error) => report.note(NoteKind::UnnamedFiles, &format!("({error})")),
            }
        }
    }

    /// What a file is, if a framework could load it.
    fn judge(&self, path: &Path) -> Result<Option<&'static str>> {
        let locate = |path| self.top.anchor.locate(path);
        if self.top.is_on_disk() && locate(path).is_dir() {
            // No link to a folder is followed: what it leads to inside is searched anyway.
            let real = [path, self.top.name()].map(|it| locate(it).canonicalize());
            return match real {
                [Ok(folder), Ok(top)] if folder.starts_with(&top) => Ok(None),
                _ => Err(error!(Forbidden, "it is a link to a folder outside")),
            };
        }
        let file = || self.top.clone().named(path).file();
        if let Some(what) = loadable::by_name(path) {
            return Ok(
                Some(what).filter(|_| !file().is_ok_and(|it| loadable::is_macos_fork(path, &*it)))
            );
        }
        match file() {
            Ok(file) => {
                loadable::by_contents(&file, self.named.contains(path), self.model.limits())
            }
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn unaudited(path: Option<&Path>, what: Result<Option<&str>>, report: &mut Report) {
    let detail = match what {
        Ok(None) => return,
        Ok(Some(what)) => format!("is {what}, which was not audited"),
        Err(error) => format!("could not be looked at: {error}"),
    };
    report.add(Kind::Unaudited, detail, |it| it.file = path.map(Into::into));
}
