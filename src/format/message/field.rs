//! The ways in which a message holds items. A field's Rust type selects one:
//!
//! | Type                    | Protobuf                                       |
//! | ----------------------- | ---------------------------------------------- |
//! | `T`                     | singular, and absent when it is zero or empty  |
//! | `Option<T>`             | singular, with presence                        |
//! | `Vec<T>`                | repeated strings, bytes or messages            |
//! | `Cow<[N]>`              | repeated numbers, read in any form and packed  |
//! | `BTreeMap<Cow<str>, T>` | a map                                          |
//! | `Option<E>`             | a oneof, where `oneof!` declares `E`           |

use alloc::{borrow::Cow, collections::BTreeMap, vec::Vec};
use core::hash::Hash;

use super::decoder::grow;
use super::number::Number;
use super::{Decoder, Item, Label, Visitor};
use crate::base::error::Result;
use crate::proto::Value;

/// A field of a message's struct.
pub(crate) trait Field<'a> {
    type Detached;

    /// Merges in one occurrence of field `number`, or returns false if that counts as unknown.
    fn read(&mut self, number: u32, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<bool>;
    fn merge_field(&mut self, other: Self);
    fn visit(&self, label: Label, visitor: &mut impl Visitor);
    fn detach(self) -> Self::Detached;
    /// What equality and hashing look at.
    fn identity(&self) -> impl Eq + Hash;
}

/// Reads `value` into the item that `place` provides, unless it is no such item.
fn read_into<'a, 'p, T: Item<'a> + 'p>(
    value: Value<'a>,
    decoder: &mut Decoder<'a>,
    place: impl FnOnce(&mut Decoder<'a>) -> Result<&'p mut T>,
) -> Result<bool> {
    let accepted = T::accepts(value, decoder);
    if accepted {
        place(decoder)?.read_item(value, decoder)?;
    }
    Ok(accepted)
}

impl<'a, T: Item<'a>> Field<'a> for T {
    type Detached = T::Detached;

    fn read(&mut self, _: u32, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<bool> {
        read_into(value, decoder, |_| Ok(self))
    }

    fn merge_field(&mut self, other: Self) {
        if other != T::default() {
            self.merge_item(other);
        }
    }

    fn visit(&self, label: Label, visitor: &mut impl Visitor) {
        if *self != T::default() {
            self.visit_item(label, visitor);
        }
    }

    fn detach(self) -> Self::Detached {
        self.detach_item()
    }

    fn identity(&self) -> impl Eq + Hash {
        self
    }
}

impl<'a, T: Item<'a>> Field<'a> for Option<T> {
    type Detached = Option<T::Detached>;

    fn read(&mut self, _: u32, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<bool> {
        read_into(value, decoder, |_| Ok(self.get_or_insert_default()))
    }

    fn merge_field(&mut self, other: Self) {
        if let Some(other) = other {
            self.get_or_insert_default().merge_item(other);
        }
    }

    fn visit(&self, label: Label, visitor: &mut impl Visitor) {
        self.iter().for_each(|item| item.visit_item(label, visitor));
    }

    fn detach(self) -> Self::Detached {
        self.map(T::detach_item)
    }

    fn identity(&self) -> impl Eq + Hash {
        self
    }
}

impl<'a, T: Item<'a>> Field<'a> for Vec<T> {
    type Detached = Vec<T::Detached>;

    fn read(&mut self, _: u32, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<bool> {
        read_into(value, decoder, |decoder| decoder.push(self))
    }

    fn merge_field(&mut self, other: Self) {
        self.extend(other);
    }

    fn visit(&self, label: Label, visitor: &mut impl Visitor) {
        self.iter().for_each(|item| item.visit_item(label, visitor));
    }

    fn detach(self) -> Self::Detached {
        self.into_iter().map(T::detach_item).collect()
    }

    fn identity(&self) -> impl Eq + Hash {
        self
    }
}

/// Not charged to the memory limit: each number is stored, in at least an eighth of its size.
impl<'a, N: Number> Field<'a> for Cow<'a, [N]> {
    type Detached = Cow<'static, [N]>;

    fn read(&mut self, _: u32, value: Value<'a>, _: &mut Decoder<'a>) -> Result<bool> {
        match (value, N::from_value(value)) {
            (Value::Bytes(run), _) => N::unpack(run, self)?,
            (_, Some(number)) => {
                grow(self, 1)?;
                self.to_mut().push(number);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn merge_field(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if !other.is_empty() {
            self.to_mut().extend_from_slice(&other);
        }
    }

    fn visit(&self, label: Label, visitor: &mut impl Visitor) {
        if !self.is_empty() {
            visitor.packed(label, self);
        }
    }

    fn detach(self) -> Self::Detached {
        Cow::Owned(self.into_owned())
    }

    fn identity(&self) -> impl Eq + Hash {
        bytemuck::cast_slice::<N, u8>(self)
    }
}

const KEY: Label = Label { number: 1, name: "key" };
const VALUE: Label = Label { number: 2, name: "value" };

impl<'a, T: Item<'a>> Field<'a> for BTreeMap<Cow<'a, str>, T> {
    type Detached = BTreeMap<Cow<'static, str>, T::Detached>;

    fn read(&mut self, _: u32, entry: Value<'a>, decoder: &mut Decoder<'a>) -> Result<bool> {
        let (mut key, mut item) = (Cow::<str>::default(), T::default());
        let is_entry = decoder.pick_in(entry, |decoder, number, value| match number {
            1 => key.read(number, value, decoder),
            2 => item.read(number, value, decoder),
            _ => Ok(false),
        })?;
        if is_entry && self.insert(key, item).is_none() {
            // A B-tree's nodes have eleven slots, and all but the root are about half full or more.
            let slots = if self.len() == 1 { 11 } else { 3 };
            decoder.budget.spend(slots * size_of::<(Cow<'_, str>, T)>())?;
        }
        Ok(is_entry)
    }

    fn merge_field(&mut self, other: Self) {
        self.extend(other);
    }

    fn visit(&self, label: Label, visitor: &mut impl Visitor) {
        for (key, item) in self {
            visitor.message(label, |visitor| {
                key.visit_item(KEY, visitor);
                item.visit_item(VALUE, visitor);
            });
        }
    }

    fn detach(self) -> Self::Detached {
        self.into_iter().map(|(key, item)| (key.detach_item(), item.detach_item())).collect()
    }

    fn identity(&self) -> impl Eq + Hash {
        self
    }
}
