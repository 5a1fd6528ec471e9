//! TFRecord files of Examples for training: shuffled, shared among ranks, resumed, and written.
//!
//! ```
//! use tensorwire::DType;
//! use tensorwire::dataset::{Epoch, RecordFiles};
//! use tensorwire::tf::{ExampleParser, FeatureSpec};
//!
//! let files = RecordFiles::new(["testdata/records/example?.tfrecord"])?;
//! let parser = ExampleParser::new([FeatureSpec::ragged("ids", DType::I64)])?;
//! let epoch = Epoch::new(3).shuffle(7);
//! let mut batches = epoch.start(files.clone(), parser.clone())?;
//! assert_eq!(batches.next().expect("a batch")?.len, 3);
//!
//! let mut rest = epoch.resume(files, parser, &batches.state()?)?;
//! assert_eq!(rest.next().expect("a batch")?.len, 1);
//! # Ok::<(), tensorwire::Error>(())
//! ```
//!
//! One thread at a time takes the next batch's records from an `order`, which finds them with a
//! `scanner` or an `index`. Each then `fetch`es and parses its batch, in `reading`, and `ahead` puts those in order.

mod ahead;
mod batches;
mod epoch;
mod fetch;
mod files;
mod index;
mod order;
mod pattern;
mod permutation;
mod reading;
mod recycler;
mod scanner;
mod share;
mod state;
mod writer;

pub use self::batches::Batches;
pub use self::epoch::Epoch;
pub use self::files::RecordFiles;
pub use self::index::RecordIndex;
pub use self::recycler::Recycler;
pub use self::state::State;
pub use self::writer::{ExampleWriter, write_examples};
