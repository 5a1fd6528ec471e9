//! Declarations of messages, oneofs and enums.

/// Declares a message: `proto2` or `proto3`, its full name, and `number => name: Type` for each
/// field. Numbers end at 255, and a oneof lists all of its own.
/// `as "name"` gives another name in text format.
macro_rules! message {
    (
        $(#[$doc:meta])*
        $syntax:ident $full_name:literal struct $name:ident<'a> {$(
            $(#[$field_doc:meta])*
            $number:pat => $field:ident $(as $text:literal)?: $type:ty,
        )*}
    ) => {
        $(#[$doc])*
        ///
        #[doc = concat!("The [`Message`](crate::format::message::Message) `", $full_name, "`.")]
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct $name<'a> {
            $($(#[$field_doc])* pub $field: $type,)*
            /// The fields that this version does not know. Encoding writes them back.
            pub unknown_fields: $crate::format::message::RawFields<'a>,
        }

        const _: () = {
            use core::{fmt, hash};
            use $crate::format::message::{BadText, Body, Decoder, Field, Label, Message, Visitor};

            impl $name<'_> {
                /// The same message, borrowing nothing.
                pub fn into_owned(self) -> $name<'static> {
                    self.detach_fields()
                }
            }

            impl<'a> Message<'a> for $name<'a> {
                const NAME: &'static str = $full_name;
            }

            impl<'a> Body<'a> for $name<'a> {
                type Static = $name<'static>;
                const BAD_TEXT: BadText = message!(@bad_text $syntax);

                fn read_fields(&mut self, decoder: &mut Decoder<'a>) -> $crate::base::error::Result<()> {
                    let read = decoder.read_fields(&mut self.unknown_fields, |decoder, n, value| {
                        let (read, field) = match n {
                            $($number => (
                                self.$field.read(n, value, decoder),
                                concat!($full_name, ".", message!(@text $field $($text)?)),
                            ),)*
                            _ => return Ok(false),
                        };
                        read.map_err(|error| error.in_field(field))
                    });
                    read.map_err(|error| error.in_field($full_name))
                }

                fn merge_fields(&mut self, other: Self) {
                    $(self.$field.merge_field(other.$field);)*
                    self.unknown_fields.merge_fields(other.unknown_fields);
                }

                fn visit_fields(&self, visitor: &mut impl Visitor) {
                    // By number, not by field: a oneof's numbers may lie around others.
                    #[allow(clippy::manual_range_patterns)]
                    const LAST: u32 = {
                        let mut last = 255;
                        while !matches!(last, $($number)|*) {
                            last -= 1;
                        }
                        last
                    };
                    for number in 1..=LAST {
                        match number {
                            $($number => {
                                let name = message!(@text $field $($text)?);
                                self.$field.visit(Label { number, name }, visitor);
                            })*
                            _ => {}
                        }
                    }
                    self.unknown_fields.visit_fields(visitor);
                }

                fn detach_fields(self) -> Self::Static {
                    $name {
                        $($field: self.$field.detach(),)*
                        unknown_fields: self.unknown_fields.into_owned(),
                    }
                }
            }

            impl PartialEq for $name<'_> {
                fn eq(&self, other: &Self) -> bool {
                    $(self.$field.identity() == other.$field.identity() &&)*
                    self.unknown_fields == other.unknown_fields
                }
            }

            impl Eq for $name<'_> {}

            impl hash::Hash for $name<'_> {
                fn hash<H: hash::Hasher>(&self, state: &mut H) {
                    $(self.$field.identity().hash(state);)*
                    self.unknown_fields.hash(state);
                }
            }

            impl fmt::Display for $name<'_> {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    $crate::format::message::print(self, f)
                }
            }
        };
    };
    (@bad_text proto2) => { BadText::Keep };
    (@bad_text proto3) => { BadText::Refuse };
    (@text $field:ident) => { stringify!($field) };
    (@text $field:ident $text:literal) => { $text };
}

/// Declares the members of a oneof, each as `number => Variant(Type) as "name"`.
macro_rules! oneof {
    (
        $(#[$doc:meta])*
        enum $name:ident<'a> {$(
            $(#[$member_doc:meta])*
            $number:literal => $member:ident($type:ty) as $text:literal,
        )*}
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name<'a> {
            $($(#[$member_doc])* $member($type),)*
        }

        const _: () = {
            use $crate::format::message::{Decoder, Field, Item, Label, Visitor};
            use $crate::{base::error::Result, proto::Value};

            impl<'a> Field<'a> for Option<$name<'a>> {
                type Detached = Option<$name<'static>>;

                fn read(&mut self, n: u32, value: Value<'a>, d: &mut Decoder<'a>) -> Result<bool> {
                    match (n, &mut *self) {$(
                        ($number, Some($name::$member(item))) => return item.read(n, value, d),
                        ($number, _) if <$type>::accepts(value, d) => {
                            *self = Some($name::$member(Default::default()));
                        })*
                        _ => return Ok(false),
                    }
                    self.read(n, value, d)
                }

                fn merge_field(&mut self, other: Self) {
                    match (self, other) {
                        $((Some($name::$member(item)), Some($name::$member(other))) => {
                            item.merge_item(other);
                        })*
                        (_, None) => {}
                        (this, other) => *this = other,
                    }
                }

                fn visit(&self, label: Label, visitor: &mut impl Visitor) {
                    match (label.number, self) {
                        $(($number, Some($name::$member(item))) => {
                            item.visit_item(Label { name: $text, ..label }, visitor);
                        })*
                        _ => {}
                    }
                }

                fn detach(self) -> Self::Detached {
                    self.map(|member| match member {
                        $($name::$member(item) => $name::$member(item.detach_item()),)*
                    })
                }

                fn identity(&self) -> impl Eq + core::hash::Hash {
                    self
                }
            }
        };
    };
}

/// Declares an enum that keeps unknown numbers: a wrapper with a constant for each known one.
/// Its `Display` is its text format.
macro_rules! enumeration {
    ($(#[$doc:meta])* struct $name:ident { $($constant:ident = $number:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i32);

        impl $name {
            $(
                #[doc = concat!("The number ", $number, ".")]
                pub const $constant: Self = Self($number);
            )*

            /// The name of the constant that has this number.
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(stringify!($constant)),)*
                    _ => None,
                }
            }
        }

        const _: () = {
            use $crate::format::message::{Decoder, Item, Label, Visitor};
            use $crate::{base::error::Result, proto::Value};

            impl<'a> Item<'a> for $name {
                type Detached = Self;

                fn accepts(value: Value<'a>, decoder: &Decoder<'a>) -> bool {
                    i32::accepts(value, decoder)
                }

                fn read_item(&mut self, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<()> {
                    self.0.read_item(value, decoder)
                }

                fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
                    visitor.varint(label, self.0 as u64, self);
                }

                fn detach_item(self) -> Self {
                    self
                }
            }
        };
    };
}

pub(crate) use {enumeration, message, oneof};
