//! Single values: how each is read, and how it shows itself to a visitor.

use alloc::borrow::Cow;
use core::fmt::Display;
use core::hash::Hash;

use super::number::Number;
use super::{Decoder, Message};
use crate::base::error::Result;
use crate::proto::Value;

/// A field's number, and its name in text format.
#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub number: u32,
    pub name: &'static str,
}

/// Receives the values of a message, in the order in which they are written.
pub(crate) trait Visitor {
    fn varint(&mut self, label: Label, value: u64, text: &dyn Display);
    fn string(&mut self, label: Label, text: &str);
    fn bytes(&mut self, label: Label, bytes: &[u8]);
    fn packed<T: Number>(&mut self, label: Label, numbers: &[T]);
    fn message(&mut self, label: Label, visit_fields: impl FnOnce(&mut Self));
    /// Whole fields, already checked, in their encoded form.
    fn raw(&mut self, fields: &[u8]);
}

/// One value on the wire.
pub(crate) trait Item<'a>: Default + Eq + Hash {
    type Detached;

    /// Whether `value` is one of these. If it is not, its field is unknown.
    fn accepts(value: Value<'a>, _: &Decoder<'a>) -> bool {
        matches!(value, Value::Bytes(_))
    }

    /// Merges in a value that it accepts.
    fn read_item(&mut self, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<()>;

    fn merge_item(&mut self, other: Self) {
        *self = other;
    }

    fn visit_item(&self, label: Label, visitor: &mut impl Visitor);

    fn detach_item(self) -> Self::Detached;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl<'a> Item<'a> for $type {
            type Detached = Self;

            fn accepts(value: Value<'a>, _: &Decoder<'a>) -> bool {
                Self::from_value(value).is_some()
            }

            fn read_item(&mut self, value: Value<'a>, _: &mut Decoder<'a>) -> Result<()> {
                *self = Self::from_value(value).unwrap_or(*self);
                Ok(())
            }

            fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
                visitor.varint(label, *self as u64, self);
            }

            fn detach_item(self) -> Self {
                self
            }
        }
    )*};
}

integers!(bool, i32, i64, u64);

impl<'a> Item<'a> for Cow<'a, str> {
    type Detached = Cow<'static, str>;

    fn accepts(value: Value<'a>, decoder: &Decoder<'a>) -> bool {
        matches!(value, Value::Bytes(bytes) if decoder.accepts_text(bytes))
    }

    fn read_item(&mut self, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<()> {
        if let Value::Bytes(bytes) = value {
            *self = decoder.text(bytes)?;
        }
        Ok(())
    }

    fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
        visitor.string(label, self);
    }

    fn detach_item(self) -> Self::Detached {
        Cow::Owned(self.into_owned())
    }
}

impl<'a> Item<'a> for Cow<'a, [u8]> {
    type Detached = Cow<'static, [u8]>;

    fn read_item(&mut self, value: Value<'a>, _: &mut Decoder<'a>) -> Result<()> {
        if let Value::Bytes(bytes) = value {
            *self = Cow::Borrowed(bytes);
        }
        Ok(())
    }

    fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
        visitor.bytes(label, self);
    }

    fn detach_item(self) -> Self::Detached {
        Cow::Owned(self.into_owned())
    }
}

impl<'a, M: Message<'a>> Item<'a> for M {
    type Detached = M::Static;

    fn read_item(&mut self, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<()> {
        let Value::Bytes(bytes) = value else { return Ok(()) };
        decoder.nested(bytes, |decoder| self.read_fields(decoder))
    }

    fn merge_item(&mut self, other: Self) {
        self.merge_fields(other);
    }

    fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
        visitor.message(label, |visitor| self.visit_fields(visitor));
    }

    fn detach_item(self) -> Self::Detached {
        self.detach_fields()
    }
}
