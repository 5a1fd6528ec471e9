//! What the `tensorwire` command does, as calls that return data and print nothing.
//!
//! ```
//! use tensorwire_tools::{Filter, Input, Opener};
//!
//! // Unlike `Model::open`, this also reads archives and compressed files.
//! let model = Opener::default().open(&Input::Path("../testdata/mlp".into()))?.model;
//! for item in Filter::new().include("*kernel*").select(&model)? {
//!     println!("{} {:?}", item.name(), item.shape());
//! }
//! # Ok::<(), tensorwire_tools::Error>(())
//! ```

pub mod align;
pub mod audit;
pub mod convert;
pub mod diff;
pub mod dump;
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
pub use self::input::{Contents, Input, Opened, Opener, RecordStream, RecordTotals};
pub use self::item::{Identity, Item};
pub use self::progress::Progress;

// The rest is for the command and the bindings, which are built with this very version. It is no API.
#[doc(hidden)]
pub mod describe;
#[doc(hidden)]
pub mod load;
#[doc(hidden)]
pub mod measure;
#[doc(hidden)]
pub mod pass;
#[doc(hidden)]
pub mod survey;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod values;

#[doc(hidden)]
pub use self::{
    error::Remedy,
    input::{Peeked, RecordBatches, is_url, without_secrets},
    item::{Totals, check_work},
    tensors::Tensors,
    unreadable::UnreadableFiles,
};
