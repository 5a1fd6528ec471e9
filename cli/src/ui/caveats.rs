//! Tells standard error what a model lacks, and why tensors cannot be read.

use std::fmt::Display;

use tensorwire::jobs::UnreadableFiles;
use tensorwire::{ErrorKind, Missing, MissingKind, Model};

use super::terminal::{self, MessageGroup};
use super::text::Plural;
use crate::error::WithAdvice;

/// Says what a model lacks.
pub fn completeness(model: &Model) {
    // A shard that cannot be opened is reported with its tensors, and once is enough.
    let is_told =
        |it: &Missing| (it.kind(), it.error().kind()) == (MissingKind::LostNames, ErrorKind::Io);
    match model.missing() {
        Ok(found) => missing(found.iter().filter(|it| !is_told(it))),
        Err(e) => {
            terminal::warning(format!("cannot tell if the model is whole: {}", WithAdvice(&e)))
        }
    }
}

pub fn missing(all: impl IntoIterator<Item: Display>) {
    let mut warnings = MessageGroup::new(terminal::warning, "files are missing");
    all.into_iter().for_each(|missing| warnings.push(missing));
    warnings.finish();
}

/// Gathers errors, to print one for each tensor, or one for a whole file.
pub struct ReadErrors {
    files: UnreadableFiles,
    tensors: MessageGroup,
}

impl ReadErrors {
    pub fn new() -> Self {
        let tensors = MessageGroup::new(terminal::error, "tensors cannot be read");
        Self { files: UnreadableFiles::default(), tensors }
    }

    pub fn push(&mut self, error: &tensorwire::Error) {
        if !self.files.add(error) {
            self.tensors.push(WithAdvice(error));
        }
    }

    /// Prints the errors, and returns whether there were any.
    pub fn finish(self) -> bool {
        let mut files = MessageGroup::new(terminal::error, "files cannot be read");
        self.files.iter().for_each(|(error, tensors)| files.push(whole_file(error, tensors)));
        files.finish() + self.tensors.finish() > 0
    }
}

/// The error of a file's first tensor, and how many tensors share it.
pub fn whole_file(error: &tensorwire::Error, tensors: u64) -> String {
    match (WithAdvice(error), tensors - 1) {
        (error, 0) => error.to_string(),
        (error, more) => format!("{error}; likewise {} in this file", Plural(more, "more tensor")),
    }
}
