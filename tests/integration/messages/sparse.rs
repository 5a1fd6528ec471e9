//! Building a sparse tensor from the three that a `CooSparse` names.

use tensorwire::tf::{CooSparse, PredictRequestWriter, TensorWriter};
use tensorwire::{Error, ErrorKind, Format, Limit, Message, Options, Result};

use super::field;

/// Densifies the 2 x 3 tensor of a request, after `change` has had its say on the inputs.
fn densify<'a>(
    change: impl FnOnce(&mut Vec<(&'a str, Result<TensorWriter<'a>>)>),
) -> Result<Vec<f32>> {
    let mut inputs = vec![
        ("v", TensorWriter::new(&[5.0f32, 6.0], &[2])),
        ("i", TensorWriter::new(&[1i64, 2, 0, 1], &[2, 2])),
        ("s", TensorWriter::new(&[2i64, 3], &[2])),
    ];
    change(&mut inputs);
    let mut request = PredictRequestWriter::new("m");
    for (name, tensor) in inputs {
        request = request.input(name, tensor.unwrap());
    }
    let model = Options::new().format(Format::TfPredictRequest).load(request.to_vec()).unwrap();
    let names = [field(1, "v"), field(2, "i"), field(3, "s")].concat();
    let tensor = CooSparse::decode(&names).unwrap().to_tensor(|name| Some(model.tensor(name)))?;
    assert_eq!(tensor.shape(), [2, 3]);
    Ok(tensor.values().unwrap().into_owned())
}

#[track_caller]
fn refusal(name: &str, replacement: Result<TensorWriter<'_>>, text: &str) -> Error {
    let error = densify(|inputs| inputs.push((name, replacement))).unwrap_err();
    assert_eq!(error.tensor(), Some(name));
    assert!(error.to_string().contains(text), "{error}");
    error
}

#[test]
fn indices_may_come_in_any_order() {
    assert_eq!(densify(|_| {}).unwrap(), [0.0, 6.0, 0.0, 0.0, 0.0, 5.0]);
}

#[test]
fn a_missing_tensor_is_named() {
    for (i, (name, role)) in [("v", "values"), ("i", "indices"), ("s", "shape")].iter().enumerate()
    {
        let error = densify(|inputs| drop(inputs.remove(i))).unwrap_err();
        assert_eq!((error.kind(), error.tensor()), (ErrorKind::NotFound, Some(*name)));
        assert!(error.to_string().contains(role), "{error}");
    }
}

#[test]
fn values_must_be_a_vector() {
    refusal("v", TensorWriter::new(&[5.0f32, 6.0], &[2, 1]), "[nnz]");
}

#[test]
fn indices_must_be_int64_coordinates_within_the_shape() {
    refusal("i", TensorWriter::new(&[1i32, 2, 0, 1], &[2, 2]), "int64");
    refusal("i", TensorWriter::new(&[1i64, 2], &[2]), "[2, 2]");
    refusal("i", TensorWriter::new(&[1i64, 2], &[1, 2]), "[2, 2]");
    refusal("i", TensorWriter::new(&[0i64, 3, 0, 1], &[2, 2]), "3");
    refusal("i", TensorWriter::new(&[0i64, -1, 0, 1], &[2, 2]), "-1");
}

#[test]
fn the_dense_shape_must_be_a_vector_of_sizes() {
    refusal("s", TensorWriter::new(&[2i32, 3], &[2]), "int64");
    refusal("s", TensorWriter::new(&[2i64, 3], &[1, 2]), "[rank]");
    refusal("s", TensorWriter::new(&[2i64, -1], &[2]), "-1");
    refusal("s", TensorWriter::new(&[1i64 << 40; 2], &[2]), "too many");
    let error = refusal("s", TensorWriter::new(&[1i64; 255], &[255]), "rank");
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Rank));
}
