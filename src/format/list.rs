//! Makes [`Format`] from the table in `mod.rs`.

use std::fmt;
use std::str::FromStr;

use super::Format;
use crate::base::error::{Error, Excerpt, error};

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(if $feature:literal)? in $container:expr,)*) => {
        /// A kind of file that holds tensors. It displays and parses as its [name](Self::name).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* $(#[cfg(feature = $feature)])? $variant,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$($(#[cfg(feature = $feature)])? Self::$variant),*];

            /// A short lower-case name, such as `tf-checkpoint`.
            pub const fn name(self) -> &'static str {
                match self { $($(#[cfg(feature = $feature)])? Self::$variant => $name,)* }
            }

            pub(crate) fn container(self) -> &'static dyn $crate::catalog::Container {
                match self { $($(#[cfg(feature = $feature)])? Self::$variant => &$container,)* }
            }
        }
    };
}

pub(super) use formats;

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|format| format.name() == name);
        found.copied().ok_or_else(|| error!(UnknownFormat, "no format is called {}", Excerpt(name)))
    }
}
