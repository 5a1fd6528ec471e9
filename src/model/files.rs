//! A model's files as bytes, for tools that look at more than its tensors.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Model;
use crate::base::error::Result;
use crate::catalog::{Probe, named};
use crate::io::{Extent, FileId, Source, Window, relative};

/// The coarsest alignment that writers pad to, which is that of a mapping on Windows.
const COARSEST_ALIGNMENT: u64 = 64 << 10;

impl Model {
    /// The root file, to be read by range.
    pub(crate) fn root_file(&self) -> Arc<dyn Source> {
        self.catalog.files().root().clone()
    }

    /// Opens a file that lies beside the root file, such as `assets/words.txt`, as a shard would be.
    pub(crate) fn open_file(&self, name: &str) -> Result<Arc<dyn Source>> {
        self.catalog.files().open(relative::contained(name, "the name")?.as_ref())
    }

    /// Checks each checksum that an archive or a [`Source`] has for a whole file of the model.
    ///
    /// # Errors
    ///
    /// If one is wrong. A file that is missing or refused is passed over: its entries tell why.
    pub fn verify_files(&self) -> Result<()> {
        let files = self.catalog.files();
        files.stored().try_for_each(|id| match files.source(id) {
            Err(error) if !error.is_damage() || error.is_not_found() => Ok(()),
            _ => files.verify_source(id),
        })
    }

    /// Checks any checksum of the root file, before its bytes are handed on.
    pub(crate) fn check_root(&self) -> Result<()> {
        if self.catalog.checksums { self.catalog.files().verify(FileId::ROOT) } else { Ok(()) }
    }

    /// The model's files, and the compressed file that it came out of.
    pub(crate) fn input_files(&self) -> impl Iterator<Item = &Path> {
        self.files().chain(named(&self.catalog.files().label))
    }

    /// Calls `visit` with each range of the model's files that holds neither a tensor nor the
    /// format's own structure, file by file and in order. The file is as in [`Layout::file`].
    ///
    /// Zeros that lead up to an aligned offset are no gap. A root file that is one protobuf message
    /// has none, and a file that cannot be opened is passed over: its entries tell why.
    ///
    /// # Errors
    ///
    /// If a file cannot be read.
    ///
    /// [`Layout::file`]: crate::Layout::file
    pub fn for_each_gap<'m>(
        &'m self,
        mut visit: impl FnMut(Option<&'m Path>, Range<u64>),
    ) -> Result<()> {
        let files = self.catalog.files();
        let mut stored: Vec<Extent> = self.catalog.backing.index.stored_extents().collect();
        stored.sort_unstable();
        for id in files.stored() {
            let Ok(source) = files.source(id) else { continue };
            let own = &stored[stored.partition_point(|extent| extent.file < id)..];
            let own = own.iter().take_while(|extent| extent.file == id);
            let file = Probe::new(source, files.name(id), self.limits());
            let visited = self.format.container().framing(&file).and_then(|mut used| {
                used.extend(own.map(|extent| extent.range()));
                gaps(source, used, |gap| visit(named(files.path(id)), gap))
            });
            visited.map_err(|error| error.in_file(files.path(id)))?;
        }
        Ok(())
    }
}

fn gaps(
    file: &dyn Source,
    mut used: Vec<Range<u64>>,
    mut visit: impl FnMut(Range<u64>),
) -> Result<()> {
    let (size, mut reached) = (file.size(), 0);
    used.retain(|range| !range.is_empty() && range.start < size);
    used.sort_unstable_by_key(|range| range.start);
    used.push(size..size);
    let mut window = Window::new(file, size);
    for range in used {
        if reached < range.start && !is_padding(&mut window, reached..range.start)? {
            visit(reached..range.start);
        }
        reached = reached.max(range.end);
    }
    Ok(())
}

fn is_padding(window: &mut Window<'_>, gap: Range<u64>) -> Result<bool> {
    let alignment = (1 << gap.end.trailing_zeros()).min(COARSEST_ALIGNMENT);
    let mut is_padding = gap.end - gap.start < alignment;
    if is_padding {
        let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
        window.for_each_chunk(gap.start, gap.end, |bytes| is_padding &= is_zero(bytes))?;
    }
    Ok(is_padding)
}
