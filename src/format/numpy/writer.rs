//! Writes an npz file that is not compressed, and whose arrays can be mapped.

use std::io::{self, Seek, SeekFrom, Write};

use flate2::CrcWriter;
use rawzip::extra_fields::ExtraFieldId;
use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{DataDescriptorOutput, Header, ZipArchiveWriter};

use super::dtype_name;
use super::header::MAGIC;
use crate::base::{escape, text};
use crate::io::relative;
use crate::tensor::DType;

/// NumPy refuses more dimensions.
pub(crate) const MAX_RANK: usize = 64;
/// A member and its header are both padded to this.
const ALIGNMENT: usize = 64;
/// The first time that a zip can tell. A fixed one makes equal arrays give equal files.
const START_OF_1980: i64 = 315_532_800;

/// Writes an array of each name, dtype and shape. `values` writes those of the array at a position.
pub(crate) fn write<'a>(
    out: impl Write + Seek,
    arrays: impl Iterator<Item = (&'a str, DType, &'a [u64])>,
    mut values: impl FnMut(usize, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let (mut archive, mut directory_len) = (ZipArchiveWriter::new(out), 0);
    let mut not_ascii = Vec::new();
    for (position, (name, dtype, shape)) in arrays.enumerate() {
        let (name, offset) = (format!("{name}.npy"), archive.stream_offset());
        // The local header has 30 bytes, the name, and 6 of the field that pads it.
        let filler = (offset as usize + 36 + name.len()).wrapping_neg() % ALIGNMENT;
        let padding = [&[ALIGNMENT as u8, 0], &[0; ALIGNMENT][..filler]].concat();
        let (member, _) = archive
            .new_file(EntryPath::verbatim(name.as_bytes()))
            .last_modified(UtcDateTime::from_unix(START_OF_1980))
            // Without a Unix mode, unzip takes the name for one in a code page of DOS.
            .unix_permissions(0o100_644)
            .extra_field(ExtraFieldId::DATA_STREAM_ALIGNMENT, &padding, Header::LOCAL)
            .and_then(|member| member.start())
            .map_err(io::Error::other)?;
        let mut member = CrcWriter::new(member);
        member.write_all(&header(dtype, shape)?)?;
        values(position, &mut member)?;
        let (crc, member) = (member.crc().sum(), member.into_inner());
        let len = member.compressed_bytes();
        member.finish(DataDescriptorOutput::new(crc, len)).map_err(io::Error::other)?;

        not_ascii.extend((!name.is_ascii()).then_some((offset, directory_len)));
        // A record of the directory has 55 bytes with the time, the name, and a field for wide numbers.
        let wide = [len, len, offset].iter().filter(|&&it| it >= u32::MAX.into()).count();
        directory_len += (55 + name.len() + 4 * wide.min(1) + 8 * wide) as u64;
    }
    let directory = archive.stream_offset();
    let mut out = archive.finish().map_err(io::Error::other)?;
    // rawzip flags only the names that it normalizes as UTF-8, and it would make `0` of `kernel:0`.
    for flags in not_ascii.iter().flat_map(|(member, record)| [member + 7, directory + record + 9])
    {
        out.seek(SeekFrom::Start(flags))?;
        out.write_all(&[0x08])?;
    }
    Ok(())
}

fn header(dtype: DType, shape: &[u64]) -> io::Result<Vec<u8>> {
    const VERSION: &[u8] = &[1, 0];
    let descr = dtype_name(dtype).ok_or(io::ErrorKind::Unsupported)?;
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}");
    let before = MAGIC.len() + VERSION.len() + size_of::<u16>();
    let width = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
    let line = format!("{text:width$}\n");
    Ok([MAGIC, VERSION, &(line.len() as u16).to_le_bytes(), line.as_bytes()].concat())
}

/// `name` as a relative path that stays inside the folder it is unpacked in, on any system.
pub(crate) fn harmless_name(name: &str) -> String {
    let harmless = |part: &str| match part.replace(|c| c == '\\' || escape::is_unsafe(c), "_") {
        part if relative::contained(&part, "").is_ok() => part,
        drive if drive.contains(':') => drive.replacen(':', "_", 1),
        dots => "_".repeat(dots.len()),
    };
    let parts = text::prefix(name, text::LONGEST).split('/').filter(|part| !part.is_empty());
    let path = parts.map(harmless).collect::<Vec<_>>().join("/");
    // NumPy would find `a`, whose member is `a.npy`, when asked for `a.npy`.
    path.strip_suffix(".npy").map(|stem| format!("{stem}_npy")).unwrap_or(path)
}

#[test]
fn no_path_climbs_out() {
    let cases = [
        ("dense/.ATTRIBUTES/kernel:0", "dense/.ATTRIBUTES/kernel:0"),
        ("../../etc/passwd", "__/__/etc/passwd"),
        ("//root/./a/.. /b/", "root/_/a/___/b"),
        ("C:\\..\\x", "C__.._x"),
        ("a\0b\n", "a_b_"),
        ("a.npy", "a_npy"),
    ];
    for (name, path) in cases {
        assert_eq!(harmless_name(name), path);
    }
}
