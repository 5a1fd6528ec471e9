//! Shows text from a file, such as a tensor's name, so that it cannot steer a terminal.
//!
//! ```
//! use tensorwire::escape::Safe;
//!
//! assert_eq!(Safe("a\u{1b}[2J").to_string(), r"a\u{1b}[2J");
//! ```

use core::fmt::{self, Display, Formatter};

/// Whether `c` could move a terminal's cursor, reorder its text, or hide in it.
#[inline]
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Displays text with its [unsafe](is_unsafe) characters escaped as in Rust.
#[derive(Clone, Copy, Debug)]
pub struct Safe<'a>(pub &'a str);

impl Display for Safe<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_escaped(f, self.0, is_unsafe, |f, special| write!(f, "{}", special.escape_default()))
    }
}

/// Displays what goes between the quotes of a string in protobuf's text format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Literal<'a>(Quoted<'a>);

#[derive(Clone, Copy, Debug)]
enum Quoted<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl<'a> Literal<'a> {
    /// Escapes quotes, backslashes and [unsafe](is_unsafe) characters.
    pub(crate) fn text(text: &'a str) -> Self {
        Self(Quoted::Text(text))
    }

    /// Escapes quotes, backslashes and all that is not printable ASCII.
    pub(crate) fn bytes(bytes: &'a [u8]) -> Self {
        Self(Quoted::Bytes(bytes))
    }
}

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_special = |c| is_unsafe(c) || matches!(c, '"' | '\'' | '\\');
        match self.0 {
            Quoted::Bytes(bytes) => write_as_c(f, bytes),
            Quoted::Text(text) => {
                write_escaped(f, text, is_special, |f, special| write_as_c(f, special.as_bytes()))
            }
        }
    }
}

/// Writes `text`, leaving each special character to `escape`.
fn write_escaped(
    f: &mut Formatter<'_>,
    text: &str,
    is_special: impl Fn(char) -> bool,
    escape: impl Fn(&mut Formatter<'_>, &str) -> fmt::Result,
) -> fmt::Result {
    let mut written = 0;
    for (at, special) in text.match_indices(is_special) {
        f.write_str(&text[written..at])?;
        escape(f, special)?;
        written = at + special.len();
    }
    f.write_str(&text[written..])
}

/// Writes `bytes` as ASCII with C's escapes, a chunk at a time, as there may be gigabytes.
fn write_as_c(f: &mut Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let mut buffer = [0; 512];
    for chunk in bytes.chunks(buffer.len() / 4) {
        let mut len = 0;
        for &byte in chunk {
            let (escaped, used) = match byte {
                b'\n' => (*b"\\n  ", 2),
                b'\r' => (*b"\\r  ", 2),
                b'\t' => (*b"\\t  ", 2),
                b'"' | b'\'' | b'\\' => ([b'\\', byte, 0, 0], 2),
                b' '..=b'~' => ([byte, 0, 0, 0], 1),
                _ => ([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)], 4),
            };
            buffer[len..len + 4].copy_from_slice(&escaped);
            len += used;
        }
        f.write_str(str::from_utf8(&buffer[..len]).map_err(|_| fmt::Error)?)?;
    }
    Ok(())
}

#[test]
fn literals_have_the_escapes_of_c() {
    assert_eq!(Literal::text("é\"\u{1b}").to_string(), r#"é\"\033"#);
    assert_eq!(Literal::bytes("é".as_bytes()).to_string(), r"\303\251");
}
