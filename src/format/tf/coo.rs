//! From the three tensors that a `CooSparse` names to one sparse tensor.

use alloc::vec::Vec;
use core::fmt::Display;

use super::CooSparse;
use crate::base::error::{Error, ErrorKind, Result, error};
use crate::base::limits::{Limit, Limits};
use crate::tensor::{DType, Dims, Tensor};

impl CooSparse<'_> {
    /// Builds the sparse tensor from the three that this names.
    ///
    /// `find` returns the tensor of a name, or `None` if there is none. For the inputs of a
    /// Predict request, which are a [`Model`](crate::Model), it is
    /// `|name| Some(model.tensor(name))`: [`ErrorKind::NotFound`] counts as `None`.
    ///
    /// ```
    /// use std::collections::HashMap;
    /// use tensorwire::tf::{self, CooSparse, TensorWriter};
    ///
    /// let inputs = HashMap::from([
    ///     ("v", TensorWriter::new(&[5.0f32], &[1])?.to_vec()),
    ///     ("i", TensorWriter::new(&[1i64, 0], &[1, 2])?.to_vec()),
    ///     ("s", TensorWriter::new(&[2i64, 2], &[2])?.to_vec()),
    /// ]);
    /// let mut names = CooSparse::default();
    /// names.values_tensor_name = "v".into();
    /// names.indices_tensor_name = "i".into();
    /// names.dense_shape_tensor_name = "s".into();
    ///
    /// let tensor = names.to_tensor(|name| Some(tf::decode_tensor(inputs.get(name)?)))?;
    /// assert_eq!(*tensor.values::<f32>()?, [0.0, 0.0, 5.0, 0.0]);
    /// # Ok::<(), tensorwire::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a tensor is missing, has the wrong dtype or shape, or holds an index that is out of
    /// range. The error names that tensor.
    pub fn to_tensor<'t>(
        &self,
        mut find: impl FnMut(&str) -> Option<Result<Tensor<'t>>>,
    ) -> Result<Tensor<'t>> {
        let mut part = |role: &str, name: &str| match find(name) {
            Some(Ok(tensor)) => Ok(tensor),
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => Err(error.in_tensor(name)),
            _ => {
                Err(error!(NotFound, "the {role} of a sparse tensor cannot be found")
                    .in_tensor(name))
            }
        };
        let values = part("values", &self.values_tensor_name)?;
        let indices = part("indices", &self.indices_tensor_name)?;
        let dense_shape = part("dense shape", &self.dense_shape_tensor_name)?;

        let &[nnz] = values.shape() else {
            return Err(
                misfit(&values, "values of shape [nnz]").in_tensor(&self.values_tensor_name)
            );
        };
        let shape = sizes(&dense_shape).map_err(|e| e.in_tensor(&self.dense_shape_tensor_name))?;
        let rank = shape.len() as u64;
        let tensor = if indices.dtype() == DType::I64 && indices.shape() == [nnz, rank] {
            Tensor::from_sparse(values, indices, &shape)
        } else {
            Err(misfit(&indices, format_args!("int64 indices of shape [{nnz}, {rank}]")))
        };
        tensor.map_err(|error| error.in_tensor(&self.indices_tensor_name))
    }
}

fn sizes(dense_shape: &Tensor<'_>) -> Result<Vec<u64>> {
    let (DType::I64, &[rank]) = (dense_shape.dtype(), dense_shape.shape()) else {
        return Err(misfit(dense_shape, "an int64 dense shape of shape [rank]"));
    };
    Limits::new().check(Limit::Rank, rank, "the dense shape")?;
    let sizes: Vec<_> = dense_shape.values::<i64>()?.iter().map(|&size| size as u64).collect();
    Dims::from(&sizes[..]).element_count()?;
    Ok(sizes)
}

fn misfit(part: &Tensor<'_>, needed: impl Display) -> Error {
    let (dtype, shape) = (part.dtype(), part.shape());
    error!(Malformed, "a sparse tensor needs {needed}, not {dtype} of shape {shape:?}")
}
