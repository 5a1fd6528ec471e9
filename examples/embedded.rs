//! Opens a checkpoint that is compiled into the program. An archive or a download works alike.
//!
//! `cargo run --example embedded`

use std::io;

use tensorwire::{Options, Result};

/// Asked for the index at once, and for each shard when a tensor first needs it.
fn file(name: &str) -> io::Result<&'static [u8]> {
    match name {
        "net.index" => Ok(include_bytes!("../testdata/mlp/ckpt-1500.index")),
        "net.data-00000-of-00001" => {
            Ok(include_bytes!("../testdata/mlp/ckpt-1500.data-00000-of-00001"))
        }
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}

fn main() -> Result<()> {
    let model = Options::new().resolve("net.index", file)?;
    for entry in model.entries() {
        if let Some(name) = entry.human_name() {
            println!("{name}: {} {:?}", entry.dtype(), entry.shape());
        }
    }
    let step = model.tensor("step/.ATTRIBUTES/VARIABLE_VALUE")?.view::<i64>()?;
    assert_eq!(step.get(0), Some(1500));
    Ok(())
}

#[test]
fn opens_from_memory() -> Result<()> {
    main()
}
