//! The text file `checkpoint`, which names the current prefix in protobuf's text format.

use crate::base::error::{Result, error};

const FIELD: &[u8] = b"model_checkpoint_path";

/// The value of `model_checkpoint_path`. As in TensorFlow, the last one counts.
pub(crate) fn current_prefix(state: &[u8]) -> Result<Vec<u8>> {
    let (mut rest, mut prefix) = (state, None);
    while let Some(token) = take_token(&mut rest) {
        if token == FIELD && take_token(&mut rest) == Some(b":") {
            prefix = take_string(&mut rest);
        }
    }
    prefix
        .ok_or_else(|| error!(Malformed, "no line reads model_checkpoint_path: \"...\", in UTF-8"))
}

/// Every prefix that is named: the current one, and those that were kept before it.
pub(crate) fn all_prefixes(state: &[u8]) -> Vec<Vec<u8>> {
    let (mut rest, mut prefixes) = (state, Vec::from_iter(current_prefix(state)));
    while let Some(token) = take_token(&mut rest) {
        if token == b"all_model_checkpoint_paths" {
            // One value, or a list of them in brackets.
            let mut ahead = rest;
            while let Some(b":" | b"[" | b",") = take_token(&mut ahead) {
                prefixes.extend(take_string(&mut ahead));
                rest = ahead;
            }
        }
    }
    prefixes
}

/// The next word, literal with its quotes, or other byte.
fn take_token<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let is_word = |c: &&u8| c.is_ascii_alphanumeric() || **c == b'_';
    let line_len = |text| memchr::memchr(b'\n', text).unwrap_or(text.len());
    *rest = rest.trim_ascii_start();
    while rest.starts_with(b"#") {
        *rest = rest[line_len(rest)..].trim_ascii_start();
    }
    let len = match *rest.first()? {
        b'"' | b'\'' => literal_len(rest).unwrap_or_else(|| line_len(rest)),
        _ => rest.iter().take_while(is_word).count().max(1),
    };
    rest.split_off(..len)
}

/// The length of the literal that `text` starts with, if it ends on its line.
fn literal_len(text: &[u8]) -> Option<usize> {
    let &quote = text.first().filter(|&&c| c == b'"' || c == b'\'')?;
    let mut is_escaped = false;
    let end = text[1..].iter().take_while(|&&c| c != b'\n').position(|&c| {
        let is_end = c == quote && !is_escaped;
        is_escaped = c == b'\\' && !is_escaped;
        is_end
    });
    end.map(|end| end + 2)
}

/// The bytes of one or more adjacent literals.
fn take_string(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let (mut string, mut ahead) = (None, *rest);
    while let Some(literal) = take_token(&mut ahead).filter(|token| literal_len(token).is_some()) {
        unescape(&literal[1..literal.len() - 1], string.get_or_insert_default());
        *rest = ahead;
    }
    string
}

fn unescape(mut text: &[u8], bytes: &mut Vec<u8>) {
    // In a path that was typed on Windows, `\n` and `\t` start the names of folders.
    if matches!(text, [drive, b':', b'\\', next, ..] if drive.is_ascii_alphabetic() && *next != b'\\')
    {
        return bytes.extend_from_slice(text);
    }
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
        } else if let Some(character) = take_character(&mut text) {
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        } else {
            bytes.push(take_byte(&mut text));
        }
    }
}

/// The character of the `u` or `U` escape that follows a backslash, if there is one.
fn take_character(rest: &mut &[u8]) -> Option<char> {
    let (digits, after) = match rest.split_first()? {
        (b'u', after) => after.split_at_checked(4)?,
        (b'U', after) => after.split_at_checked(8)?,
        _ => return None,
    };
    let code = digits.iter().try_fold(0, |code, &c| Some(code << 4 | char::from(c).to_digit(16)?));
    char::from_u32(code?).inspect(|_| *rest = after)
}

/// The byte of the escape that follows a backslash. An unknown escape leaves the backslash.
fn take_byte(rest: &mut &[u8]) -> u8 {
    let is_hex = matches!(rest, [b'x' | b'X', ..]);
    let (skip, radix, most) = if is_hex { (1, 16, 2) } else { (0, 8, 3) };
    let digits = rest[skip..].iter().take(most).map_while(|&c| char::from(c).to_digit(radix));
    let (len, value) = digits.fold((0, 0), |(len, value), digit| (len + 1, value * radix + digit));
    let named = rest.first().and_then(|c| b"abfnrtv\"'\\?".iter().position(|name| name == c));
    let (len, byte) = match named {
        _ if len > 0 => (skip + len, value as u8),
        Some(at) => (1, b"\x07\x08\x0c\n\r\t\x0b\"'\\?"[at]),
        None => (0, b'\\'),
    };
    *rest = &rest[len..];
    byte
}

#[cfg(test)]
mod tests {
    use super::current_prefix;

    fn check(state: &str, expected: impl AsRef<[u8]>) {
        assert_eq!(current_prefix(state.as_bytes()).unwrap(), expected.as_ref(), "{state}");
    }

    /// The expected values are those of `tf.train.get_checkpoint_state`.
    #[test]
    fn reads_the_text_format_as_tensorflow_does() {
        for state in [
            "model_checkpoint_path: \"ab\"\nall_model_checkpoint_paths: \"c\"\n",
            "all_model_checkpoint_paths: \"c\" model_checkpoint_path:\"ab\"",
            "all_model_checkpoint_paths: [\"c\", 'd']; model_checkpoint_path: 'ab',",
            "model_checkpoint_path # \"c\"\n  :\n  \"a\" # \"d\"\n  'b'\r\n",
            "model_checkpoint_path: \"c\" model_checkpoint_path: \"ab\"",
            "model_checkpoint_path: \"ab\"\n# model_checkpoint_path: \"c\"",
            "model_checkpoint_path: 'ab' all_model_checkpoint_paths: 'model_checkpoint_path: \"c\"'",
            "last_preserved_timestamp: 1.5e9 model_checkpoint_path: \"\\141\\x62\"",
        ] {
            check(state, "ab");
        }
        check(r#"model_checkpoint_path: "\a\b\f\n\r\t\v\"\'\\#""#, "\x07\x08\x0c\n\r\t\x0b\"'\\#");
        check(r#"model_checkpoint_path: "\303\xa9\u00e9\U0001f600é""#, "éé😀é");
        check(r#"model_checkpoint_path: "C:\\new\\train""#, r"C:\new\train");
    }

    #[test]
    fn finds_the_kept_prefixes_singly_or_in_a_list() {
        let state = "model_checkpoint_path: 'a' all_model_checkpoint_paths: 'b', \
            all_model_checkpoint_paths: ['c', 'd' 'e'] all_model_checkpoint_timestamps: 1.5";
        assert_eq!(super::all_prefixes(state.as_bytes()).join(&b' '), b"a b c de");
    }

    /// TensorFlow's C++ parser takes the first two, and people write the others.
    #[test]
    fn reads_more_than_python_does() {
        check(r#"model_checkpoint_path: "\?\X41""#, "?A");
        check(r#"model_checkpoint_path: "m\351""#, b"m\xe9");
        check("\u{feff}model_checkpoint_path: \"a\"", "a");
        check(r#"model_checkpoint_path: "C:\Users\best\new""#, r"C:\Users\best\new");
        check(r#"model_checkpoint_path: "logs\unit\ckpt""#, r"logs\unit\ckpt");
    }

    #[test]
    fn refuses_a_file_without_the_field() {
        let open = ["model_checkpoint_path: \"open", "model_checkpoint_path: \"a\\\"\n\""];
        for state in ["", "# model_checkpoint_path: \"a\""].iter().chain(&open) {
            assert!(current_prefix(state.as_bytes()).is_err(), "{state}");
        }
    }
}
