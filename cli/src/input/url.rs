//! A URL as an input, if the command was built to read one.

use std::path::Path;

use tensorwire::{Input, without_secrets};

use crate::error::{Error, Result};

#[cfg(feature = "remote")]
pub fn input(url: &Path, options: &[String]) -> Result<Input> {
    let fail = |cause: &dyn std::fmt::Display| {
        Error::Message(format!("{}: {cause}", without_secrets(url).display()))
    };
    let options: Option<Vec<_>> = options.iter().map(|option| option.split_once('=')).collect();
    let options = options.ok_or_else(|| fail(&"a --storage-option must be KEY=VALUE"))?;
    let remote = tensorwire_remote::Remote::new(&url.to_string_lossy(), options);
    let remote = remote.map_err(|cause| fail(&cause))?;
    Ok(Input::store(std::sync::Arc::new(remote.clone()), remote.name()))
}

#[cfg(not(feature = "remote"))]
pub fn input(url: &Path, _: &[String]) -> Result<Input> {
    let advice = "this build reads no URLs; install the Python package, or run \
        `cargo install --path cli --features remote`";
    Err(Error::Message(format!("{}: {advice}", without_secrets(url).display())))
}
