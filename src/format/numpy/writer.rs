//! Writes an npz file that is not compressed, and whose arrays can be mapped.

use std::io::{self, Seek, SeekFrom, Write};

use flate2::CrcWriter;

use super::dtype;
use super::header::MAGIC;
use crate::base::{escape, text};
use crate::io::relative;
use crate::tensor::{DType, element_count};

/// NumPy refuses more dimensions.
pub(crate) const MAX_RANK: usize = 64;
/// A member and its header are both padded to this.
const ALIGNMENT: usize = 64;
/// Version 4.5, names in UTF-8, no compression, and the start of 1980. A fixed time makes equal
/// arrays give equal files.
const MEMBER_SETTINGS: &[u8] = &[45, 0, 0, 8, 0, 0, 0, 0, 0x21, 0];
/// Version 4.5 on Unix. With another system, unzip takes a name for one in a code page of DOS.
const MADE_BY: &[u8] = &[45, 3];
/// Stands for a number that is in a Zip64 field.
const WIDE: u64 = u32::MAX as u64;

/// Writes an array of each name, dtype and shape. `values` writes those of the array at a position.
///
/// rawzip's writer is no use here: it puts each size behind its member, where readers of a stream
/// cannot find it, and it would make `0` of the name `kernel:0`.
pub(crate) fn write<'a>(
    mut out: impl Write + Seek,
    arrays: impl ExactSizeIterator<Item = (&'a str, DType, &'a [u64])>,
    mut values: impl FnMut(usize, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let (count, mut directory, mut offset) = (arrays.len() as u64, Vec::new(), 0);
    for (position, (name, dtype, shape)) in arrays.enumerate() {
        let (name, header) = (&*format!("{name}.npy").into_bytes(), header(dtype, shape)?);
        let len = header.len() as u64 + element_count(shape) * dtype.size().unwrap_or(0) as u64;
        let sizes = [le(len.min(WIDE), 4), le(len.min(WIDE), 4), le(name.len() as u64, 2)].concat();
        // The local header has 30 bytes, the name, and 6 of the field that pads it.
        let mut extra = wide_field(&[len, len]);
        let filler = (offset as usize + 36 + name.len() + extra.len()).wrapping_neg() % ALIGNMENT;
        extra.extend([0x1e, 0xa1, 2 + filler as u8, 0, ALIGNMENT as u8, 0]);
        extra.resize(extra.len() + filler, 0);
        let extra_len = &le(extra.len() as u64, 2);
        let start =
            [b"PK\x03\x04", MEMBER_SETTINGS, &[0; 4], &sizes, extra_len, name, &extra].concat();
        out.write_all(&start)?;
        let mut member = CrcWriter::new(&mut out);
        member.write_all(&header)?;
        values(position, &mut member)?;
        let crc = &member.crc().sum().to_le_bytes();
        out.seek(SeekFrom::Start(offset + 14))?;
        out.write_all(crc)?;

        let extra = wide_field(&[len, len, offset]);
        let (extra_len, mode) = (&le(extra.len() as u64, 2), &le(0o100_644 << 16, 4));
        directory
            .extend([b"PK\x01\x02", MADE_BY, MEMBER_SETTINGS, crc, &sizes, extra_len].concat());
        directory.extend([&[0; 6], &mode[..], &le(offset.min(WIDE), 4), name, &extra].concat());
        offset = out.seek(SeekFrom::Start(offset + start.len() as u64 + len))?;
    }
    out.write_all(&directory)?;
    out.write_all(&end_of_directory(count, directory.len() as u64, offset))
}

/// The low `width` bytes of `number`, little-endian.
fn le(number: u64, width: usize) -> Vec<u8> {
    number.to_le_bytes()[..width].into()
}

/// The Zip64 field with those of `numbers` that need it. Empty if none does.
fn wide_field(numbers: &[u64]) -> Vec<u8> {
    let wide = Vec::from_iter(numbers.iter().filter(|&&it| it >= WIDE).flat_map(|&it| le(it, 8)));
    if wide.is_empty() { wide } else { [vec![1, 0, wide.len() as u8, 0], wide].concat() }
}

fn end_of_directory(count: u64, len: u64, offset: u64) -> Vec<u8> {
    let mut end = Vec::new();
    if count >= 0xffff || len.max(offset) >= WIDE {
        end.extend([b"PK\x06\x06", &le(44, 8)[..], MADE_BY, &[45, 0], &[0; 8]].concat());
        end.extend([count, count, len, offset].map(u64::to_le_bytes).as_flattened());
        end.extend([b"PK\x06\x07\0\0\0\0", &le(offset + len, 8)[..], &le(1, 4)].concat());
    }
    let count = &le(count.min(0xffff), 2)[..];
    let (len, offset) = (&le(len.min(WIDE), 4), &le(offset.min(WIDE), 4));
    [&end[..], b"PK\x05\x06\0\0\0\0", count, count, len, offset, &[0, 0]].concat()
}

fn header(dtype: DType, shape: &[u64]) -> io::Result<Vec<u8>> {
    const VERSION: &[u8] = &[1, 0];
    let descr = dtype::name(dtype).ok_or(io::ErrorKind::Unsupported)?;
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
