//! What the `tensorwire` command does, as calls that return data and print nothing.
//!
//! ```
//! use tensorwire_tools::{Filter, Totals};
//!
//! let model = tensorwire::Model::read("../testdata/mlp")?;
//! let totals: Totals = Filter::new().include("*kernel*").select(&model)?.collect();
//! assert!(totals.tensors > 0);
//! # Ok::<(), tensorwire_tools::Error>(())
//! ```

pub mod align;
pub mod audit;
pub mod convert;
pub mod describe;
pub mod diff;
pub mod dump;
pub mod load;
pub mod measure;
pub mod pass;
pub mod survey;
pub mod text;
pub mod values;
pub mod verify;

mod aligned;
mod error;
mod filter;
mod input;
mod item;
mod missing;
mod output;
mod progress;
mod protobuf;
mod tensors;
mod unreadable;
mod writeback;

pub use self::error::{Error, Result};
pub use self::filter::Filter;
pub use self::input::{
    Contents, Input, Opened, Opener, Peeked, RecordBatches, RecordStream, RecordTotals, is_url,
    without_secrets,
};
pub use self::item::{Identity, Item, Totals, check_work};
pub use self::progress::Progress;
pub use self::tensors::Tensors;
pub use self::unreadable::UnreadableFiles;
