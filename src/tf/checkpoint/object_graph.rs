//! The names that people gave to the variables of a TF2 checkpoint.

use crate::error::Result;
use crate::wire::Fields;

/// The key of the scalar string that holds the `TrackableObjectGraph`.
pub(crate) const KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";

/// Calls `visit` with the checkpoint key and the full name of each attribute.
pub(crate) fn for_each_name<'a>(
    mut graph: Fields<'a>,
    mut visit: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<()> {
    const NODES: u32 = 1;
    const ATTRIBUTES: u32 = 2;
    const FULL_NAME: u32 = 2;
    const CHECKPOINT_KEY: u32 = 3;
    while let Some(mut node) = graph.next_message(NODES)? {
        while let Some(attribute) = node.next_message(ATTRIBUTES)? {
            let key = attribute.last_bytes(CHECKPOINT_KEY)?;
            if let (Some(key), Some(name)) = (key, attribute.last_bytes(FULL_NAME)?) {
                visit(key, name);
            }
        }
    }
    Ok(())
}
