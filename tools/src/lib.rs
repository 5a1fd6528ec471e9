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
pub mod diff;
pub mod dump;
pub mod measure;
pub mod pass;
pub mod survey;
pub mod text;
pub mod values;
pub mod verify;

mod error;
mod filter;
mod input;
mod item;
mod missing;
mod output;
mod progress;
mod protobuf;
mod unreadable;

pub use self::error::{Error, Result};
pub use self::filter::Filter;
pub use self::input::{Bytes, Input, Opened, Opener, Peeked, RecordStream, RecordTotals};
pub use self::item::{Identity, Item, Totals, check_work};
pub use self::progress::Progress;
pub use self::unreadable::UnreadableFiles;
