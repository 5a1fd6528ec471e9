//! One JSON object, written as it is produced: a line for each key and each item of a list.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::RawValue;

use crate::error::Error;
use crate::ui::{terminal, text};

pub struct Object<W> {
    out: W,
    /// What starts each line: a line break, and the spaces of the objects around this one.
    margin: String,
    has_fields: bool,
    /// The key of the open list, and whether that has been written, as it is with the first item.
    list: Option<(String, bool)>,
}

impl<W: Write> Object<W> {
    pub fn new(out: W) -> Self {
        Self { out, margin: "\n".into(), has_fields: false, list: None }
    }

    pub fn field(&mut self, key: &str, value: impl Serialize) -> io::Result<()> {
        self.close_list()?;
        self.key(key)?;
        write(&mut self.out, value)
    }

    /// Adds each field of a report, in the order of their keys.
    pub fn fields(&mut self, report: impl Serialize) -> io::Result<()> {
        let mut text = Vec::new();
        write(&mut text, report)?;
        for (key, value) in serde_json::from_slice::<BTreeMap<&str, &RawValue>>(&text)? {
            if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get()) {
                self.list(key)?;
                items.into_iter().try_for_each(|item| self.item(item))?;
            } else {
                self.field(key, value)?;
            }
        }
        Ok(())
    }

    /// Opens a list, which the next key closes. It writes nothing yet.
    pub fn list(&mut self, key: &str) -> io::Result<()> {
        self.close_list().map(|()| self.list = Some((key.into(), false)))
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
        self.list.take_if(|(_, has_items)| !*has_items);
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
        let (key, has_items) = self.list.take().expect("a list is open");
        (!has_items).then(|| self.key(&key)).transpose()?;
        self.list = Some((key, true));
        write!(self.out, "{}{}    ", if has_items { ',' } else { '[' }, self.margin)
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        let before = if std::mem::replace(&mut self.has_fields, true) { ',' } else { '{' };
        write!(self.out, "{before}{}  \"{key}\": ", self.margin)
    }

    fn close_list(&mut self) -> io::Result<()> {
        match self.list.take() {
            Some((_, true)) => write!(self.out, "{}  ]", self.margin),
            Some((key, false)) => self.field(&key, [(); 0]),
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
    object.fields(serde_json::json!({"last": u64::MAX, "more": [name]})).unwrap();
    object.finish().unwrap();

    assert!(out.iter().all(|byte| matches!(byte, b'\n' | b' '..=b'~')));
    let parsed: serde_json::Value = serde_json::from_slice(&out).unwrap();
    let expected =
        serde_json::json!({"none": [], "some": [name, null], "last": u64::MAX, "more": [name]});
    assert_eq!(parsed, expected);
}
