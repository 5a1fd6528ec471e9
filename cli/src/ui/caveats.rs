//! Notes on why a listing is not all of a model, or not under the names that it should have.

use tensorwire::{ErrorKind, Missing, MissingKind, Model};

use super::terminal::{self, Repeated};
use crate::error::Advised;

/// Says what a model lacks.
pub fn completeness(model: &Model) {
    match model.missing() {
        Ok(mut found) => {
            // The command tells of a shard that cannot be opened anyway, and once is enough.
            found.retain(|it| {
                it.kind() != MissingKind::LostNames || it.error().kind() != ErrorKind::Io
            });
            missing(&found);
        }
        Err(error) => {
            terminal::warning(format_args!(
                "cannot tell if the model is whole: {}",
                Advised(&error)
            ));
        }
    }
}

pub fn missing(all: &[Missing]) {
    let mut warnings = Repeated::new(terminal::warning, "files are missing");
    all.iter().for_each(|missing| warnings.push(missing));
    warnings.finish();
}
