//! A file that starts like a compressed stream, and what came of decompressing it.

use std::io::{self, Read};
use std::path::Path;

use tensorwire::{Limit, Limits};

use super::compression::{Compression, Decompressor};
use super::sources::{self, Reader, Shared};
use super::spill::{self, Failure};
use super::stream;
use crate::error::Cause;
use crate::{Error, Result};

pub struct Unpacked<'a> {
    path: &'a Path,
    pub compression: Compression,
    /// Whether it has no end, but stops exactly where its writer flushed it.
    pub is_unclosed: bool,
    /// Whether it failed, and may be no stream at all.
    pub may_be_chance: bool,
    pub contents: Result<Shared>,
}

impl<'a> Unpacked<'a> {
    pub fn new(path: &'a Path, stored: &Shared, limits: &Limits) -> Option<Self> {
        const USUAL_WINDOW: u8 = 0x78;
        let head = sources::head(stored, stream::HEAD).ok()?;
        let compression = Compression::suggested_by(&head)?;
        let mut decompressor = Decompressor::new(compression, Reader::through(stored.clone()));
        let allowed = spill::allowance(stored.size(), limits);
        let contents = spill::spill(decompressor.by_ref(), allowed, spill::IN_MEMORY);
        // Text and protobuf often spell the header of zlib with a small window, but what comes out
        // of them does not start like a record.
        let may_be_chance = matches!(contents, Err(Failure::Read(_)))
            && head[0] != USUAL_WINDOW
            && stream::first_record(&head).is_none();
        let contents =
            contents.map_err(|failure| explain(failure, path, compression.name(), limits));
        Some(Self {
            path,
            compression,
            is_unclosed: decompressor.is_unclosed(),
            may_be_chance,
            contents,
        })
    }

    /// The error for a stream that is unclosed, and must not be.
    pub fn truncated(&self) -> Error {
        let source = io::Error::new(io::ErrorKind::UnexpectedEof, "the stream was never closed");
        Error(Cause::Decompress {
            path: self.path.into(),
            compression: self.compression.name(),
            source,
        })
    }
}

pub fn explain(failure: Failure, path: &Path, compression: &'static str, limits: &Limits) -> Error {
    let path = path.into();
    match failure {
        Failure::TooLarge => {
            Error(Cause::Expansion { path, allowed: limits.get(Limit::Expansion) })
        }
        Failure::Read(source) => Error(Cause::Decompress { path, compression, source }),
        Failure::Write(source) => Error(Cause::Spill { path, source }),
    }
}
