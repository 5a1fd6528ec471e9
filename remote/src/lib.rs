//! Lets `tensorwire` read models by range from S3, GCS, Azure, Hugging Face and HTTP.
//!
//! ```no_run
//! use tensorwire_remote::Remote;
//!
//! let remote = Remote::new("s3://models/run/ckpt-9", [("region", "eu-west-1")])?;
//! let model = remote.open_model(&tensorwire::Options::new())?;
//! let mut rows = vec![0f32; 10 * 768];
//! model.find("embedding")?.narrow(0, 0..10)?.copy_to(&mut rows)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks while this crate's own threads do the work, so it can be made from anywhere:
//! inside another async runtime, or after a `fork`.

mod bucket;
mod cache;
mod client;
mod fault;
mod hub;
mod link;
mod listing;
mod location;
mod object;
mod range;
mod remote;
mod runtime;
mod session;
mod settings;

pub use self::object::Version;
pub use self::remote::Remote;
