//! The folders of `src/` are the library's layers, and each uses only those before it.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 11] = [
    "base", "kernel", "io", "proto", "tensor", "catalog", "format", "weights", "model", "jobs",
    "dataset",
];

/// The first name of each path in `code` that starts at the crate's root. The file lies `depth`
/// modules below that.
fn named_from_the_root(code: &str, depth: usize) -> Vec<&str> {
    let starts = ["crate::".to_owned(), "super::".repeat(depth)];
    let after =
        starts.iter().flat_map(|start| code.match_indices(start).map(|(at, it)| at + it.len()));
    let mut names = Vec::new();
    for rest in after.map(|at| &code[at..]) {
        let (mut nesting, mut starts_item) = (0, true);
        for token in rest.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let name = token.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
            if starts_item && !name.is_empty() {
                names.push(name);
                starts_item = false;
            }
            nesting += i32::from(token.ends_with('{')) - i32::from(token.ends_with('}'));
            starts_item |= nesting == 1 && token.ends_with(',');
            if nesting <= 0 || !rest.starts_with('{') {
                break;
            }
        }
    }
    names
}

fn check(path: &Path, layer: usize, depth: usize, faults: &mut Vec<String>) {
    if path.is_dir() {
        for entry in path.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            check(&entry, layer, depth + usize::from(!entry.ends_with("mod.rs")), faults);
        }
    } else if path.extension().is_some_and(|suffix| suffix == "rs") {
        let text = fs::read_to_string(path).unwrap();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = Vec::from_iter(lines).join("\n");
        for name in named_from_the_root(&code, depth) {
            // What the root exports may come from any layer up to `model`.
            let position = |name| LAYERS.iter().position(|it| *it == name);
            if position(name).or(position("model")) > Some(layer) {
                faults.push(format!("{} uses {name}", path.display()));
            }
        }
    }
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let (src, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for entry in src.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match LAYERS.iter().position(|layer| entry.ends_with(layer)) {
            Some(layer) => check(&entry, layer, 1, &mut faults),
            None => assert!(entry.ends_with("lib.rs"), "{} is in no layer", entry.display()),
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn imports_are_found_in_every_form() {
    let code = "use crate::{Model, io::{a, b}, jobs};\nuse super::super::format::X;\nsuper::y(crate::base::Z {})";
    assert_eq!(named_from_the_root(code, 2), ["Model", "io", "jobs", "base", "format"]);
}
