//! Paths with wildcards, as `tf.io.gfile.glob` has them.

use std::path::{Component, Path, PathBuf};

use crate::base::error::{Error, Result, error};
use crate::io::input::{Input, Place};
use crate::io::tree::{Kind, Tree};

/// The files that an input stands for, sorted by name. A path that exists is no pattern.
pub(super) fn expand(input: Input) -> Result<Vec<Input>> {
    let tree = match &input.place {
        Place::Disk(_) => Tree::default(),
        // Asking about a plain name would take a request. Opening it later tells as much.
        Place::Store(store) if has_wildcards(input.name()) => Tree::of(&**store),
        Place::Store(_) | Place::Resolver(_) | Place::Alone(_) => return Ok(vec![input]),
    };
    let paths = match tree.find(input.name())? {
        None if has_wildcards(input.name()) => search(&tree, input.name())?,
        _ => vec![input.name().into()],
    };
    if paths.is_empty() {
        let cause =
            std::io::Error::new(std::io::ErrorKind::NotFound, "no file matches the pattern");
        return Err(Error::io("find the records", cause).in_file(input.name()));
    }
    paths.iter().try_for_each(|path| refuse_folder(&tree, path))?;
    Ok(paths.into_iter().map(|path| input.clone().named(path)).collect())
}

pub(super) fn refuse_folder(tree: &Tree<'_>, path: &Path) -> Result<()> {
    if tree.kind(path).is_ok_and(|kind| kind == Kind::Folder) {
        let example = path.join("*.tfrecord");
        let error =
            error!(Mismatch, "this is a folder: name its files, as in {}", example.display());
        return Err(error.in_file(path));
    }
    Ok(())
}

fn has_wildcards(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

fn search(tree: &Tree<'_>, pattern: &Path) -> Result<Vec<PathBuf>> {
    let is_literal = |part: &Path| {
        !has_wildcards(part) && (cfg!(windows) || !part.to_string_lossy().contains('\\'))
    };
    let start = pattern.ancestors().find(|&folder| is_literal(folder)).unwrap_or(Path::new(""));
    let mut found = vec![start.to_owned()];
    let mut parts = pattern.strip_prefix(start).unwrap_or(pattern).components().peekable();
    while let Some(part) = parts.next() {
        let (wanted, mut next) =
            (Vec::from_iter(part.as_os_str().to_string_lossy().chars()), vec![]);
        for folder in found {
            if part == Component::ParentDir {
                next.push(folder.join(part));
                continue;
            }
            for (name, &kind) in
                tree.entries_if_any(&folder).map_err(|e| e.in_file(&folder))?.iter()
            {
                let is_wanted = kind == Kind::Folder || parts.peek().is_none();
                if is_wanted && matches(&wanted, &Vec::from_iter(name.to_string_lossy().chars())) {
                    next.push(folder.join(name));
                }
            }
        }
        found = next;
    }
    Ok(found)
}

/// As `fnmatch`. Only the last `*` is ever tried again, so the time is at most the product of the lengths.
fn matches(mut pattern: &[char], mut name: &[char]) -> bool {
    let mut last_star = None;
    loop {
        match (pattern, name) {
            ([], []) => return true,
            (['*', rest @ ..], _) => (pattern, last_star) = (rest, Some((rest, name))),
            _ => match (name.first().and_then(|&it| after_one(pattern, it)), last_star) {
                (Some(rest), _) => (pattern, name) = (rest, &name[1..]),
                (None, Some((rest, [_, later @ ..]))) => {
                    (pattern, name, last_star) = (rest, later, Some((rest, later)));
                }
                (None, _) => return false,
            },
        }
    }
}

/// What is left of `pattern` if its first item matches `letter`.
fn after_one(pattern: &[char], letter: char) -> Option<&[char]> {
    if let Some((is_member, rest)) = pattern.strip_prefix(&['[']).and_then(|it| class(it, letter)) {
        return is_member.then_some(rest);
    }
    match pattern {
        ['?', rest @ ..] => Some(rest),
        _ => literal(pattern).filter(|&(own, _)| own == letter).map(|(_, rest)| rest),
    }
}

fn literal(pattern: &[char]) -> Option<(char, &[char])> {
    match *pattern {
        ['\\', letter, ref rest @ ..] | [letter, ref rest @ ..] => Some((letter, rest)),
        [] => None,
    }
}

/// Whether a class such as `a-z]` has `letter`, and what follows it. Nothing if it is never closed.
fn class(pattern: &[char], letter: char) -> Option<(bool, &[char])> {
    let is_negated = matches!(pattern, ['!' | '^', ..]);
    let (mut rest, mut is_member) = (&pattern[usize::from(is_negated)..], false);
    loop {
        let (low, after) = literal(rest)?;
        let (high, after) = match after {
            ['-', end @ ..] if !matches!(end, [] | [']', ..]) => literal(end)?,
            _ => (low, after),
        };
        is_member |= (low..=high).contains(&letter);
        match after {
            [']', after @ ..] => return Some((is_member != is_negated, after)),
            _ => rest = after,
        }
    }
}
