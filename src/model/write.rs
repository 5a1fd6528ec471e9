//! Writes a model again: aligned, or as a stub.

use std::io;

use super::Model;
use crate::base::error::{Result, error};
use crate::format::Format;
use crate::format::align::{self, Aligned};
use crate::format::onnx::Stub;
use crate::format::onnx::relocate::{self, Relocation};

impl Model {
    /// A small copy of this ONNX model, from which onnxruntime makes a session that reads the
    /// weights where they lie in the files. Nothing is written, and no large tensor is read unless
    /// it has a checksum, or onnxruntime cannot use it in place.
    ///
    /// ```
    /// let stub = tensorwire::Model::open("testdata/mlp.onnx")?.onnx_stub()?;
    /// // Set the session entry `Stub::FOLDER_KEY` to `stub.folder()`, and load `stub.bytes()`.
    /// stub.check_files()?;
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model has another format, is not in plain files on disk, has changed since it was
    /// opened, or has a tensor that is damaged or missing.
    pub fn onnx_stub(&self) -> Result<Stub> {
        let stub = match self.format {
            Format::Onnx => Stub::new(&self.catalog),
            other => Err(error!(Mismatch, "onnxruntime runs ONNX models, and this is {other}")),
        };
        stub.map_err(|error| self.locate(error))
    }

    /// Writes this ONNX model or GraphDef with each payload of 1 KiB or more on a 64-byte boundary.
    ///
    /// When the result is mapped, [`View::as_slice`](crate::View::as_slice) succeeds on those
    /// tensors. Other readers skip the padding, and aligning it again changes nothing. External
    /// data is neither copied nor changed: the result names the same files, relative to itself.
    ///
    /// `out` needs no buffer, and is not flushed.
    ///
    /// ```no_run
    /// let model = tensorwire::Model::open("model.onnx")?;
    /// let aligned = model.write_aligned(std::fs::File::create("aligned.onnx")?)?;
    /// println!("{} weights are plain slices now", aligned.payloads);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model has another format or is damaged, or if padding would take it past the 2 GiB
    /// that other readers accept; nothing has been written then. If `out` fails.
    pub fn write_aligned(&self, out: impl io::Write) -> Result<Aligned> {
        self.check_root()?;
        align::rewrite(&self.catalog, self.format, &Relocation::default(), out)
    }

    /// As [`write_aligned`](Self::write_aligned), but also moves all external data into `data`,
    /// which the result expects at `location`, relative to itself.
    ///
    /// Each tensor there starts on 64 bytes, or on 4 KiB if it is that large. Bytes that no tensor
    /// uses are left behind, and so are the checksums that were declared for the old files.
    pub(crate) fn write_aligned_with_data(
        &self,
        out: impl io::Write,
        location: &str,
        data: impl io::Write,
    ) -> Result<Aligned> {
        self.catalog.checksums.then(|| self.verify_files()).transpose()?;
        let relocation = match self.format() {
            Format::Onnx => {
                relocate::plan(&self.catalog, location).map_err(|error| self.locate(error))?
            }
            _ => Relocation::default(),
        };
        let mut aligned = align::rewrite(&self.catalog, self.format, &relocation, out)?;
        relocation.write_data(self.catalog.files(), data)?;
        aligned.payloads += relocation.moves.len() as u64;
        aligned.payload_bytes += relocation.moves.iter().map(|(from, _)| from.len).sum::<u64>();
        Ok(aligned)
    }
}
