//! Says why tensors cannot be read: once for each, or once for a whole file.

use tensorwire::jobs::UnreadableFiles;

use super::terminal::{self, Repeated};
use super::text::Plural;
use crate::error::Advised;

/// Errors for standard error.
pub struct Unreadable {
    files: UnreadableFiles,
    tensors: Repeated,
}

impl Unreadable {
    pub fn new() -> Self {
        let tensors = Repeated::new(terminal::error, "tensors cannot be read");
        Self { files: UnreadableFiles::default(), tensors }
    }

    pub fn push(&mut self, error: &tensorwire::Error) {
        if !self.files.add(error) {
            self.tensors.push(Advised(error));
        }
    }

    /// Prints the errors, and returns whether there were any.
    pub fn finish(self) -> bool {
        let mut files = Repeated::new(terminal::error, "files cannot be read");
        self.files.iter().for_each(|(error, tensors)| files.push(whole_file(error, tensors)));
        files.finish() + self.tensors.finish() > 0
    }
}

/// The error of a file's first tensor, and how many tensors share it.
pub fn whole_file(error: &tensorwire::Error, tensors: u64) -> String {
    match (Advised(error), tensors - 1) {
        (error, 0) => error.to_string(),
        (error, more) => format!("{error}; likewise {} in this file", Plural(more, "more tensor")),
    }
}
