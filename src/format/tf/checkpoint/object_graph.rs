//! The graph of Python objects that a TF2 checkpoint's variables belong to.

use crate::base::error::{Result, error};
use crate::base::limits::Limit;
use crate::catalog::{Catalog, Entry, HumanNames, Missing, MissingKind};
use crate::format::tf::schema::{
    object_reference, serialized_tensor, slot_reference, trackable, trackable_graph,
};
use crate::proto::{Fields, Parts};
use crate::tensor::DType;

/// The key of the scalar string that holds the `TrackableObjectGraph`.
pub(crate) const KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";
/// What ends the key of a variable.
pub(crate) const VARIABLE_SUFFIX: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

pub(crate) fn human_names(catalog: &Catalog) -> Result<HumanNames> {
    let mut names = HumanNames::new();
    with_graph(catalog, |graph| {
        for_each_name(graph, |key, name| {
            if let Some(entry) = variable(catalog, key).filter(|_| !name.is_empty()) {
                names.insert(entry.position(), String::from_utf8_lossy(name).into());
            }
        })
    })?;
    Ok(names)
}

/// Fails if there is an object graph and it cannot be read.
pub(crate) fn check(catalog: &Catalog) -> Result<()> {
    with_graph(catalog, |graph| ObjectGraph::new(graph)?.check()).map(drop)
}

pub(crate) fn missing(catalog: &Catalog) -> Option<Missing> {
    let lost = "there are no human names, and only keys tell optimizer state";
    let error = check(catalog).err()?.with_advice(Some(lost));
    Some(Missing::new(MissingKind::LostNames, error))
}

/// The checkpoint's entry with this key. A SavedModel lists its variables after its constants.
pub(crate) fn variable<'m>(catalog: &'m Catalog, key: &[u8]) -> Option<Entry<'m>> {
    catalog.entries_named(key).next_back().filter(Entry::is_in_checkpoint)
}

/// Calls `read` with the object graph, if there is one, once its checksum has passed.
pub(crate) fn with_graph<T>(
    catalog: &Catalog,
    read: impl FnOnce(Fields<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let mut entries = catalog.entries().filter(Entry::is_in_checkpoint);
    let Some(entry) = entries.find(|entry| entry.name() == KEY) else { return Ok(None) };
    let layout = entry.layout()?;
    let read = || {
        if entry.dtype() != DType::String || !entry.shape().is_empty() {
            return Err(error!(Malformed, "the object graph is not one string"));
        }
        // The names take more memory than their stored bytes do.
        let memory = layout.stored_bytes().saturating_mul(4);
        catalog.limits().check(Limit::Memory, memory, "the object graph")?;
        entry.with_checked_tensor(|tensor| {
            let graph = Fields::new(tensor.strings()?.next().unwrap_or_default(), catalog.limits());
            read(graph).map_err(|e| e.in_field("TrackableObjectGraph"))
        })
    };
    let shard = layout.file().unwrap_or("".as_ref());
    read().map(Some).map_err(|e| e.at_offset(layout.offset()).in_tensor(KEY).in_file(shard))
}

/// Calls `visit` with the checkpoint key and the full name of each attribute.
fn for_each_name<'a>(
    mut graph: Fields<'a>,
    mut visit: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<()> {
    while let Some(mut node) = graph.next_message(trackable_graph::NODES)? {
        while let Some(attribute) = node.next_message(trackable::ATTRIBUTES)? {
            let key = attribute.last_bytes(serialized_tensor::CHECKPOINT_KEY)?;
            let name = attribute.last_bytes(serialized_tensor::FULL_NAME)?;
            if let (Some(key), Some(name)) = (key, name) {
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
        while rest.next_bytes(trackable_graph::NODES)?.is_some() {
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
        use object_reference::{LOCAL_NAME, NODE_ID};
        self.for_each(object, trackable::CHILDREN, |child| {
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
        use slot_reference::{ORIGINAL_VARIABLE_NODE_ID, SLOT_VARIABLE_NODE_ID};
        self.for_each(object, trackable::SLOT_VARIABLES, |slot| {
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
        self.for_each(object, trackable::ATTRIBUTES, |attribute| {
            attribute
                .last_bytes(serialized_tensor::CHECKPOINT_KEY)
                .map(|key| key.into_iter().for_each(&mut visit))
        })
    }

    fn for_each(
        &self,
        object: usize,
        field: u32,
        visit: impl FnMut(Fields<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut rest = self.whole;
        rest.advance(self.starts[object] as usize);
        let Some(object) = rest.next_message(trackable_graph::NODES)? else { return Ok(()) };
        Parts::from(object).for_each(field, visit)
    }

    /// The id that `field` of a reference holds.
    pub(super) fn id(&self, reference: Fields<'a>, field: u32) -> Result<usize> {
        let id = reference.last_varint(field)? as i32;
        usize::try_from(id).ok().filter(|&id| id < self.len()).ok_or_else(|| {
            error!(Malformed, "the object graph refers to object {id}, but has {}", self.len())
        })
    }
}
