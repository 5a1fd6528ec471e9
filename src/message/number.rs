//! The numbers that a repeated field packs.

use alloc::borrow::Cow;

use super::decoder::grow;
use crate::error::{Result, error};
use crate::tensor::Element;
use crate::wire::{Value, varint, writer::Sink};

pub(crate) trait Number: Element + 'static {
    /// The number in an unpacked field, if the wire type is right.
    fn from_value(value: Value<'_>) -> Option<Self>;

    /// Writes `numbers` as a packed run.
    fn pack(numbers: &[Self], sink: &mut impl Sink);

    /// Appends a packed run to `list`.
    fn unpack<'a>(run: &'a [u8], list: &mut Cow<'a, [Self]>) -> Result<()>;
}

macro_rules! varints {
    ($($type:ty: $narrow:expr;)*) => {$(
        impl Number for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::Varint(value) = value else { return None };
                Some($narrow(value))
            }

            fn pack(numbers: &[Self], sink: &mut impl Sink) {
                numbers.iter().for_each(|&number| sink.varint(number as u64));
            }

            fn unpack<'a>(run: &'a [u8], list: &mut Cow<'a, [Self]>) -> Result<()> {
                unpack_varints(run, list, $narrow)
            }
        }
    )*};
}

varints! {
    bool: |value| value != 0;
    i32: |value| value as i32;
    i64: |value| value as i64;
    u32: |value| value as u32;
    u64: |value| value;
}

macro_rules! floats {
    ($($type:ty: $wire_type:ident;)*) => {$(
        impl Number for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::$wire_type(bytes) = value else { return None };
                Some(Self::from_le_bytes(*bytes))
            }

            fn pack(numbers: &[Self], sink: &mut impl Sink) {
                sink.little_endian(bytemuck::cast_slice(numbers), size_of::<Self>());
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

fn unpack_varints<T: Number>(
    mut run: &[u8],
    list: &mut Cow<'_, [T]>,
    narrow: impl Fn(u64) -> T,
) -> Result<()> {
    grow(list, run.iter().filter(|&&byte| byte < 0x80).count())?;
    let list = list.to_mut();
    while !run.is_empty() {
        list.push(narrow(varint::take(&mut run)?));
    }
    Ok(())
}

fn unpack_fixed<'a, T: Number>(run: &'a [u8], list: &mut Cow<'a, [T]>) -> Result<()> {
    let Ok(stored) = bytemuck::try_cast_slice::<u8, T::Bytes>(run) else {
        let (len, size) = (run.len(), size_of::<T>());
        return Err(error!(Malformed, "a run of {size}-byte numbers has {len} bytes").at(run));
    };
    match T::cast_slice(run) {
        Some(numbers) if list.is_empty() && cfg!(target_endian = "little") => {
            *list = Cow::Borrowed(numbers);
        }
        _ => {
            grow(list, stored.len())?;
            list.to_mut().extend(stored.iter().map(T::from_stored));
        }
    }
    Ok(())
}
