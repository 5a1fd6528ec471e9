//! A `VarBuilder` back end over the weights of any model that tensorwire opens.

use candle_core::{DType, Device, Error, Result, Shape, Tensor, bail};
use candle_nn::{Init, var_builder::SimpleBackend};
use tensorwire::Model;

pub struct Weights(pub Model);

impl SimpleBackend for Weights {
    fn get(&self, shape: Shape, name: &str, _: Init, dtype: DType, on: &Device) -> Result<Tensor> {
        let tensor = self.get_unchecked(name, dtype, on)?;
        if *tensor.shape() != shape {
            bail!("{name} has the shape {:?}, not {shape:?}", tensor.shape());
        }
        Ok(tensor)
    }

    fn get_unchecked(&self, name: &str, dtype: DType, on: &Device) -> Result<Tensor> {
        let weight = self.0.weight(name).map_err(Error::wrap)?;
        // Straight from the file into the buffer that the tensor keeps.
        let mut values = vec![0f32; weight.len().try_into()?];
        weight.convert_to(&mut values).map_err(Error::wrap)?;
        let shape: Vec<usize> = weight.shape().iter().map(|&size| size as usize).collect();
        Tensor::from_vec(values, shape, on)?.to_dtype(dtype)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.0.weight(name).is_ok()
    }
}
