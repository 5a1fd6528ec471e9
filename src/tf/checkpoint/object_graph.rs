//! The graph of Python objects that a TF2 checkpoint's variables belong to.

use alloc::vec::Vec;

use crate::error::{Result, error};
use crate::wire::{Fields, Value};

/// The key of the scalar string that holds the `TrackableObjectGraph`.
pub(crate) const KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";

const NODES: u32 = 1;
const CHILDREN: u32 = 1;
const ATTRIBUTES: u32 = 2;
const SLOT_VARIABLES: u32 = 3;
const CHECKPOINT_KEY: u32 = 3;

/// Calls `visit` with the checkpoint key and the full name of each attribute.
pub(crate) fn for_each_name<'a>(
    mut graph: Fields<'a>,
    mut visit: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<()> {
    const FULL_NAME: u32 = 2;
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

/// The objects by their ids. The root is 0.
pub(crate) struct ObjectGraph<'a> {
    whole: Fields<'a>,
    /// Where to scan from for each object. An object can be two bytes, so no more is kept of it.
    starts: Vec<u32>,
}

impl<'a> ObjectGraph<'a> {
    pub(crate) fn new(whole: Fields<'a>) -> Result<Self> {
        let too_long = |_| error!(Malformed, "the object graph is too long for a message");
        let len = u32::try_from(whole.rest().len()).map_err(too_long)?;
        let (mut rest, mut starts, mut start) = (whole, Vec::new(), 0);
        while rest.next_bytes(NODES)?.is_some() {
            starts.push(start);
            start = len - rest.rest().len() as u32;
        }
        Ok(Self { whole, starts })
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len()
    }

    /// Reads all that is ever read of the graph.
    pub(crate) fn check(&self) -> Result<()> {
        (0..self.len()).try_for_each(|object| {
            self.for_each_child(object, |_, _| ())?;
            self.for_each_slot(object, |_, _| ())?;
            self.for_each_key(object, |_| ())
        })
    }

    /// Calls `visit` with the name and the id of each of an object's children.
    pub(crate) fn for_each_child(
        &self,
        object: usize,
        mut visit: impl FnMut(&'a [u8], usize),
    ) -> Result<()> {
        const NODE_ID: u32 = 1;
        const LOCAL_NAME: u32 = 2;
        self.for_each(object, CHILDREN, |child| {
            visit(child.last_bytes(LOCAL_NAME)?.unwrap_or_default(), self.id(child, NODE_ID)?);
            Ok(())
        })
    }

    /// Calls `visit` with the id of each variable that an optimizer has a slot for, and the slot's.
    pub(crate) fn for_each_slot(
        &self,
        object: usize,
        mut visit: impl FnMut(usize, usize),
    ) -> Result<()> {
        const ORIGINAL_VARIABLE_NODE_ID: u32 = 1;
        const SLOT_VARIABLE_NODE_ID: u32 = 3;
        self.for_each(object, SLOT_VARIABLES, |slot| {
            visit(self.id(slot, ORIGINAL_VARIABLE_NODE_ID)?, self.id(slot, SLOT_VARIABLE_NODE_ID)?);
            Ok(())
        })
    }

    /// Calls `visit` with the checkpoint key of each of an object's own values.
    pub(crate) fn for_each_key(
        &self,
        object: usize,
        mut visit: impl FnMut(&'a [u8]),
    ) -> Result<()> {
        self.for_each(object, ATTRIBUTES, |attribute| {
            attribute.last_bytes(CHECKPOINT_KEY).map(|key| key.into_iter().for_each(&mut visit))
        })
    }

    fn for_each(
        &self,
        object: usize,
        field: u32,
        mut visit: impl FnMut(Fields<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut rest = self.whole;
        rest.advance(self.starts[object] as usize);
        let Some(mut object) = rest.next_message(NODES)? else { return Ok(()) };
        while let Some(item) = object.next_message(field)? {
            visit(item)?;
        }
        Ok(())
    }

    fn id(&self, mut reference: Fields<'a>, field: u32) -> Result<usize> {
        let mut id = 0;
        while let Some((number, value)) = reference.next()? {
            if let (true, Value::Varint(value)) = (number == field, value) {
                id = value as i32;
            }
        }
        usize::try_from(id).ok().filter(|&id| id < self.len()).ok_or_else(|| {
            error!(Malformed, "the object graph refers to object {id}, but has {}", self.len())
        })
    }
}
