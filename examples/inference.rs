//! Runs a small trained network on weights that stay in the mapped file, from a TensorFlow
//! checkpoint and from its ONNX export, and compares the answers with TensorFlow's.
//!
//! `cargo run --example inference`

use std::borrow::Cow;
use std::error::Error;
use std::path::Path;

use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2};
use tensorwire::{Model, Tensor};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Borrows from the file where the values are aligned, and owns a copy where they are not.
type Matrix<'m> = CowArray<'m, f32, Ix2>;

/// A vector becomes one row.
fn matrix(tensor: Tensor<'_>) -> Result<Matrix<'_>> {
    let shape = match *tensor.shape() {
        [columns] => (1, columns.try_into()?),
        [rows, columns] => (rows.try_into()?, columns.try_into()?),
        ref other => return Err(format!("the shape {other:?} is no matrix").into()),
    };
    Ok(match tensor.values()? {
        Cow::Borrowed(values) => ArrayView2::from_shape(shape, values)?.into(),
        Cow::Owned(values) => Array2::from_shape_vec(shape, values)?.into(),
    })
}

struct Dense<'m> {
    /// A row for each input, and a column for each output.
    kernel: Matrix<'m>,
    bias: Matrix<'m>,
}

impl Dense<'_> {
    fn apply(&self, batch: ArrayView2<'_, f32>) -> Array2<f32> {
        batch.dot(&self.kernel) + &self.bias
    }
}

struct Network<'m> {
    hidden: Dense<'m>,
    output: Dense<'m>,
}

impl<'m> Network<'m> {
    fn from_checkpoint(model: &'m Model) -> Result<Self> {
        let variable = |layer, name| {
            matrix(model.tensor(&format!("{layer}/{name}/.ATTRIBUTES/VARIABLE_VALUE"))?)
        };
        let dense = |layer| -> Result<_> {
            Ok(Dense { kernel: variable(layer, "kernel")?, bias: variable(layer, "bias")? })
        };
        Ok(Self { hidden: dense("hidden")?, output: dense("output")? })
    }

    fn from_onnx(model: &'m Model) -> Result<Self> {
        let weight = |name| matrix(model.tensor(name)?);
        // The exporter transposed the first weight. Turning it back moves no values.
        let kernel = weight("fc1.weight")?.reversed_axes();
        Ok(Self {
            hidden: Dense { kernel, bias: weight("fc1.bias")? },
            output: Dense { kernel: weight("fc2.weight")?, bias: weight("fc2.bias")? },
        })
    }

    /// For each row of samples: how likely it is a sine, a square or a sawtooth wave.
    fn predict(&self, batch: ArrayView2<'_, f32>) -> Array2<f32> {
        let hidden = self.hidden.apply(batch).mapv_into(|x| x.max(0.0));
        let mut scores = self.output.apply(hidden.view());
        for mut row in scores.axis_iter_mut(Axis(0)) {
            let highest = row.fold(f32::MIN, |highest, &x| highest.max(x));
            row.mapv_inplace(|x| (x - highest).exp());
            row /= row.sum();
        }
        scores
    }
}

#[expect(unsafe_code)]
fn map(name: &str) -> Result<Model> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name);
    // SAFETY: nothing writes to `testdata/` while this runs.
    Ok(unsafe { Model::map(path)? })
}

fn main() -> Result<()> {
    // A file that is one TensorProto is a model with one tensor, whose name is empty.
    let (input, output) = (map("mlp-input.pb")?, map("mlp-output.pb")?);
    let (batch, expected) = (matrix(input.tensor("")?)?, matrix(output.tensor("")?)?);

    let (checkpoint, export) = (map("mlp")?, map("mlp.onnx")?);
    let networks = [
        ("checkpoint", Network::from_checkpoint(&checkpoint)?),
        ("ONNX", Network::from_onnx(&export)?),
    ];
    for (source, network) in networks {
        let probabilities = network.predict(batch.view());
        println!("From the {source} file:\n{probabilities:.3}\n");
        assert!((probabilities - &expected).iter().all(|difference| difference.abs() < 1e-5));
    }
    println!("Both match TensorFlow's outputs.");
    Ok(())
}

#[test]
fn matches_tensorflow() -> Result<()> {
    main()
}
