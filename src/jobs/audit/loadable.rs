//! Tells the files that a framework could load, and that could then do more than hold numbers.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::pickle::is_pickle;
use crate::base::budget::Budget;
use crate::catalog::Probe;
use crate::format::detect::detect;
use crate::io::{head, zip};
use crate::{Format, Input, Limits, Options, Result, Source};

const PICKLE: &str = "a Python pickle";
const CODE: &str = "Python code";
const LIBRARY: &str = "a program or a shared library";
const KERAS: &str = "a Keras or HDF5 file";
const MODEL: &str = "another model";
const ARCHIVE: &str = "an archive or a compressed file";
const OBJECTS: &str = "a NumPy file that may hold a pickle";

/// A loader goes by the name, whatever the bytes look like.
const SUFFIXES: [(&str, &str); 6] = [
    (PICKLE, "cloudpickle dill joblib pickle pkl pt pth"),
    (CODE, "egg ipynb py pyc pyo pyw pyz whl"),
    (LIBRARY, "dll dylib exe pyd so"),
    (KERAS, "h5 hdf5 keras"),
    (MODEL, "engine meta mlmodel onnx onnxjson onnxtext onnxtxt ort pbtxt plan tflite"),
    (ARCHIVE, "7z bz2 gz lz4 lzma rar tar tgz xz zip zst"),
];

/// Where a signature is, and what a file that has it is. Raw weights spell none by chance.
const SIGNATURES: [(usize, &[u8], &str); 18] = [
    (0, b"\x7fELF", LIBRARY),
    (0, b"\xcf\xfa\xed\xfe", LIBRARY),
    (0, b"\xca\xfe\xba\xbe", LIBRARY),
    (0, b"MZ\x90\0", LIBRARY),
    (0, b"\x89HDF\r\n", KERAS),
    (512, b"\x89HDF\r\n", KERAS),
    (0, b"GGUF", MODEL),
    (4, b"TFL3", MODEL),
    (4, b"ORTM", MODEL),
    (0, b"PK\x03\x04", "a zip archive, as PyTorch's pickles and .keras files are"),
    (257, b"ustar", ARCHIVE),
    (0, b"\x1f\x8b\x08", ARCHIVE),
    (4, b"1AY&SY", ARCHIVE),
    (0, b"\xfd7zXZ\0", ARCHIVE),
    (0, b"\x04\x22\x4d\x18", ARCHIVE),
    (0, b"\x28\xb5\x2f\xfd", ARCHIVE),
    (0, b"7z\xbc\xaf", ARCHIVE),
    (0, b"Rar!\x1a", ARCHIVE),
];

const HEAD_LEN: u64 = 64 << 10;

/// What the name of a file says that it is.
pub(super) fn by_name(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    match name.rsplit_once('.')? {
        // The settings of a Triton server.
        ("config", "pbtxt") => None,
        ("saved_model", "pb") => Some(MODEL),
        (stem, "bin") if stem.starts_with("pytorch_model") => Some(PICKLE),
        (_, suffix) => {
            SUFFIXES.iter().find(|(_, all)| all.split(' ').any(|it| it == suffix)).map(|it| it.0)
        }
    }
}

/// Whether it is the `._name` that macOS leaves beside a file that it copies.
pub(super) fn is_macos_fork(path: &Path, file: &dyn Source) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        && head(file, 4).is_ok_and(|magic| *magic == *b"\0\x05\x16\x07")
}

/// What the bytes of a file say that it is. Those of a file that the model names may be raw
/// weights, and so are not tried as another model.
pub(super) fn by_contents(
    file: &Arc<dyn Source>,
    is_named: bool,
    limits: &Limits,
) -> Result<Option<&'static str>> {
    let start = head(file, HEAD_LEN)?;
    let has = |at: usize, signature| start.get(at..).is_some_and(|it| it.starts_with(signature));
    let signed = SIGNATURES.iter().find(|(at, signature, _)| has(*at, signature)).map(|it| it.2);
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    if has(0, b"#!") && memchr::memmem::find(first_line, b"python").is_some() {
        return Ok(Some(CODE));
    }
    let is_in_text = |text: &str| memchr::memmem::find(&start, text.as_bytes()).is_some();
    match start.trim_ascii_start() {
        [b'{', ..] if is_in_text("\"class_name\"") && is_in_text("\"layers\"") => {
            return Ok(Some(KERAS));
        }
        text if text.starts_with(b"node {") => return Ok(Some(MODEL)),
        // LZMA has no signature, but its usual settings, a dictionary's size and an unknown length.
        [0x5d, 0, 0, _, _, 0xff, 0xff, 0xff, 0xff, ..] => return Ok(Some(ARCHIVE)),
        _ => {}
    }
    // That is how joblib compresses by default.
    let mut inflated = Vec::new();
    _ = flate2::bufread::ZlibDecoder::new(&*start).take(HEAD_LEN).read_to_end(&mut inflated);
    let has_protocol = |bytes: &[u8]| matches!(bytes, [0x80, 2..=5, ..]);
    if is_pickle(&start, file.size())
        || has_protocol(&inflated)
        || has_protocol(&start) && !is_named
    {
        return Ok(Some(PICKLE));
    }
    Ok(match detect(&Probe::new(file, Path::new(""), limits)) {
        Ok(format @ (Format::Npy | Format::Npz)) => {
            (!has_only_numbers(file, format, limits)?).then_some(OBJECTS)
        }
        Ok(Format::Onnx | Format::TfGraph | Format::TfMetaGraph | Format::TfSavedModel)
            if !is_named =>
        {
            Some(MODEL)
        }
        Err(error) if error.kind() == crate::ErrorKind::Io => return Err(error),
        Ok(_) | Err(_) => signed,
    })
}

fn has_only_numbers(file: &Arc<dyn Source>, format: Format, limits: &Limits) -> Result<bool> {
    let arrays = Options::new().format(format).limits(*limits).open(Input::source(file.clone()));
    let archive = (format == Format::Npz)
        .then(|| zip::directory(file, &mut Budget::new(limits)))
        .transpose()?;
    Ok(arrays.is_ok_and(|arrays| arrays.entries().all(|entry| entry.layout().is_ok()))
        && archive.is_none_or(|it| it.members.iter().all(|member| member.name.ends_with(b".npy"))))
}
