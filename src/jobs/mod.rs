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
pub mod values;
pub mod verify;

mod assets;
mod contents;
mod filter;
mod output;
mod pass;
mod protobuf;
mod records;
mod report;
mod unreadable;

pub use self::contents::Contents;
pub use self::filter::Filter;
pub use self::records::{RecordPass, RecordTotals};
pub use self::report::Cause;
pub use self::unreadable::UnreadableFiles;
