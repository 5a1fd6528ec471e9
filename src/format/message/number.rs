//! The numbers that a repeated field packs.

use alloc::borrow::Cow;

use super::decoder::grow;
use crate::base::error::{Result, error};
use crate::kernel::Lane;
use crate::proto::Value;
use crate::proto::writer::Output;
use crate::tensor::{Element, unpack_varints};

pub(crate) trait Number: Element + 'static {
    /// The number in an unpacked field, if the wire type is right.
    fn from_value(value: Value<'_>) -> Option<Self>;

    /// Writes `numbers` as a packed run.
    fn pack(numbers: &[Self], out: &mut impl Output);

    /// Appends a packed run to `list`.
    fn unpack<'a>(run: &'a [u8], list: &mut Cow<'a, [Self]>) -> Result<()>;
}

macro_rules! varints {
    ($($type:ty: $lane:ident, $narrow:expr;)*) => {$(
        impl Number for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::Varint(value) = value else { return None };
                Some($narrow(value))
            }

            fn pack(numbers: &[Self], out: &mut impl Output) {
                numbers.iter().for_each(|&number| out.varint(number as u64));
            }

            fn unpack<'a>(run: &'a [u8], list: &mut Cow<'a, [Self]>) -> Result<()> {
                append(list, unpack_varints(run, Lane::$lane)?.into())
            }
        }
    )*};
}

varints! {
    bool: Bool, |value| value != 0;
    i32: U32, |value| value as i32;
    i64: U64, |value| value as i64;
    u32: U32, |value| value as u32;
    u64: U64, |value| value;
}

macro_rules! floats {
    ($($type:ty: $wire_type:ident;)*) => {$(
        impl Number for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::$wire_type(bytes) = value else { return None };
                Some(Self::from_le_bytes(*bytes))
            }

            fn pack(numbers: &[Self], out: &mut impl Output) {
                out.little_endian(bytemuck::cast_slice(numbers), size_of::<Self>());
            }

            fn unpack<'a>(run: &'a [u8], list: &mut Cow<'a, [Self]>) -> Result<()> {
                unpack_fixed(run, list)
            }
        }
    )*};
}

floats! {
    f32: Fixed32;
    f64: Fixed64;
}

/// The first run is kept as it is.
fn append<'a, T: Number>(list: &mut Cow<'a, [T]>, run: Cow<'a, [T]>) -> Result<()> {
    if list.is_empty() {
        *list = run;
    } else {
        grow(list, run.len())?;
        list.to_mut().extend_from_slice(&run);
    }
    Ok(())
}

fn unpack_fixed<'a, T: Number>(run: &'a [u8], list: &mut Cow<'a, [T]>) -> Result<()> {
    let Ok(stored) = bytemuck::try_cast_slice::<u8, T::Bytes>(run) else {
        let (len, size) = (run.len(), size_of::<T>());
        return Err(error!(Malformed, "a run of {size}-byte numbers has {len} bytes").at(run));
    };
    if let (Some(numbers), true) = (T::cast_slice(run), cfg!(target_endian = "little")) {
        return append(list, Cow::Borrowed(numbers));
    }
    grow(list, stored.len())?;
    list.to_mut().extend(stored.iter().map(T::from_stored));
    Ok(())
}
