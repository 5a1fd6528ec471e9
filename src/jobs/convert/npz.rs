//! NumPy's npz format: a zip archive, not compressed, of `.npy` files.

use std::io::{self, Seek, Write};
use std::mem::ManuallyDrop;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Planned, WriteValues};
use crate::DType;
use crate::jobs::output::Failure;
use crate::numpy::dtype_name;

/// NumPy refuses more dimensions.
pub const MAX_RANK: usize = 64;
/// A member and its header are both padded to this, so that the values can be mapped.
const ALIGNMENT: u16 = 64;

pub fn write<T>(
    out: &mut (impl Write + Seek),
    plan: &[Planned<T>],
    payload: &mut WriteValues<'_, T>,
) -> Result<(), Failure> {
    // Dropped after a failure, it would try to finish the archive and print that it could not.
    let mut archive = ManuallyDrop::new(ZipWriter::new(out));
    for planned in plan {
        let header = header(planned.dtype, &planned.shape);
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .with_alignment(ALIGNMENT)
            .large_file(planned.bytes >= u64::from(u32::MAX) - header.len() as u64);
        archive.start_file(format!("{}.npy", planned.name), options).map_err(io::Error::from)?;
        archive.write_all(&header)?;
        payload(&mut *archive, planned)?;
    }
    ManuallyDrop::into_inner(archive).finish().map_err(io::Error::from)?;
    Ok(())
}

fn header(dtype: DType, shape: &[u64]) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let descr = dtype_name(dtype).expect("the dtype was chosen for this format");
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}");
    let before = MAGIC.len() + size_of::<u16>();
    let width = (before + text.len() + 1).next_multiple_of(ALIGNMENT.into()) - before - 1;
    let line = format!("{text:width$}\n");
    [MAGIC, &(line.len() as u16).to_le_bytes(), line.as_bytes()].concat()
}
