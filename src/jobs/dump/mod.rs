//! Protobuf messages of any size as text, in little memory.
//!
//! Nothing is decoded into structs. One pass checks a message, and a second goes back and forth in
//! the file to print its fields in order.
//!
//! ```
//! use tensorwire::jobs::dump::{Dumper, MessageFile, MessageType};
//!
//! let mut file = MessageFile::open("testdata/mlp.onnx", &Default::default())?;
//! let dumper = Dumper::new().message_type(MessageType::named("onnx.ModelProto")).elide_above(256);
//! let mut text = Vec::new();
//! dumper.write(&mut file, &mut text)?;
//! assert!(String::from_utf8(text)?.contains("# raw_data: 2048 bytes elided"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod file;
mod known;
mod printer;
mod record;
mod survey;
mod unknown;

use std::fmt;
use std::io::Write;

pub use self::file::MessageFile;
use self::printer::Printer;
use self::survey::Stored;
use crate::Limits;
use crate::jobs::protobuf::error::Result;
pub use crate::jobs::protobuf::error::{Error, Fault};
use crate::jobs::protobuf::pages::{Pages, Span};
use crate::jobs::protobuf::scan::Depth;
use crate::jobs::protobuf::schema::Schema;
use crate::jobs::protobuf::{check, tables};

/// A type of message whose fields are known by name.
#[derive(Clone, Copy)]
pub struct MessageType(&'static Schema);

impl MessageType {
    /// Every type.
    pub fn all() -> impl Iterator<Item = Self> {
        tables::ROOTS.iter().map(|&schema| Self(schema))
    }

    /// The type with this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|known| known.name() == name)
    }

    /// The full protobuf name, such as `onnx.ModelProto`.
    pub fn name(self) -> &'static str {
        self.0.name
    }
}

impl fmt::Debug for MessageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How a file holds its messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framing {
    /// The file is one message.
    #[default]
    Single,
    /// Each message follows its length, a varint.
    Delimited,
    /// Each message is a record of a TFRecord file.
    Records,
}

/// Writes messages in protobuf's text format.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Dumper {
    message_type: Option<MessageType>,
    framing: Framing,
    elide_above: Option<u64>,
    limits: Limits,
}

impl Dumper {
    /// Prints one message, in full, with its fields by number.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives fields and enum values the names that they have in this type.
    pub fn message_type(self, message_type: Option<MessageType>) -> Self {
        Self { message_type, ..self }
    }

    /// Says how the file holds its messages.
    pub fn framing(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    /// Writes a comment in place of each string, or list of numbers or bytes, that takes more
    /// than `bytes` in the file.
    pub fn elide_above(self, bytes: u64) -> Self {
        Self { elide_above: Some(bytes), ..self }
    }

    /// Bounds the nesting, and the memory for sorting maps and merging repeated fields.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Writes each message of `file` up to the first damaged one. `out` should be buffered.
    pub fn write(&self, file: &mut MessageFile, out: &mut dyn Write) -> Result<()> {
        if self.framing != Framing::Records && record::has_header(&mut file.pages) {
            return Err(Error::Records);
        }
        match self.write_all(&mut file.pages, out) {
            Err(error @ Error::Malformed(_)) => {
                let other = file.checkpoint_part().map(Error::Checkpoint);
                Err(other.or_else(|| file.array_format().map(Error::Arrays)).unwrap_or(error))
            }
            written => written,
        }
    }

    fn write_all(&self, pages: &mut Pages, out: &mut dyn Write) -> Result<()> {
        let mut rest = pages.whole();
        let printer =
            &mut Printer::new(pages, out, self.elide_above.unwrap_or(u64::MAX), &self.limits);
        let take: fn(&mut Pages, &mut Span) -> Result<Span> = match self.framing {
            Framing::Single if rest.is_empty() && self.message_type.is_none() => {
                return Err(Error::Empty);
            }
            Framing::Single => {
                self.check(printer.pages, rest)?;
                return self.print(printer, rest);
            }
            Framing::Delimited => Pages::take_delimited,
            Framing::Records => record::take,
        };
        let mut index = 0u64;
        while !rest.is_empty() {
            let message = take(printer.pages, &mut rest)?;
            self.check(printer.pages, message)?;
            printer.comment(format_args!("message {index}: {} bytes", message.len()))?;
            self.print(printer, message)?;
            index += 1;
        }
        Ok(())
    }

    fn check(&self, pages: &mut Pages, message: Span) -> Result<()> {
        let depth = Depth::new(&self.limits);
        match self.message_type {
            Some(MessageType(schema)) => check::message(pages, schema, message, depth),
            None => check::fields(pages, message, depth),
        }
    }

    fn print(&self, printer: &mut Printer<'_>, message: Span) -> Result<()> {
        let depth = Depth::new(&self.limits);
        match self.message_type {
            Some(MessageType(schema)) => {
                printer.message(Stored { schema, parts: &[message], depth })
            }
            None => printer.unknown_fields(message),
        }
    }
}
