//! TF Serving's calls.

pub(super) mod lookup;
pub(crate) mod queries;
mod reader;
mod writer;

pub(crate) use self::reader::{envelope, fields, model_spec, read};
pub use self::writer::PredictRequestWriter;
pub(crate) use self::writer::{check, write};
