//! Checkpoints: V2, which is an index and data shards, and V1, which is one table per shard.

pub(crate) mod entry;
pub(crate) mod object_graph;
mod slice;
pub(crate) mod state;
mod stored;
pub(crate) mod table;
pub(crate) mod v1;
pub(crate) mod v2;
pub(crate) mod writer;

use super::schema::versions::{BAD_CONSUMERS, MIN_CONSUMER};
use crate::base::error::{Result, error};
use crate::proto::{Fields, Value, numbers};

/// Of both formats.
const VERSION: i32 = 1;

/// Refuses a `VersionDef` that rules out this reader.
fn check_version(mut version: Fields<'_>) -> Result<()> {
    let (start, mut too_old, mut ruled_out) = (version.rest(), false, false);
    while let Some(field) = version.next()? {
        match field {
            (MIN_CONSUMER, Value::Varint(oldest)) => too_old = oldest as i32 > VERSION,
            (BAD_CONSUMERS, bad) => numbers::varints(bad, |bad| {
                ruled_out |= bad as i32 == VERSION;
                Ok(())
            })?,
            _ => {}
        }
    }
    if too_old || ruled_out {
        return Err(error!(Unsupported, "the checkpoint asks for a newer reader").at(start));
    }
    Ok(())
}
