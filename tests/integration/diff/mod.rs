//! Comparisons of models that are built in memory.

mod damage;
mod figures;
mod graphs;
mod limits;
mod names;
mod pairing;

use tensorwire::Model;
use tensorwire::jobs::diff::{self, Finding, Options, Report, Status, Verdict};
use tensorwire_testing::wire::{Wire, onnx};

const DOUBLE: i64 = 11;

fn open(bytes: Wire) -> Model {
    Model::from_bytes(bytes).unwrap()
}

/// An ONNX model with these initializers.
fn model(tensors: impl IntoIterator<Item = Wire>) -> Model {
    open(onnx::model(onnx::INITIALIZER, tensors))
}

fn raw(name: impl AsRef<[u8]>, dtype: i64, dims: &[i64], bytes: impl Iterator<Item = u8>) -> Wire {
    onnx::tensor(name, dtype, dims).bytes(onnx::RAW_DATA, Vec::from_iter(bytes))
}

fn floats(name: impl AsRef<[u8]>, dims: &[i64], values: &[f32]) -> Wire {
    raw(name, onnx::FLOAT, dims, values.iter().flat_map(|value| value.to_le_bytes()))
}

fn doubles(name: &str, dims: &[i64], values: &[f64]) -> Wire {
    raw(name, DOUBLE, dims, values.iter().flat_map(|value| value.to_le_bytes()))
}

fn compare<'m>(a: &'m Model, b: &'m Model, options: Options) -> (Vec<Finding<'m>>, Report) {
    let mut findings = Vec::new();
    let report = diff::compare([a, b], &options, &(), |finding| {
        findings.push(finding);
        Ok::<(), tensorwire::Error>(())
    });
    (findings, report.unwrap())
}

fn within(absolute: f64, relative: f64) -> Options {
    Options::new().tolerance(absolute, relative)
}

fn verdict(a: &Model, b: &Model, options: Options) -> Verdict {
    compare(a, b, options).1.verdict
}

/// The statuses that occur, and how often.
fn counts(a: &Model, b: &Model, options: Options) -> Vec<(Status, u64)> {
    compare(a, b, options).1.summary.into_iter().filter(|&(_, count)| count > 0).collect()
}

/// `values.reshape(dims).transpose(axes)`, by the definition.
fn transpose<T: Clone>(values: &[T], dims: &[i64], axes: &[usize]) -> (Vec<i64>, Vec<T>) {
    let strides = Vec::from_iter((1..=dims.len()).map(|at| dims[at..].iter().product::<i64>()));
    let source = |mut position: i64| {
        let offset = |&axis: &usize| {
            let index = position % dims[axis];
            position /= dims[axis];
            index * strides[axis]
        };
        values[axes.iter().rev().map(offset).sum::<i64>() as usize].clone()
    };
    let new_dims = axes.iter().map(|&axis| dims[axis]).collect();
    (new_dims, (0..values.len() as i64).map(source).collect())
}
