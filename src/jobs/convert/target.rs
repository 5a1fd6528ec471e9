//! What each format of the output can hold.

use std::borrow::Cow;
use std::path::Path;

use super::Reason;
use crate::format::numpy::writer as npz;
use crate::format::safetensors::writer as safetensors;
use crate::format::tf::schema::dtype_number;
use crate::jobs::output::bad_output;
use crate::tensor::element_count;
use crate::tf::CheckpointWriter;
use crate::{DType, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Safetensors,
    Npz,
    Checkpoint,
}

impl Target {
    pub fn of(path: &Path) -> Result<Self> {
        crate::jobs::output::check_local(path)?;
        match path.extension().unwrap_or_default() {
            suffix if suffix.eq_ignore_ascii_case("safetensors") => Ok(Self::Safetensors),
            suffix if suffix.eq_ignore_ascii_case("npz") => Ok(Self::Npz),
            // TensorFlow adds this to a prefix, so no other case will do.
            suffix if suffix == "index" => Ok(Self::Checkpoint),
            _ => Err(bad_output(
                path,
                "the output must end in .safetensors or .npz, or in .index for a checkpoint",
            )),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Safetensors => "safetensors",
            Self::Npz => "npz",
            Self::Checkpoint => "a checkpoint",
        }
    }

    pub fn has(self, dtype: DType) -> bool {
        match self {
            Self::Safetensors => crate::format::safetensors::dtype::name(dtype).is_some(),
            Self::Npz => crate::format::numpy::dtype::name(dtype).is_some(),
            Self::Checkpoint => dtype != DType::Resource && dtype_number(dtype).is_some(),
        }
    }

    /// The bits that an element takes, unless they vary.
    pub fn bits(self, dtype: DType) -> Option<u32> {
        match self {
            Self::Safetensors => dtype.bits(),
            Self::Npz | Self::Checkpoint => dtype.size().map(|size| 8 * size as u32),
        }
    }

    /// Why a tensor of `shape` is not to be written as `dtype`, if it is not.
    pub fn objection(self, dtype: DType, shape: &[u64], keep_dtypes: bool) -> Option<Reason> {
        let spare_bits = element_count(shape) % 8 * u64::from(dtype.bits().unwrap_or(0)) % 8;
        match self {
            Self::Npz if shape.len() > npz::MAX_RANK => Some(Reason::TooManyAxes),
            _ if !self.has(dtype) => Some(Reason::NotIn(self.name(), dtype)),
            Self::Safetensors if spare_bits != 0 => Some(Reason::PartOfAByte(dtype)),
            Self::Safetensors if safetensors::is_rare(dtype) && !keep_dtypes => {
                Some(Reason::Rare(dtype))
            }
            Self::Safetensors | Self::Npz | Self::Checkpoint => None,
        }
    }

    pub fn legal_name(self, name: &str) -> Cow<'_, str> {
        let name = match self {
            Self::Npz => npz::harmless_name(name).into(),
            Self::Safetensors if name == safetensors::RESERVED_NAME => format!("{name}_").into(),
            Self::Checkpoint if name == CheckpointWriter::OBJECT_GRAPH => format!("{name}_").into(),
            // Such keys are those of slices.
            Self::Checkpoint if name.starts_with('\0') => format!("_{}", &name[1..]).into(),
            Self::Safetensors | Self::Checkpoint => Cow::from(name),
        };
        if name.is_empty() { "tensor".into() } else { name }
    }
}
