//! The two kinds of declaration that many public types share.

/// Declares a public enum whose variants each have a name, as which it displays and serializes.
/// With `parses(KIND, "noun")` it also parses, with an error of that kind.
macro_rules! named_enum {
    (
        $(#[$doc:meta])*
        enum $type:ident {
            $($(#[$meaning:meta])* $variant:ident = $name:literal $(if $feature:literal)?,)*
        }
        $(parses($kind:ident, $noun:literal))?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`.")] $(#[$meaning])* $(#[cfg(feature = $feature)])? $variant,)*
        }

        impl $type {
            /// Every variant.
            pub const ALL: &[Self] = &[$($(#[cfg(feature = $feature)])? Self::$variant),*];

            /// The lower-case name, as which it displays.
            pub const fn name(self) -> &'static str {
                match self { $($(#[cfg(feature = $feature)])? Self::$variant => $name,)* }
            }
        }

        impl core::fmt::Display for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }

        #[cfg(feature = "jobs")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.name())
            }
        }

        $(impl core::str::FromStr for $type {
            type Err = $crate::base::error::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                let shown = $crate::base::error::Excerpt(name);
                let unknown = || $crate::base::error::error!($kind, "no {} is called {shown}", $noun);
                Self::ALL.iter().find(|it| it.name() == name).copied().ok_or_else(unknown)
            }
        })?
    };
}

/// Implements `Debug` with a few fields, for a type whose own would show a whole file.
macro_rules! debug_as {
    ($type:ident $(<$($parameter:tt),*>)? $(for $generic:ident)?, |$it:ident| $($field:ident: $value:expr),*) => {
        impl $(<$generic>)? core::fmt::Debug for $type $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let ($it, mut f) = (self, f.debug_struct(stringify!($type)));
                f $(.field(stringify!($field), &$value))*.finish_non_exhaustive()
            }
        }
    };
}
