//! An ONNX model, and beside it a safetensors file with the same tensors.

use std::path::Path;

use super::rng::Rng;
use super::writer::{Writer, write_synced};
use super::{Info, Model};

pub fn generate(
    rng: &mut Rng,
    stem: &Path,
    nodes: usize,
    count: usize,
    shape: fn(&mut Rng) -> [i64; 2],
) -> Model {
    let weight = |i: usize| format!("model.layers.{}.param_{i}.weight", i / 10);
    let op = |i: usize| ["MatMul", "Add", "Mul", "Transpose"][i % 4];
    let node_name = |i: usize| format!("/model/layers.{}/{}_{i}", i / 40, op(i));
    let mut graph = Writer::default();
    for i in 0..nodes {
        let mut node = Writer::default();
        node.bytes(1, if i == 0 { weight(0) } else { node_name(i - 1) + "_output_0" });
        if op(i) != "Transpose" {
            node.bytes(1, weight(i % count));
        }
        node.bytes(2, node_name(i) + "_output_0").bytes(3, node_name(i)).bytes(4, op(i));
        if op(i) == "Transpose" {
            node.bytes(5, &Writer::default().bytes(1, "perm").int(8, 1).int(8, 0).int(20, 7).0);
        }
        graph.bytes(1, node.0);
    }
    graph.bytes(2, "main");

    let (mut tensors, mut header, mut data) = (Vec::new(), Vec::new(), Vec::new());
    for i in 0..count {
        let (name, [rows, cols], start) = (weight(i), shape(rng), data.len());
        data.extend((0..rows * cols).flat_map(|_| (rng.unit() * 2.0 - 1.0).to_le_bytes()));
        let mut t = Writer::default();
        graph.bytes(
            5,
            &t.int(1, rows).int(1, cols).int(2, 1).bytes(8, &name).bytes(9, &data[start..]).0,
        );
        let end = data.len();
        header.push(format!(
            r#""{name}":{{"dtype":"F32","shape":[{rows},{cols}],"data_offsets":[{start},{end}]}}"#
        ));
        tensors.push(Info { name, dtype: 1, dims: vec![rows, cols] });
    }
    let mut out = Writer::default();
    out.int(1, 10).bytes(7, graph.0).bytes(8, &Writer::default().bytes(1, "").int(2, 21).0);

    let mut header = format!("{{{}}}", header.join(",")).into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    let (onnx, safetensors) = (stem.with_extension("onnx"), stem.with_extension("safetensors"));
    write_synced(&onnx, &[&out.0]);
    write_synced(&safetensors, &[&(header.len() as u64).to_le_bytes(), &header, &data]);
    Model { path: onnx, bytes: out.0.len(), tensors }
}
