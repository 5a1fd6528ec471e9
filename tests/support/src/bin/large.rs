//! `large FOLDER TENSORS ROWS` writes `ckpt` and `model.onnx`, for `scripts/small-heap.sh`.

use std::error::Error;
use std::path::Path;

use tensorwire_testing::large::Large;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [folder, tensors, rows] = &args[..] else { return Err("FOLDER TENSORS ROWS".into()) };
    let (folder, large) =
        (Path::new(folder), Large { tensors: tensors.parse()?, rows: rows.parse()? });
    large.write_checkpoint(folder)?;
    Ok(large.write_onnx(&folder.join("model.onnx"))?)
}
