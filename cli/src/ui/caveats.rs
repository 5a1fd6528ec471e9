//! Notes on why a listing is not all of a model, or not under the names that it should have.

use tensorwire::{ErrorKind, Missing, Model};
use tensorwire_tools::check_object_graph;

use super::terminal::{self, Repeated};
use crate::error::{self, Advised};

/// Says what a model lacks.
pub fn completeness(model: &Model) {
    match model.missing() {
        Ok(found) => missing(&found),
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

/// Says that the object graph cannot be read, for a command that shows what comes from it.
pub fn object_graph(model: &Model) {
    // The command tells of a file that cannot be opened anyway, and once is enough.
    if let Some(error) = check_object_graph(model).err().filter(|e| e.kind() != ErrorKind::Io) {
        terminal::warning(error::Error::from(error));
    }
}
