//! One JSON object, written as it is produced: a line for each key and each item of a list.

use std::io::{self, Write};

use serde::Serialize;

use crate::error::Error;
use crate::ui::{terminal, text};

pub struct Object<W> {
    out: W,
    /// What starts each line: a line break, and the spaces of the objects around this one.
    margin: String,
    has_fields: bool,
    /// Whether the open list, if there is one, has items.
    list: Option<bool>,
}

impl<W: Write> Object<W> {
    pub fn new(out: W) -> Self {
        Self { out, margin: "\n".into(), has_fields: false, list: None }
    }

    pub fn field(&mut self, key: &str, value: impl Serialize) -> io::Result<()> {
        self.key(key)?;
        write(&mut self.out, value)
    }

    /// Opens a list, which the next key closes.
    pub fn list(&mut self, key: &str) -> io::Result<()> {
        self.key(key)?;
        self.list = Some(false);
        self.out.write_all(b"[")
    }

    pub fn item(&mut self, value: impl Serialize) -> io::Result<()> {
        self.start_item()?;
        write(&mut self.out, value)
    }

    /// Starts an item that is itself written as it is produced. Finish it before the next.
    pub fn object_item(&mut self) -> io::Result<Object<&mut W>> {
        self.start_item()?;
        Ok(Object { margin: format!("{}    ", self.margin), ..Object::new(&mut self.out) })
    }

    /// Says here and on standard error that a model cannot be opened.
    pub fn fail(&mut self, error: &Error) -> io::Result<()> {
        terminal::error(error);
        self.field("ok", false)?;
        self.field("error", text::message(error))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.close_list()?;
        let is_outermost = self.margin == "\n";
        write!(self.out, "{}}}{}", self.margin, if is_outermost { "\n" } else { "" })?;
        self.out.flush()
    }

    fn start_item(&mut self) -> io::Result<()> {
        let has_items = self.list.replace(true).expect("a list is open");
        write!(self.out, "{}{}    ", if has_items { "," } else { "" }, self.margin)
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        self.close_list()?;
        let before = if std::mem::replace(&mut self.has_fields, true) { ',' } else { '{' };
        write!(self.out, "{before}{}  \"{key}\": ", self.margin)
    }

    fn close_list(&mut self) -> io::Result<()> {
        match self.list.take() {
            Some(true) => write!(self.out, "{}  ]", self.margin),
            Some(false) => self.out.write_all(b"]"),
            None => Ok(()),
        }
    }
}

/// Writes one value on one line. NaN and the infinities, which JSON lacks, become `null`.
fn write(out: &mut impl Write, value: impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, TerminalSafe))?)
}

/// Also escapes the characters that JSON allows but a terminal obeys.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W>(&mut self, out: &mut W, mut rest: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        while let Some((at, c)) = rest.char_indices().find(|&(_, c)| text::is_unsafe(c)) {
            out.write_all(&rest.as_bytes()[..at])?;
            for unit in c.encode_utf16(&mut [0; 2]) {
                write!(out, "\\u{unit:04x}")?;
            }
            rest = &rest[at + c.len_utf8()..];
        }
        out.write_all(rest.as_bytes())
    }
}

#[test]
fn the_object_is_valid_json_that_a_terminal_only_prints() {
    let name = "\u{1b}\u{7f}\u{9b}\u{202e}\u{e0041}\"";
    let mut out = Vec::new();
    let mut object = Object::new(&mut out);
    object.list("none").unwrap();
    object.list("some").unwrap();
    object.item(name).unwrap();
    object.item(f64::NAN).unwrap();
    object.field("last", u64::MAX).unwrap();
    object.finish().unwrap();

    assert!(out.iter().all(|byte| matches!(byte, b'\n' | b' '..=b'~')));
    let parsed: serde_json::Value = serde_json::from_slice(&out).unwrap();
    assert_eq!(parsed, serde_json::json!({"none": [], "some": [name, null], "last": u64::MAX}));
}
