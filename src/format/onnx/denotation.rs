//! The standard strings that say what an axis or a whole value means.

use alloc::borrow::Cow;
use core::{fmt, hash};

use crate::base::error::Result;
use crate::format::message::{Decoder, Item, Label, Visitor};
use crate::proto::Value;

/// Declares an enum of standard strings that keeps any other, and a constant for each string.
macro_rules! denotations {
    ($(#[$doc:meta])* enum $name:ident { $($(#[$meaning:meta])* $variant:ident = $text:ident,)* }) => {
        $($(#[$meaning])* pub const $text: &str = stringify!($text);)*

        $(#[$doc])*
        ///
        /// It converts from, displays as, and compares by its text.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum $name<'a> {
            $($(#[$meaning])* $variant,)*
            /// Any other text.
            Other(Cow<'a, str>),
        }

        impl $name<'_> {
            /// The text, as it is stored.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl<'a> From<Cow<'a, str>> for $name<'a> {
            fn from(text: Cow<'a, str>) -> Self {
                match &*text {
                    $($text => Self::$variant,)*
                    _ => Self::Other(text),
                }
            }
        }

        impl<'a> From<&'a str> for $name<'a> {
            fn from(text: &'a str) -> Self {
                Cow::Borrowed(text).into()
            }
        }

        /// The empty text.
        impl Default for $name<'_> {
            fn default() -> Self {
                "".into()
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.as_str() == other.as_str()
            }
        }

        impl Eq for $name<'_> {}

        impl hash::Hash for $name<'_> {
            fn hash<H: hash::Hasher>(&self, state: &mut H) {
                self.as_str().hash(state);
            }
        }

        impl fmt::Display for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl<'a> Item<'a> for $name<'a> {
            type Detached = $name<'static>;

            fn accepts(value: Value<'a>, decoder: &Decoder<'a>) -> bool {
                Cow::<str>::accepts(value, decoder)
            }

            fn read_item(&mut self, value: Value<'a>, decoder: &mut Decoder<'a>) -> Result<()> {
                let mut text = Cow::<str>::default();
                text.read_item(value, decoder)?;
                *self = text.into();
                Ok(())
            }

            fn visit_item(&self, label: Label, visitor: &mut impl Visitor) {
                visitor.string(label, self.as_str());
            }

            fn detach_item(self) -> Self::Detached {
                match self {
                    $(Self::$variant => $name::$variant,)*
                    Self::Other(text) => $name::Other(text.detach_item()),
                }
            }
        }
    };
}

denotations! {
    /// What one axis of a tensor means.
    enum DimensionDenotation {
        /// The examples of a batch.
        DataBatch = DATA_BATCH,
        /// Channels.
        DataChannel = DATA_CHANNEL,
        /// Steps in time.
        DataTime = DATA_TIME,
        /// Features, or an image's height or width.
        DataFeature = DATA_FEATURE,
        /// A filter's input channels.
        FilterInChannel = FILTER_IN_CHANNEL,
        /// A filter's output channels.
        FilterOutChannel = FILTER_OUT_CHANNEL,
        /// A filter's extent in space.
        FilterSpatial = FILTER_SPATIAL,
    }
}

denotations! {
    /// What a whole input or output means.
    enum TypeDenotation {
        /// A tensor with no further meaning.
        Tensor = TENSOR,
        /// An image.
        Image = IMAGE,
        /// Sound.
        Audio = AUDIO,
        /// Text.
        Text = TEXT,
    }
}
