//! The shape of the generated tables: what `dump` and `audit` need to know of a `.proto` file.

use std::fmt;

use self::Number::{
    Bool, Double, Enum, Fixed32, Fixed64, Float, Int32, Int64, SInt64, UInt32, UInt64,
};
use crate::proto::ranged::{Content, FieldRange};

pub(crate) struct Schema {
    pub name: &'static str,
    /// Sorted by number.
    pub fields: &'static [Field],
}

pub(crate) struct Field {
    pub number: u32,
    pub name: &'static str,
    pub presence: Presence,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    /// One value, which counts as absent if it is zero or empty.
    Implicit,
    Optional,
    /// Optional, and displaces the other members of the oneof with this name.
    OneOf(&'static str),
    Repeated,
    /// Repeated messages, each with a key and a value.
    Map,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Number(Number),
    /// A proto3 string, which must be UTF-8.
    Text,
    /// A proto2 string, which counts as an unknown field unless it is UTF-8.
    LaxText,
    Bytes,
    Message(&'static Schema),
}

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Bool,
    Enum(&'static EnumSchema),
    Int32,
    Int64,
    UInt32,
    UInt64,
    SInt64,
    Fixed32,
    Fixed64,
    Float,
    Double,
}

pub(crate) struct EnumSchema {
    /// Whether a number with no name counts as an unknown field, as in proto2.
    pub is_closed: bool,
    /// Sorted by number.
    pub values: &'static [(i32, &'static str)],
}

pub(crate) const fn schema(name: &'static str, fields: &'static [Field]) -> Schema {
    Schema { name, fields }
}

pub(crate) const fn field(
    number: u32,
    name: &'static str,
    presence: Presence,
    kind: Kind,
) -> Field {
    Field { number, name, presence, kind }
}

/// A field that is a map, from the presence and the kind of its keys and of its values.
macro_rules! map {
    ($number:literal, $name:literal, [$($key:expr),+], [$($value:expr),+]) => {
        field($number, $name, Map, Message(&schema("a map's entry", &[
            field(1, "key", $($key),+),
            field(2, "value", $($value),+),
        ])))
    };
}
pub(super) use map;

impl Schema {
    /// The field that `found` belongs to. With the wrong wire type, a field is unknown.
    #[inline]
    pub fn field_of(&self, found: &FieldRange) -> Option<&'static Field> {
        let at = self.fields.binary_search_by_key(&found.number, |field| field.number).ok()?;
        let field = &self.fields[at];
        let fits = match (field.kind, found.content) {
            (Kind::Number(_), Content::Bytes { .. }) => field.presence == Presence::Repeated,
            (Kind::Number(number), _) => number.bits_of(found.content).is_some(),
            (_, content) => matches!(content, Content::Bytes { .. }),
        };
        fits.then_some(field)
    }
}

impl Field {
    /// The schema of a field that is a message.
    pub fn schema(&self) -> &'static Schema {
        let Kind::Message(schema) = self.kind else { unreachable!("{} is no message", self.name) };
        schema
    }

    /// What an occurrence stands for, if it is a number.
    pub fn integer(&self, found: &FieldRange) -> i128 {
        let Kind::Number(number) = self.kind else { return 0 };
        number.integer(number.bits_of(found.content).unwrap_or(0))
    }
}

impl EnumSchema {
    fn name_of(&self, bits: u64) -> Option<&'static str> {
        let position = self.values.binary_search_by_key(&(bits as i32), |&(number, _)| number);
        Some(self.values[position.ok()?].1)
    }
}

impl Number {
    /// The bytes of one value, or `None` for a varint.
    pub fn width(self) -> Option<usize> {
        match self {
            Fixed32 | Float => Some(4),
            Fixed64 | Double => Some(8),
            Bool | Enum(_) | Int32 | Int64 | UInt32 | UInt64 | SInt64 => None,
        }
    }

    /// The bits of `value`, if it is a number of this type.
    pub fn bits_of(self, value: Content) -> Option<u64> {
        let bits = match (self.width(), value) {
            (None, Content::Varint(bits)) => bits,
            (Some(wanted), Content::Fixed { bits, width }) if width == wanted => bits,
            _ => return None,
        };
        let is_unknown =
            matches!(self, Self::Enum(names) if names.is_closed && names.name_of(bits).is_none());
        (!is_unknown).then_some(bits)
    }

    /// What stored `bits` stand for. A float stands for its bits, so that -0.0 is not zero.
    pub fn integer(self, bits: u64) -> i128 {
        match self {
            Self::Bool => (bits != 0).into(),
            Self::Enum(_) | Self::Int32 => (bits as i32).into(),
            Self::Int64 => (bits as i64).into(),
            Self::UInt32 | Self::Fixed32 => (bits as u32).into(),
            Self::SInt64 => ((bits >> 1) as i64 ^ -((bits & 1) as i64)).into(),
            Self::UInt64 | Self::Fixed64 | Self::Float | Self::Double => bits.into(),
        }
    }
}

/// Displays stored bits as a number of some type.
pub(crate) struct NumberText(pub Number, pub u64);

impl fmt::Display for NumberText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self(number, bits) = self;
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match number {
            Bool => (bits != 0).fmt(f),
            Enum(names) => match names.name_of(bits) {
                Some(name) => f.write_str(name),
                None => number.integer(bits).fmt(f),
            },
            Float if single.is_nan() => f.write_str("nan"),
            Double if double.is_nan() => f.write_str("nan"),
            // `Debug` gives the shortest digits that read back.
            Float => write!(f, "{single:?}"),
            Double => write!(f, "{double:?}"),
            Int32 | Int64 | UInt32 | UInt64 | SInt64 | Fixed32 | Fixed64 => {
                number.integer(bits).fmt(f)
            }
        }
    }
}
