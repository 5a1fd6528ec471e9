//! Writes V2 checkpoints: the shards as their tensors come, and the index last.

mod prune;
mod shard;
pub(crate) mod table;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use self::shard::ShardWriter;
use super::{VERSION, object_graph};
use crate::base::error::{Error, Result};
use crate::format::tf::schema::{bundle_header, versions};
use crate::proto::writer::{IoOutput, Output};

/// Writes a V2 checkpoint that TensorFlow restores, and whose tensors all map as plain slices.
///
/// Values go straight to their shard, and only the index is kept in memory. The files are the
/// caller's: to replace a checkpoint safely, write under other names and rename the index last.
///
/// ```
/// use std::fs::File;
/// use tensorwire::{Model, tf::CheckpointWriter};
///
/// # let folder = tempfile::tempdir()?;
/// let prefix = folder.path().join("model");
/// let mut checkpoint = CheckpointWriter::new();
/// let mut shard = checkpoint.shard(File::create(CheckpointWriter::shard_path(&prefix, 0, 1))?);
/// shard.add("dense/kernel", &[1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
/// shard.add_strings("labels", ["cat", "dog"], &[2])?;
/// checkpoint.write_index(File::create(folder.path().join("model.index"))?)?;
///
/// assert_eq!(Model::open(&prefix)?.find("dense/kernel")?.shape(), [2, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct CheckpointWriter {
    /// The `BundleEntryProto` of each key.
    entries: BTreeMap<Box<[u8]>, Vec<u8>>,
    shards: u64,
}

impl CheckpointWriter {
    /// The key of a TF2 checkpoint's object graph.
    pub const OBJECT_GRAPH: &'static str = object_graph::KEY;

    /// A checkpoint with no shard yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where readers look for shard `number`, from 0, of `count`.
    pub fn shard_path(prefix: &Path, number: usize, count: usize) -> PathBuf {
        let mut path = prefix.as_os_str().to_os_string();
        path.push(format!(".data-{number:05}-of-{count:05}"));
        path.into()
    }

    /// Starts the next shard, which begins where `out` does. `out` is neither buffered nor flushed.
    pub fn shard<W: Write>(&mut self, out: W) -> ShardWriter<'_, W> {
        self.shards += 1;
        ShardWriter::new(self, out)
    }

    /// Writes the file `PREFIX.index`. `out` needs no buffer, and is not flushed.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_index(&self, out: impl Write) -> Result<()> {
        let (mut header, mut version) = (Vec::new(), Vec::new());
        version.varint_field(versions::PRODUCER, VERSION as u64);
        header.varint_field(bundle_header::NUM_SHARDS, self.shards);
        header.bytes_field(bundle_header::VERSION, &version);
        let entries = self.entries.iter().map(|(key, entry)| (&key[..], &entry[..]));
        let entries = [(&[][..], &header[..])].into_iter().chain(entries);
        IoOutput::write(out, |out| table::write(entries, out))
            .map_err(|error| Error::io("write the checkpoint's index", error))
    }
}
