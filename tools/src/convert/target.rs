//! What each format of the output can hold.

use std::borrow::Cow;
use std::path::Path;

use tensorwire::DType;

use super::{Reason, names, npz, safetensors};
use crate::{Error, Item, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Safetensors,
    Npz,
}

impl Target {
    pub fn of(path: &Path) -> Result<Self> {
        let suffix = path.extension().unwrap_or_default();
        [Self::Safetensors, Self::Npz]
            .into_iter()
            .find(|target| suffix.eq_ignore_ascii_case(target.name()))
            .ok_or_else(|| Error::bad_output(path, "the output must end in .safetensors or .npz"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Safetensors => "safetensors",
            Self::Npz => "npz",
        }
    }

    pub fn has(self, dtype: DType) -> bool {
        match self {
            Self::Safetensors => safetensors::code(dtype).is_some(),
            Self::Npz => npz::code(dtype).is_some(),
        }
    }

    /// Why `item` is not to be written as `dtype`, if it is not.
    pub fn objection(self, item: Item<'_>, dtype: DType, keep_dtypes: bool) -> Option<Reason> {
        let spare_bits = item.elements() % 8 * u64::from(dtype.bits().unwrap_or(0)) % 8;
        match self {
            Self::Npz if item.shape().len() > npz::MAX_RANK => Some(Reason::TooManyAxes),
            _ if !self.has(dtype) => Some(Reason::NotIn(self.name())),
            Self::Safetensors if spare_bits != 0 => Some(Reason::PartOfAByte),
            Self::Safetensors if safetensors::is_rare(dtype) && !keep_dtypes => Some(Reason::Rare),
            Self::Safetensors | Self::Npz => None,
        }
    }

    pub fn legal_name(self, name: &str) -> Cow<'_, str> {
        let name = match self {
            Self::Npz => names::archive_path(name).into(),
            Self::Safetensors if name == safetensors::RESERVED_NAME => format!("{name}_").into(),
            Self::Safetensors => Cow::from(name),
        };
        if name.is_empty() { "tensor".into() } else { name }
    }
}
