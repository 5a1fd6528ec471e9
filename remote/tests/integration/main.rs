//! Every request here goes to a server on loopback that its test has started.

mod costs;
mod faults;
mod listings;
mod secrets;
mod server;
mod stores;

use tensorwire::{Model, Options};
use tensorwire_remote::Remote;

fn open(url: &str, options: &[(&str, &str)]) -> tensorwire::Result<Model> {
    Remote::new(url, options.iter().copied()).unwrap().open_model(&Options::new().checksums(true))
}
