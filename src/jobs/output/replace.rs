//! Replaces the several files of one model, all or none, although each rename moves only one.
//!
//! ```text
//! 1. the old root file, and then its parts   ->  ROOT.tensorwire-old/
//! 2. the new parts, and then the root file   ->  their places
//! 3. ROOT.tensorwire-old/ is removed
//! ```
//!
//! While a root file is in place, its parts are too. While there is none, no reader can take a
//! mixture for a model, and moving the backup's files back restores the old one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{StagedFile, file_key, key_of};
use crate::io::backup;

/// `fs::rename`, or a test's, which fails.
type Rename<'a> = &'a mut dyn FnMut(&Path, &Path) -> io::Result<()>;

/// The sole right, among threads and processes, to replace the model whose root file is `root`.
pub struct Replacement {
    root: PathBuf,
    backup: PathBuf,
    lock: (File, PathBuf),
}

impl Replacement {
    /// Waits for any other, and undoes one that was killed.
    pub fn begin(root: PathBuf) -> io::Result<Self> {
        let beside = |suffix: &str| {
            let mut path = root.clone();
            path.as_mut_os_string().push(suffix);
            path
        };
        let (backup, path) = (beside(backup::SUFFIX), beside(".tensorwire-lock"));
        let this = Self { root, backup, lock: (lock(&path)?, path) };
        this.restore(&mut |from, to| fs::rename(from, to)).map(|()| this)
    }

    /// Puts the `new` files in place, of which the root is the last, and removes the `obsolete` ones.
    pub fn finish(
        self,
        new: &[StagedFile],
        obsolete: &[PathBuf],
        rename: Rename<'_>,
    ) -> io::Result<()> {
        fs::create_dir(&self.backup)?;
        let mut placed = 0;
        let mut replace = || {
            for old in new.iter().rev().map(|file| &file.path).chain(obsolete) {
                match rename(old, &self.in_backup(old)) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    moved => moved?,
                }
            }
            new.iter()
                .try_for_each(|file| rename(&file.temporary, &file.path).map(|()| placed += 1))
        };
        // What the cleaning up fails to do, the next replacement does.
        replace().map(|()| _ = self.discard()).inspect_err(|_| {
            new[..placed].iter().for_each(|file| _ = fs::remove_file(&file.path));
            _ = self.restore(rename);
        })
    }

    fn restore(&self, rename: Rename<'_>) -> io::Result<()> {
        if !self.backup.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(());
        }
        if !fs::exists(&self.root)? {
            let mut old = self.backup.read_dir()?.collect::<io::Result<Vec<_>>>()?;
            // Whoever made the folder must not get other files replaced.
            let prefix = self.root.file_stem().unwrap_or_default().as_encoded_bytes();
            old.retain(|file| file.file_name().as_encoded_bytes().starts_with(prefix));
            old.sort_by_key(|file| self.root.ends_with(file.file_name()));
            for file in old {
                rename(&file.path(), &self.root.with_file_name(file.file_name()))?;
            }
        }
        self.discard()
    }

    /// Removes the old root file first, so that half a backup is never taken for a whole one.
    fn discard(&self) -> io::Result<()> {
        _ = fs::remove_file(self.in_backup(&self.root));
        fs::remove_dir_all(&self.backup)
    }

    fn in_backup(&self, file: &Path) -> PathBuf {
        self.backup.join(file.file_name().unwrap_or_default())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.lock.1);
        // Closing would not release it while a forked child has the file too.
        _ = self.lock.0.unlock();
    }
}

fn lock(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().append(true).create(true).open(path)?;
        match file.lock() {
            // Some cluster file systems have no locks, and one writer must still be able to save.
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            locked => locked?,
        }
        // The last holder removes the file, and a lock on that one excludes nobody.
        let held = key_of(path, &file.metadata()?);
        if file_key(path).is_some_and(|named| named == held) {
            return Ok(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::Write;

    use super::super::Outputs;
    use super::*;
    use crate::Model;

    type Files = BTreeMap<String, String>;

    /// The files of an old model and of a new one, each with its root file last.
    const MODELS: [[&[&str]; 2]; 4] = [
        [&["m.data-0-of-1", "m.index"], &["m.data-0-of-1", "m.index"]],
        [
            &["m.data-0-of-2", "m.data-1-of-2", "m.index"],
            &["m.data-0-of-2", "m.data-1-of-2", "m.index"],
        ],
        [&["m.data-0-of-2", "m.data-1-of-2", "m.index"], &["m.data-0-of-1", "m.index"]],
        [&["m.onnx.data", "m.onnx"], &["m.onnx.data", "m.onnx"]],
    ];

    fn filled(names: &[&str], text: &str) -> Files {
        names.iter().map(|&name| (name.into(), text.into())).collect()
    }

    fn contents(folder: &Path) -> Files {
        let read = |file: fs::DirEntry| {
            (
                file.file_name().into_string().unwrap(),
                fs::read_to_string(file.path()).unwrap_or_default(),
            )
        };
        folder.read_dir().unwrap().map(|file| read(file.unwrap())).collect()
    }

    /// Replaces `old` by `new` in a new folder. Calls `before` with the number of each rename.
    fn replace(
        [old, new]: [&[&str]; 2],
        mut before: impl FnMut(usize, &Path) -> io::Result<()>,
    ) -> (tempfile::TempDir, io::Result<()>) {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &&str| folder.path().join(name);
        old.iter().for_each(|name| fs::write(path(name), "old").unwrap());
        let root = path(new.last().unwrap());
        let outputs = Outputs::new(&root, None, &()).unwrap();
        let stage = |name| outputs.stage(&path(name), |out| out.write_all(b"new")).unwrap().0;
        let (staged, mut numbers) = (Vec::from_iter(new.iter().map(stage)), 0..);
        let obsolete = Vec::from_iter(old.iter().filter(|it| !new.contains(it)).map(path));
        let result = Replacement::begin(root.clone()).unwrap().finish(
            &staged,
            &obsolete,
            &mut |from, to| {
                before(numbers.next().unwrap(), folder.path()).and_then(|()| fs::rename(from, to))
            },
        );
        (folder, result)
    }

    fn fail_if(fails: bool) -> io::Result<()> {
        if fails { Err(ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    }

    #[test]
    fn whichever_rename_fails_only_the_old_files_remain() {
        for [old, new] in MODELS.into_iter().chain([[&[], MODELS[0][1]]]) {
            for failing in 0.. {
                let (folder, result) = replace([old, new], |number, _| fail_if(number == failing));
                if result.is_ok() {
                    assert_eq!(contents(folder.path()), filled(new, "new"));
                    assert!(failing >= old.len() + new.len());
                    break;
                }
                assert_eq!(contents(folder.path()), filled(old, "old"));
            }
        }
    }

    /// What a kill would leave is what each rename finds, those that undo a failure too.
    #[test]
    fn before_any_rename_the_old_model_is_there_or_comes_back_as_advised() {
        for [old, new] in MODELS {
            let root = old.last().unwrap();
            let inspect = |folder: &Path| {
                let mut found = contents(folder);
                if !found.contains_key(*root) {
                    let backup = folder.join(format!("{root}{}", backup::SUFFIX));
                    for path in [folder.into(), folder.join(root)] {
                        let error = Model::open(path).unwrap_err().to_string();
                        assert!(
                            error.contains(&format!("move the files in {}", backup.display())),
                            "{error}"
                        );
                    }
                    found.extend(contents(&backup));
                }
                found.retain(|name, _| old.contains(&&**name));
                assert_eq!(found, filled(old, "old"));
            };
            for failing in 0..7 {
                _ = replace([old, new], |number, folder| {
                    inspect(folder);
                    fail_if(number == failing)
                });
            }
        }
    }

    #[test]
    fn the_next_replacement_restores_what_one_could_not() {
        for [old, new] in MODELS {
            for first in 0..old.len() + new.len() {
                let (folder, result) = replace([old, new], |number, _| fail_if(number >= first));
                assert!(result.is_err());
                drop(Replacement::begin(folder.path().join(old.last().unwrap())).unwrap());
                assert_eq!(contents(folder.path()), filled(old, "old"));
            }
        }
    }

    #[test]
    fn a_backup_beside_a_whole_model_is_only_removed() {
        let folder = tempfile::tempdir().unwrap();
        let backup = folder.path().join("m.onnx.tensorwire-old");
        fs::create_dir(&backup).unwrap();
        fs::write(backup.join("m.onnx.data"), "old").unwrap();
        MODELS[3][1].iter().for_each(|name| fs::write(folder.path().join(name), "new").unwrap());
        drop(Replacement::begin(folder.path().join("m.onnx")).unwrap());
        assert_eq!(contents(folder.path()), filled(MODELS[3][1], "new"));
    }

    #[test]
    fn one_replacement_runs_at_a_time() {
        let (folder, alone) = (tempfile::tempdir().unwrap(), std::sync::Mutex::new(()));
        let root = folder.path().join("m.index");
        let take_turns = || {
            for _ in 0..200 {
                let _replacement = Replacement::begin(root.clone()).unwrap();
                let _alone = alone.try_lock().unwrap();
                std::thread::yield_now();
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(take_turns)));
        assert!(contents(folder.path()).is_empty());
    }
}
