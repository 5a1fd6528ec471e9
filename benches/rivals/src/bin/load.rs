//! Loads every float32 tensor of a model into a new array, with its checksum checked, and reports
//! the seconds that took on standard error. `python.py` races it.

use std::{env, time::Instant};

use tensorwire::{DType, Load, Options};

fn main() -> tensorwire::Result<()> {
    let path = env::args_os().nth(1).expect("the path of a model");
    let start = Instant::now();
    let model = Options::new().checksums(true).open(path)?;
    let entries = model.entries().filter(|entry| entry.dtype() == DType::F32);
    let len = |shape: &[u64]| shape.iter().product::<u64>() as usize;
    let mut arrays: Vec<_> = entries.clone().map(|entry| vec![0f32; len(entry.shape())]).collect();
    let mut load = Load::new().threads(2).huge_pages(true);
    entries.zip(&mut arrays).try_for_each(|(entry, array)| load.copy(entry, array))?;
    load.run()?;
    eprintln!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
