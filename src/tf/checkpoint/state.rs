//! The text file `checkpoint`, which names the current prefix in its folder.

use alloc::{string::String, vec::Vec};

use crate::error::{Result, error};

/// The last component of `model_checkpoint_path`.
///
/// The rest is dropped: it is stale once the folder has moved, and may not lead out of it.
pub(crate) fn current_prefix(state: &[u8]) -> Result<String> {
    let text = String::from_utf8_lossy(state);
    let literal = text.trim_start_matches('\u{feff}').lines().rev().find_map(|line| {
        line.trim().strip_prefix("model_checkpoint_path")?.trim_start().strip_prefix(':')
    });
    let Some(path) = literal.and_then(|literal| unquote(literal.trim_start().as_bytes())) else {
        return Err(error!(Malformed, "no line reads model_checkpoint_path: \"...\", in UTF-8"));
    };
    let path = String::from_utf8_lossy(&path);
    // TensorFlow writes "." for a prefix that is the folder itself.
    Ok(path.rsplit(['/', '\\']).next().filter(|&last| last != ".").unwrap_or_default().into())
}

/// The bytes of a string literal of protobuf's text format.
fn unquote(literal: &[u8]) -> Option<Vec<u8>> {
    let (&quote @ (b'"' | b'\''), mut rest) = literal.split_first()? else { return None };
    let mut bytes = Vec::new();
    loop {
        match *rest.split_off_first()? {
            b'\\' => bytes.push(take_escape(&mut rest)),
            end if end == quote => return Some(bytes),
            byte => bytes.push(byte),
        }
    }
}

/// What follows a backslash. An unknown escape leaves it, as in a path typed on Windows.
fn take_escape(rest: &mut &[u8]) -> u8 {
    let (skip, radix, most) = if rest.starts_with(b"x") { (1, 16, 2) } else { (0, 8, 3) };
    let digits = rest[skip..].iter().take(most).map_while(|&c| char::from(c).to_digit(radix));
    let (len, value) = digits.fold((0, 0), |(len, value), digit| (len + 1, value * radix + digit));
    let (len, byte) = match rest.first() {
        _ if len > 0 => (skip + len, value as u8),
        Some(b'n') => (1, b'\n'),
        Some(b'r') => (1, b'\r'),
        Some(b't') => (1, b'\t'),
        Some(&plain @ (b'"' | b'\'' | b'\\')) => (1, plain),
        _ => (0, b'\\'),
    };
    *rest = &rest[len..];
    byte
}

#[cfg(test)]
mod tests {
    use super::current_prefix;

    #[test]
    fn finds_the_last_component_however_it_is_written() {
        let cases = [
            (
                "model_checkpoint_path: \"ckpt-9\"\nall_model_checkpoint_paths: \"ckpt-1\"\n",
                "ckpt-9",
            ),
            ("\u{feff}model_checkpoint_path: \"/old/run/m.ckpt\"\r\n", "m.ckpt"),
            (r#"model_checkpoint_path: "C:\\new\\train""#, "train"),
            (r#"model_checkpoint_path: "C:\Users\me\ckpt""#, "ckpt"),
            (r#"  model_checkpoint_path : 'caf\303\xa9 \"x\"' # note"#, "café \"x\""),
            (r#"model_checkpoint_path: ".""#, ""),
            (r#"model_checkpoint_path: "run/""#, ""),
        ];
        for (state, expected) in cases {
            assert_eq!(current_prefix(state.as_bytes()).unwrap(), expected, "{state}");
        }
    }

    #[test]
    fn refuses_a_file_without_the_field() {
        for state in ["", "# model_checkpoint_path: \"a\"", "model_checkpoint_path: \"open"] {
            assert!(current_prefix(state.as_bytes()).is_err(), "{state}");
        }
    }
}
