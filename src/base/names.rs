//! Names of tensors: near ones to suggest, and distinct ones for those that repeat.

use std::collections::{HashMap, HashSet};

use super::error::{Error, Excerpt, error};

/// The error for `wanted`, which is none of `names`.
pub(crate) fn not_found<'n>(names: impl Iterator<Item = &'n str>, wanted: &str) -> Error {
    let near: Vec<_> = similar_names(names, wanted)
        .into_iter()
        .map(|name| format!("\"{}\"", Excerpt(name)))
        .collect();
    match near.is_empty() {
        true => error!(NotFound, "no tensor has this name"),
        false => error!(NotFound, "no tensor has this name; did you mean {}?", near.join(" or ")),
    }
}

/// The few of `names` that contain `wanted` or else are closest to it, the best first.
fn similar_names<'n>(names: impl IntoIterator<Item = &'n str>, wanted: &str) -> Vec<&'n str> {
    const SHOWN: usize = 3;
    const LONGEST: usize = 1000;
    // An edit distance takes time for each pair of characters, so only so many are compared.
    let mut pairs_left: usize = 1 << 28;
    let wanted = wanted.to_lowercase();
    let tolerated = 2 + wanted.len() / 4;
    let mut best: Vec<(bool, usize, &str)> = Vec::new();
    for name in names.into_iter().filter(|name| name.len() <= LONGEST) {
        let (lowercase, pairs) = (name.to_lowercase(), name.len().saturating_mul(wanted.len()));
        let extra = lowercase.len().abs_diff(wanted.len());
        let is_mistyped = !lowercase.contains(&wanted);
        let distance = if !is_mistyped {
            extra
        } else if extra <= tolerated && pairs <= pairs_left {
            pairs_left -= pairs;
            match strsim::osa_distance(&lowercase, &wanted) {
                distance if distance <= tolerated => distance,
                _ => continue,
            }
        } else {
            continue;
        };
        if let Err(at) = best.binary_search(&(is_mistyped, distance, name)) {
            best.insert(at, (is_mistyped, distance, name));
            best.truncate(SHOWN);
        }
    }
    best.into_iter().map(|(.., name)| name).collect()
}

#[test]
fn a_name_that_was_cut_short_comes_before_those_of_other_layers() {
    let names =
        ["layer.0.dense.weight", "layer.0.dense.bias", "layer.1.dense.bias", "layer.2.dense"];
    let expected = ["layer.0.dense.bias", "layer.0.dense.weight", "layer.2.dense"];
    assert_eq!(similar_names(names, "layer.0.dense"), expected);
}

/// Makes repeated names distinct: `w`, `w#2`, `w#3`. A name that occurs once never changes.
pub fn distinct_names(names: &[impl AsRef<str>]) -> Vec<String> {
    let given: HashSet<&str> = names.iter().map(AsRef::as_ref).collect();
    let mut last_numbers = HashMap::<&str, u64>::new();
    let mut distinct = Vec::with_capacity(names.len());
    for name in names.iter().map(AsRef::as_ref) {
        let number = last_numbers.entry(name).or_default();
        distinct.push(loop {
            *number += 1;
            if *number == 1 {
                break name.to_string();
            }
            let numbered = format!("{name}#{number}");
            if !given.contains(&*numbered) {
                break numbered;
            }
        });
    }
    distinct
}

#[test]
fn a_made_up_name_never_takes_a_real_one() {
    let names = ["w", "w", "w#2", "w", "w#2"];
    assert_eq!(distinct_names(&names), ["w", "w#3", "w#2", "w#4", "w#2#2"]);
}
