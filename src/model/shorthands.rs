//! Entries and weights have the ways of reading of a [`Selection`], for the whole of them.

use std::ops::Range;

use super::{Array, Selection, SharedTensor, Stream, Weight};
use crate::base::error::Result;
use crate::catalog::Entry;
use crate::tensor::{Element, Float, NonFinite, Statistics};

macro_rules! shorthands {
    ($($name:ident $(<$element:ident: $bound:ident>)? ($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        shorthands!(Entry: $($name $(<$element: $bound>)? ($($argument: $type),*) -> $output;)*);
        shorthands!(Weight: $($name $(<$element: $bound>)? ($($argument: $type),*) -> $output;)*);
    };
    ($whole:ident: $($name:ident $(<$element:ident: $bound:ident>)? ($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        impl<'m> $whole<'m> {$(
            #[doc = concat!("As [`Selection::", stringify!($name), "`], whose errors it has.")]
            pub fn $name $(<$element: $bound>)? (&self, $($argument: $type),*) -> Result<$output> {
                Selection::from(*self).$name($($argument),*)
            }
        )*}
    };
}

shorthands! {
    narrow(axis: usize, range: Range<u64>) -> Selection<'m>;
    copy_to<T: Element>(out: &mut [T]) -> ();
    convert_to<F: Float>(out: &mut [F]) -> ();
    load() -> Array;
    stream() -> Stream<'m>;
    shared() -> SharedTensor;
    verify() -> NonFinite;
    statistics() -> Statistics;
}
