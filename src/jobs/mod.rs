//! What the `tensorwire` command does, as calls that return data and print nothing.
//!
//! ```
//! use tensorwire::jobs::Filter;
//!
//! let model = tensorwire::Model::open("testdata/mlp")?;
//! for tensor in Filter::new().include("*kernel*").select(&model)? {
//!     println!("{tensor} {:?}", tensor.shape());
//! }
//! # Ok::<(), tensorwire::Error>(())
//! ```

pub mod align;
pub mod audit;
pub mod convert;
pub mod describe;
pub mod diff;
pub mod dump;
pub mod mutate;
pub mod values;
pub mod verify;

mod assets;
mod filter;
pub(crate) mod output;
mod pass;
mod protobuf;
mod records;
mod report;

pub use self::filter::Filter;
pub use self::records::{Contents, RecordPass, RecordTotals};
pub use self::report::{Cause, UnreadableFiles};
