//! Calls a file that is no model what it is.

use super::{onnx, tf};
use crate::base::error::{Error, Remedy, Result, error};
use crate::io::lfs;
use crate::io::siblings::no_model;
use crate::io::{Source, read_range};

/// How much of each end of a file tells what it is.
pub(crate) const END_LEN: usize = 1024;

/// Where a signature is, the signature, and what a file that has it is.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, lfs::POINTER_START, lfs::POINTER_IS),
    #[cfg(not(feature = "archives"))]
    (
        0,
        b"PK\x03\x04",
        "a zip archive (or a .keras or PyTorch file); archives need the feature `archives`",
    ),
    #[cfg(not(feature = "archives"))]
    (0, b"\x1f\x8b", "compressed with gzip, which needs the feature `archives`"),
    #[cfg(not(feature = "archives"))]
    (257, b"ustar", "a tar archive, which needs the feature `archives`"),
    (0, b"PK\x03\x04", "a zip archive (or a .keras or PyTorch file); unpack it if it has a model"),
    (0, b"PK\x05\x06", "an empty zip archive"),
    (0, b"\x1f\x8b", "compressed with gzip; decompress it first"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard; decompress it first"),
    (0, b"\xfd7zXZ\0", "compressed with xz; decompress it first"),
    (4, b"1AY&SY", "compressed with bzip2; decompress it first"),
    (0, b"\x04\x22\x4d\x18", "compressed with LZ4; decompress it first"),
    (4, b"sNaPpY", "compressed with Snappy; decompress it first"),
    (0, b"\x82SNAPPY", "compressed with Snappy; decompress it first"),
    (0, b"7z\xbc\xaf", "a 7-Zip archive; unpack it first"),
    (0, b"Rar!\x1a", "a RAR archive; unpack it first"),
    (257, b"ustar", "a tar archive; unpack it first"),
    (0, b"\x89HDF\r\n", "an HDF5 file, such as a Keras .h5 model; export a SavedModel"),
    #[cfg(not(feature = "numpy"))]
    (0, b"\x93NUMPY", "a NumPy array, which needs the feature `numpy`"),
    (0, b"GGUF", "a GGUF model"),
    (4, b"TFL3", "a TensorFlow Lite model"),
    (4, b"ORTM", "a model in onnxruntime's own format"),
    #[cfg(not(feature = "safetensors"))]
    (4, b"\0\0\0\0{", "a safetensors file, which needs the feature `safetensors`"),
    (0, b"\x80\x02", "a Python pickle"),
    (0, b"\x80\x03", "a Python pickle"),
    (0, b"\x80\x04", "a Python pickle"),
    (0, b"\x80\x05", "a Python pickle"),
    (0, b"\x89PNG", "a PNG image"),
    (0, b"\xff\xd8\xff", "a JPEG image"),
    (0, b"%PDF-", "a PDF document"),
    (0, b"\xff\xfe", "UTF-16 text"),
    (0, b"\xfe\xff", "UTF-16 text"),
];

/// Refuses a file that is recognisably something else than a model.
pub(crate) fn refuse(source: &dyn Source) -> Result<()> {
    let (len, ends) = (source.size(), source.size().min(END_LEN as u64));
    let (head, tail) = (crate::io::head(source, ends)?, read_range(source, len - ends..len)?);
    identify(&head, &tail, len).map_or(Ok(()), Err)
}

fn identify(head: &[u8], tail: &[u8], len: u64) -> Option<Error> {
    let has = |at: usize, signature| head.get(at..).is_some_and(|rest| rest.starts_with(signature));
    let signed = SIGNATURES.iter().find(|(at, signature, _)| has(*at, signature));
    let what = match tf::foreign::identify(head, tail, len).or(signed.map(|&(.., what)| what)) {
        Some(what) => what,
        None if len == 0 => {
            let error = error!(UnknownFormat, "it is empty; if it is meant to be, name its format");
            return Some(error.with_remedy(Remedy::NameFormat));
        }
        None if head.iter().all(|&byte| byte == 0) => "zeros at the start, as of a broken download",
        None => onnx::foreign::identify(head, len).or_else(|| kind_of_text(head))?,
    };
    Some(no_model(what))
}

fn kind_of_text(head: &[u8]) -> Option<&'static str> {
    // The cut may fall inside a character.
    let text = head.utf8_chunks().next()?.valid();
    let is_binary = |c: char| c.is_control() && !c.is_ascii_whitespace();
    if text.is_empty() || head.len() - text.len() > 3 || text.contains(is_binary) {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
    Some(match text.as_bytes().first() {
        Some(b'<') if has_any(&["ir_version"]) => {
            "a model in ONNX's text syntax; save it as binary"
        }
        Some(b'<') => "an HTML or XML page, perhaps an error page from a download",
        Some(b'{') if has_any(&["weight_map"]) && has_any(&[".bin\""]) => {
            "the index of PyTorch's pickled shards; only those in safetensors are read"
        }
        Some(b'{' | b'[') => "JSON text; only binary models are read",
        _ if has_any(&[
            "node {",
            "meta_graphs {",
            "meta_info_def {",
            "ir_version:",
            "dtype:",
            "dims:",
        ]) =>
        {
            "a model in protobuf text format; save it as binary"
        }
        _ => "plain text",
    })
}
