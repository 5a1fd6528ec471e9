//! Runs candle's BERT with the weights of an ONNX export, float or quantized.
//!
//! ```sh
//! cargo run --release -- model.onnx config.json 101 7592 2088 102
//! ```
//!
//! It prints the embedding of each token on a line.

mod backend;

use std::error::Error;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use tensorwire::Model;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, config, tokens @ ..] = &arguments[..] else {
        return Err("usage: MODEL.onnx CONFIG.json TOKEN_ID...".into());
    };
    let config: Config = serde_json::from_slice(&std::fs::read(config)?)?;
    let tokens = tokens.iter().map(|token| token.parse()).collect::<Result<Vec<u32>, _>>()?;

    let weights = Box::new(backend::Weights(Model::open(model)?));
    let bert =
        BertModel::load(VarBuilder::from_backend(weights, DType::F32, Device::Cpu), &config)?;

    let tokens = Tensor::new(&tokens[..], &Device::Cpu)?.unsqueeze(0)?;
    let embeddings = bert.forward(&tokens, &tokens.zeros_like()?, None)?;
    for embedding in embeddings.squeeze(0)?.to_vec2::<f32>()? {
        println!("{}", embedding.iter().map(f32::to_string).collect::<Vec<_>>().join(" "));
    }
    Ok(())
}
