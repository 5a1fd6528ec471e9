//! Protobuf messages of any size as text, in little memory.
//!
//! Nothing is decoded into structs. One pass checks a message, and a second goes back and forth in
//! the file to print its fields in order.
//!
//! ```
//! use tensorwire::jobs::dump::Dumper;
//!
//! let dumper = Dumper::new().message_type(Some("onnx.ModelProto"))?.elide_above(256);
//! let mut text = Vec::new();
//! dumper.write("testdata/mlp.onnx", &Default::default(), &mut text)?;
//! assert!(String::from_utf8(text)?.contains("# raw_data: 2048 bytes elided"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod known;

use std::ops::Range;
use std::{fmt, io};

use crate::base::error::error;
use crate::format::tf::record;
use crate::io::Window;
use crate::jobs::protobuf::{ProtobufFile, StoredMessage, tables};
use crate::model::RootFile;
use crate::proto::ranged::Bytes;
use crate::proto::text::Printer;
use crate::proto::varint;
use crate::{Error, Input, Options, Remedy, Result};

/// The full names of the types whose fields are known, such as `onnx.ModelProto`.
pub fn message_types() -> Vec<&'static str> {
    tables::ROOTS.iter().map(|schema| schema.name).collect()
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
    /// A position in [`tables::ROOTS`].
    message_type: Option<usize>,
    framing: Framing,
    elide_above: Option<u64>,
}

impl Dumper {
    /// Prints one message, in full, with its fields by number.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives fields and enum values the names that they have in one of the [`message_types`].
    pub fn message_type(self, name: Option<&str>) -> Result<Self> {
        let find = |name| {
            let found = tables::ROOTS.iter().position(|schema| schema.name == name);
            found.ok_or_else(|| error!(Mismatch, "no type of message is called {name}"))
        };
        Ok(Self { message_type: name.map(find).transpose()?, ..self })
    }

    /// Says how the file holds its messages.
    pub fn framing(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    /// Writes a comment in place of each string, or list of numbers or bytes, that takes more
    /// than `bytes` in the file.
    pub fn elide_above(self, bytes: impl Into<Option<u64>>) -> Self {
        Self { elide_above: bytes.into(), ..self }
    }

    /// Writes each message of a file, or of the file that describes the model in a folder or an
    /// archive. `out` should be buffered.
    ///
    /// # Errors
    ///
    /// If a message is damaged or past a limit, once those before it are written. Only an error of
    /// `out` names no [file](Error::file).
    pub fn write(
        &self,
        input: impl Into<Input>,
        options: &Options,
        out: &mut dyn io::Write,
    ) -> Result<()> {
        let input = input.into();
        // A file that is named is taken as it is, and not for the checkpoint that it belongs to.
        let exact = input.file().map(|file| Input::source(file).named(input.name()));
        let root = RootFile::find(exact.as_ref().unwrap_or(&input), options)?;
        let path = if root.path.as_os_str().is_empty() { input.name() } else { &root.path };
        root.source.verify().map_err(|error| Error::io("read the file", error).in_file(path))?;

        let file =
            ProtobufFile { needs_text: true, ..ProtobufFile::new(&*root.source, &options.limits) };
        let mut out = TextOutput { out, failure: None };
        let written = self.write_all(&file, &mut Printer::new(&mut out, self.elide_above));
        match out.failure {
            Some(failure) => Err(Error::io("write the output", failure)),
            None => {
                written.map_err(|error| self.explain(error, input.clone(), options).in_file(path))
            }
        }
    }

    fn write_all<'f>(&self, file: &'f ProtobufFile<'f>, out: &mut Printer<'_>) -> Result<()> {
        let (mut rest, schema) = (0..file.size, self.message_type.map(|at| tables::ROOTS[at]));
        let print = |message, out: &mut Printer<'_>| match schema {
            Some(schema) => known::print(&StoredMessage::root(file, schema, message)?, out),
            None => out.unknown(&mut *file.window.borrow_mut(), message),
        };
        let has_records = record::framing::has_header(file.window.borrow_mut().head(&rest)?);
        let take = match self.framing {
            Framing::Records => record::framing::take_checked,
            _ if has_records => {
                let what = "this is a TFRecord file, in which each message is a record";
                return Err(error!(UnknownFormat, "{what}").with_remedy(Remedy::Records));
            }
            Framing::Delimited => take_delimited,
            Framing::Single if rest.is_empty() && schema.is_none() => {
                return Err(error!(UnknownFormat, "the file is empty"));
            }
            Framing::Single => {
                return file.check(rest.clone(), schema).and_then(|()| print(rest, out));
            }
        };
        let mut index = 0u64;
        while !rest.is_empty() {
            let message = take(&mut file.window.borrow_mut(), &mut rest)?;
            file.check(message.clone(), schema)?;
            out.start(format_args!("# message {index}: {} bytes\n", message.end - message.start))?;
            print(message, out)?;
            index += 1;
        }
        Ok(())
    }

    /// What looks like damage may be a file of another format, or with another framing.
    fn explain(&self, error: Error, input: Input, options: &Options) -> Error {
        if !error.is_damage() || self.framing == Framing::Records {
            return error;
        }
        match options.open(input).map(|model| model.format()) {
            Ok(format) if format.container().schema().is_none() => error!(
                UnknownFormat,
                "its format is {format}, so it is not a protobuf message; `tensorwire ls` lists its tensors"
            ),
            _ if self.framing == Framing::Single => error.with_remedy(Remedy::Delimited),
            _ => error,
        }
    }
}

/// Takes a length, and that many bytes, off the front of `rest`.
fn take_delimited(window: &mut Window<'_>, rest: &mut Range<u64>) -> Result<Range<u64>> {
    let (head, at) = (window.head(rest)?, rest.start);
    let mut after = head;
    let len = varint::take_short(&mut after).map_err(|error| error.within_from(head, at))?;
    let start = at + (head.len() - after.len()) as u64;
    if len > rest.end - start {
        return Err(varint::past_the_end(len, rest.end - start, head).at_offset(at));
    }
    rest.start = start + len;
    Ok(start..rest.start)
}

/// Keeps the error of a writer, for which [`fmt::Error`] has no room.
struct TextOutput<'o> {
    out: &'o mut dyn io::Write,
    failure: Option<io::Error>,
}

impl fmt::Write for TextOutput<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.out.write_all(text.as_bytes()).map_err(|failure| {
            self.failure = Some(failure);
            fmt::Error
        })
    }
}
