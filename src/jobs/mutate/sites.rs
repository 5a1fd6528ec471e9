//! Chooses a field to change, and puts new bytes in its place.
//!
//! A model has thousands of some fields, such as the inputs of nodes, and one of others, such as
//! its opset. So the choice is first among the kinds of field, and then among that kind's sites.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;

use super::file::MessageFile;
use crate::base::error::error;
use crate::jobs::protobuf::schema::{Field, Kind, Presence, Schema};
use crate::proto::writer::Output;
use crate::proto::{Fields, Value};
use crate::{Limits, Result};

/// The names of a message type and of one of its fields.
type FieldKind = (&'static str, &'static str);

/// Every known field in some files.
pub(super) struct Sites<'a> {
    files: &'a [MessageFile<'a>],
    limits: &'a Limits,
    counts: BTreeMap<FieldKind, u64>,
}

/// One occurrence of a field.
pub(super) struct Site<'a> {
    pub file: &'a MessageFile<'a>,
    /// The position of its message in the file.
    pub message: usize,
    /// The fields that hold it, from the outermost, and then the field itself.
    path: Vec<Step<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    /// The type of the message that has the field.
    pub schema: &'static Schema,
    pub field: &'static Field,
    pub value: Value<'a>,
    /// The field with its tag.
    pub whole: &'a [u8],
    /// The rest of the message.
    before: &'a [u8],
    pub after: &'a [u8],
}

impl Step<'_> {
    fn kind(&self) -> FieldKind {
        (self.schema.name, self.field.name)
    }
}

impl<'a> Sites<'a> {
    pub fn of(files: &'a [MessageFile<'a>], limits: &'a Limits) -> Result<Self> {
        let (mut sites, mut counts) =
            (Self { files, limits, counts: BTreeMap::new() }, BTreeMap::new());
        sites.find(|step| {
            *counts.entry(step.kind()).or_default() += 1;
            false
        })?;
        // A checksum is mended, so changing it would change nothing.
        counts.retain(|&(_, field), _| field != "crc32c");
        sites.counts = counts;
        if sites.counts.is_empty() {
            return Err(error!(Unsupported, "the file has no known protobuf fields to change"));
        }
        Ok(sites)
    }

    pub fn choose(&self, rng: &mut Rng) -> Result<Site<'a>> {
        let kind = self.counts.keys().nth(rng.u64(..self.counts.len() as u64) as usize);
        self.choose_of(*kind.expect("the position is below the length"), rng)
    }

    /// Any site of the same kind as `site`, which may be that one.
    pub fn choose_like(&self, site: &Site<'_>, rng: &mut Rng) -> Result<Site<'a>> {
        self.choose_of(site.step().kind(), rng)
    }

    fn choose_of(&self, kind: FieldKind, rng: &mut Rng) -> Result<Site<'a>> {
        let mut left = rng.u64(1..=self.counts[&kind]);
        let found = self.find(|step| {
            left -= u64::from(step.kind() == kind);
            left == 0
        })?;
        Ok(found.expect("the sites were counted"))
    }

    /// The first site that `is_wanted`.
    fn find(&self, mut is_wanted: impl FnMut(&Step<'a>) -> bool) -> Result<Option<Site<'a>>> {
        let mut path = Vec::new();
        for file in self.files {
            for message in 0..file.len() {
                if let (bytes, Some(schema)) = file.get(message)
                    && walk(Fields::new(bytes, self.limits), schema, &mut path, &mut is_wanted)?
                {
                    return Ok(Some(Site { file, message, path }));
                }
            }
        }
        Ok(None)
    }
}

/// Whether the message holds a wanted field. If so, the way to it is added to `path`.
fn walk<'a>(
    mut fields: Fields<'a>,
    schema: &'static Schema,
    path: &mut Vec<Step<'a>>,
    is_wanted: &mut impl FnMut(&Step<'a>) -> bool,
) -> Result<bool> {
    let (message, mut start) = (fields.rest(), 0);
    while let Some((number, value)) = fields.next()? {
        let (before, after) = (&message[..start], fields.rest());
        start = message.len() - after.len();
        let Some(field) = schema.fields.iter().find(|it| it.number == number) else { continue };
        let step =
            Step { schema, field, value, whole: &message[before.len()..start], before, after };
        path.push(step);
        if is_wanted(&step) {
            return Ok(true);
        }
        if let (Kind::Message(inner), Value::Bytes(bytes)) = (field.kind, value)
            && walk(fields.nested(bytes)?, inner, path, is_wanted)?
        {
            return Ok(true);
        }
        path.pop();
    }
    Ok(false)
}

impl<'a> Site<'a> {
    pub fn step(&self) -> Step<'a> {
        *self.path.last().expect("a path ends with its field")
    }

    pub fn depth(&self) -> usize {
        self.path.len()
    }

    /// The whole message in chunks, with `new` in place of the field and the lengths mended.
    pub fn replace(&self, new: Vec<u8>) -> Vec<Cow<'a, [u8]>> {
        let (mut len, mut chunks) = (new.len(), VecDeque::from([Cow::from(new)]));
        for (depth, step) in self.path.iter().rev().enumerate() {
            let mut head = Vec::new();
            if depth > 0 {
                head.head(step.field.number, len);
            }
            len += step.before.len() + head.len() + step.after.len();
            chunks.push_front(head.into());
            chunks.push_front(step.before.into());
            chunks.push_back(step.after.into());
        }
        chunks.into()
    }

    /// The way to the field, such as `graph.node[3].op_type`.
    pub fn describe(&self) -> Result<String> {
        let mut names = Vec::from_iter(self.file.label(self.message));
        for &Step { field, before, .. } in &self.path {
            let (mut earlier, mut position) = (Fields::checked(before), 0);
            while let Some((number, _)) = earlier.next()? {
                position += usize::from(number == field.number);
            }
            names.push(match field.presence {
                Presence::Repeated | Presence::Map => format!("{}[{position}]", field.name),
                _ => field.name.into(),
            });
        }
        Ok(names.join("."))
    }
}
