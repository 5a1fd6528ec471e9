//! Standard output, and messages on standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use console::{StyledObject, style};

use crate::ui::text::{self, Count, Safe};

/// Buffered standard output. Flush it at the end, or a failed write goes unnoticed.
pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    // A terminal gets whole lines at once, so that they mix well with messages and progress.
    let capacity = if io::stdout().is_terminal() { 0 } else { 1 << 16 };
    BufWriter::with_capacity(capacity, io::stdout().lock())
}

/// Standard output for a command whose exit status is its answer, and which so must run to its end.
pub fn stdout_until_closed() -> impl Write {
    IgnoreClosedPipe(Some(stdout()))
}

/// Discards output once its reader has left.
struct IgnoreClosedPipe<W>(Option<W>);

impl<W: Write> IgnoreClosedPipe<W> {
    fn attempt(&mut self, action: impl FnOnce(&mut W) -> io::Result<()>) -> io::Result<()> {
        match self.0.as_mut().map(action) {
            Some(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => self.0 = None,
            Some(result) => result?,
            None => {}
        }
        Ok(())
    }
}

impl<W: Write> Write for IgnoreClosedPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush)
    }
}

pub fn error(message: impl Display) {
    say(style("error").red(), message);
}

pub fn warning(message: impl Display) {
    say(style("warning").yellow(), message);
}

pub fn note(message: impl Display) {
    say(style("note").cyan(), message);
}

fn say(label: StyledObject<&str>, message: impl Display) {
    let message = text::message(message);
    let line = format!("{}: {}\n", label.bold().for_stderr(), Safe(&message));
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Messages of one kind, of which a file can cause millions. It prints the first few.
pub struct MessageGroup {
    say: fn(String),
    what: &'static str,
    first: Vec<String>,
    count: u64,
}

impl MessageGroup {
    const SHOWN: usize = 10;

    /// `what` completes "and 5 more …".
    pub fn new(say: fn(String), what: &'static str) -> Self {
        Self { say, what, first: Vec::new(), count: 0 }
    }

    pub fn push(&mut self, message: impl Display) {
        self.count += 1;
        if self.first.len() < Self::SHOWN {
            self.first.push(text::message(message));
        }
    }

    /// Prints the messages, and returns how many there were in all.
    pub fn finish(self) -> u64 {
        self.first.into_iter().for_each(self.say);
        if let more @ 1.. = self.count.saturating_sub(Self::SHOWN as u64) {
            (self.say)(format!("and {} more {}", Count(more), self.what));
        }
        self.count
    }
}
