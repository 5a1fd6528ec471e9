//! Notes on why a listing is not all of a model, or not under the names that it should have.

use std::fmt::Display;

use tensorwire::{ErrorKind, Missing, MissingKind, Model};

use super::terminal::{self, Repeated};
use crate::error::Advised;

/// Says what a model lacks.
pub fn completeness(model: &Model) {
    // The command tells of a shard that cannot be opened anyway, and once is enough.
    let is_told =
        |it: &Missing| (it.kind(), it.error().kind()) == (MissingKind::LostNames, ErrorKind::Io);
    match model.missing() {
        Ok(found) => missing(found.iter().filter(|it| !is_told(it))),
        Err(e) => terminal::warning(format!("cannot tell if the model is whole: {}", Advised(&e))),
    }
}

pub fn missing(all: impl IntoIterator<Item: Display>) {
    let mut warnings = Repeated::new(terminal::warning, "files are missing");
    all.into_iter().for_each(|missing| warnings.push(missing));
    warnings.finish();
}
