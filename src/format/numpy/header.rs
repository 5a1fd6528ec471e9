//! The header of an npy file: a magic string, a version, a length, and a Python dictionary.
//!
//! The npy crates allocate from that length, and let the shape's product overflow.

use std::io::{self, Read};

use super::dtype;
use crate::base::error::{Error, Excerpt, Result, error};
use crate::io::reader::damage_or_failure;
use crate::tensor::DType;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy refuses a longer dictionary.
const LONGEST: usize = 10_000;

pub(super) struct NpyHeader {
    /// The bytes before the values.
    pub len: u64,
    /// An error if the array is sound, but has no dtype here.
    pub item: Result<ItemType>,
    pub is_column_major: bool,
    pub shape: Vec<u64>,
}

/// One element, as it is stored.
#[derive(Clone, Copy)]
pub(super) struct ItemType {
    pub dtype: DType,
    pub size: u64,
    pub is_big_endian: bool,
    /// Whether a string is in UTF-32, and not in bytes.
    pub is_wide: bool,
}

impl NpyHeader {
    /// Reads a header, and shows `seen` all its bytes.
    pub(super) fn read(input: &mut dyn Read, mut seen: impl FnMut(&[u8])) -> Result<Self> {
        let mut take = |len| {
            let mut bytes = vec![0; len];
            input.read_exact(&mut bytes).map_err(unreadable)?;
            seen(&bytes);
            Ok(bytes)
        };
        let width = match take(MAGIC.len() + 2)?.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => {
                return Err(error!(Unsupported, "version {major}.{minor} of npy is not known"));
            }
            _ => return Err(error!(Malformed, "it does not start as an npy file does")),
        };
        let len = take(width)?.iter().rfold(0, |len, &byte| len << 8 | usize::from(byte));
        if len > LONGEST {
            return Err(error!(
                Unsupported,
                "a header of {len} bytes is past the {LONGEST} that NumPy allows"
            ));
        }
        let text = take(len)?;
        let text = String::from_utf8_lossy(&text);
        PythonLiteral(&text).header((MAGIC.len() + 2 + width + len) as u64).ok_or_else(|| {
            error!(
                Malformed,
                "the header is no dictionary of descr, fortran_order and shape: {}",
                Excerpt(text.trim())
            )
        })
    }
}

/// What a failure to read an array's bytes means.
pub(super) fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => error!(Malformed, "truncated: the array ends early"),
        _ => damage_or_failure("cannot decompress the array", cause),
    }
}

/// What is left of a Python literal.
struct PythonLiteral<'a>(&'a str);

impl<'a> PythonLiteral<'a> {
    fn header(mut self, len: u64) -> Option<NpyHeader> {
        let (mut item, mut is_column_major, mut shape) = (None, None, None);
        self.sequence("{", "}", |rest| {
            match (rest.string()?, rest.take(":")?) {
                ("descr", ()) => item = Some(rest.item()?),
                ("fortran_order", ()) => is_column_major = Some(rest.boolean()?),
                ("shape", ()) => shape = Some(rest.shape()?),
                _ => return None,
            }
            Some(())
        })?;
        let header =
            NpyHeader { len, item: item?, is_column_major: is_column_major?, shape: shape? };
        self.0.trim_ascii().is_empty().then_some(header)
    }

    fn take(&mut self, token: &str) -> Option<()> {
        self.0.trim_ascii_start().strip_prefix(token).map(|rest| self.0 = rest)
    }

    /// Items with commas between them, and perhaps after the last.
    fn sequence(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open)?;
        while self.take(close).is_none() {
            item(self)?;
            if self.take(",").is_none() {
                return self.take(close);
            }
        }
        Some(())
    }

    fn string(&mut self) -> Option<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.take(quote).is_some())?;
        let (string, rest) = self.0.split_once(quote)?;
        self.0 = rest;
        Some(string)
    }

    fn boolean(&mut self) -> Option<bool> {
        self.take("True").map(|()| true).or_else(|| self.take("False").map(|()| false))
    }

    fn shape(&mut self) -> Option<Vec<u64>> {
        let mut shape = Vec::new();
        self.sequence("(", ")", |rest| {
            let text = rest.0.trim_ascii_start();
            let (digits, after) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            // Python 2 marks a long integer.
            rest.0 = after.strip_prefix('L').unwrap_or(after);
            digits.parse().ok().map(|size| shape.push(size))
        })?;
        Some(shape)
    }

    fn item(&mut self) -> Option<Result<ItemType>> {
        if self.take("[").is_none() {
            return self.string().map(item);
        }
        // No later key has a bracket.
        let (fields, rest) = self.0.rsplit_once(']')?;
        self.0 = rest;
        let has_objects = fields.contains("'|O'");
        Some(Err(if has_objects {
            pickled()
        } else {
            error!(Unsupported, "the array is structured, with named fields")
        }))
    }
}

/// The item of a type string, such as `<f4`.
fn item(descr: &str) -> Result<ItemType> {
    let is_big_endian = descr.starts_with('>');
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let count = || code[1..].parse::<u32>().ok().map(u64::from);
    let sized = match (dtype::named(code), code.as_bytes().first()) {
        (Some(dtype), _) => dtype.size().map(|size| (dtype, size as u64)),
        (_, Some(b'O' | b'o')) => return Err(pickled()),
        (_, Some(b'S')) => count().map(|count| (DType::String, count)),
        (_, Some(b'U')) => count().map(|count| (DType::String, 4 * count)),
        _ => None,
    };
    let (dtype, size) = sized.ok_or_else(|| {
        // Types from outside NumPy, such as bfloat16, are saved so.
        let why =
            if code.starts_with('V') { ": it is raw bytes of an unrecorded type" } else { "" };
        error!(Unsupported, "NumPy's type \"{}\" has no dtype here{why}", Excerpt(descr))
    })?;
    Ok(ItemType { dtype, size, is_big_endian, is_wide: code.starts_with('U') })
}

fn pickled() -> Error {
    error!(Unsupported, "the array holds pickled Python objects, which are never loaded")
}
