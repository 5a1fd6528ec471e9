"""Trains a network to tell three noisy waveforms apart, and saves it for TensorFlow and ONNX."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
from onnx import TensorProto, helper, numpy_helper

from .common import Array, Case, Rng, save

SAMPLES, HIDDEN, CLASSES = 16, 32, 3
STEPS = 1500


def waveforms(rng: Rng, count: int) -> tuple[Array, Array]:
    """One period each of a sine (0), square (1) or sawtooth (2) wave, at a random phase."""
    labels = np.arange(count) % CLASSES
    phase = (np.arange(SAMPLES) / SAMPLES + rng.random((count, 1))) % 1
    waves = [np.sin(2 * np.pi * phase), np.where(phase < 0.5, 1, -1), 2 * phase - 1]
    noisy = np.choose(labels[:, None], waves) + rng.normal(0, 0.05, phase.shape)
    return noisy.astype(np.float32), labels


def dense(rng: Rng, name: str, inputs: int, outputs: int) -> Any:
    kernel = rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs)).astype(np.float32)
    return tf.train.Checkpoint(
        kernel=tf.Variable(kernel, name=f"{name}/kernel"),
        bias=tf.Variable(tf.zeros(outputs), name=f"{name}/bias"),
    )


def logits(net: Any, x: Array) -> Any:
    return tf.nn.relu(x @ net.hidden.kernel + net.hidden.bias) @ net.output.kernel + net.output.bias


def train(rng: Rng) -> Any:
    net = tf.train.Checkpoint(
        hidden=dense(rng, "hidden", SAMPLES, HIDDEN),
        output=dense(rng, "output", HIDDEN, CLASSES),
        optimizer=tf.compat.v1.train.AdamOptimizer(0.01),
        step=tf.Variable(0, dtype=tf.int64, name="step"),
    )
    weights = [net.hidden.kernel, net.hidden.bias, net.output.kernel, net.output.bias]
    for _ in range(STEPS):
        x, labels = waveforms(rng, 96)
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits(net, x))
            loss = tf.reduce_mean(losses)
        gradients = tape.gradient(loss, weights)
        net.optimizer.apply_gradients(zip(gradients, weights, strict=True), net.step)
    return net


def export(net: Any) -> onnx.ModelProto:
    """Names differ from the checkpoint's and the first weight is transposed, as exporters do."""
    weights = {
        "fc1.weight": net.hidden.kernel.numpy().T,
        "fc1.bias": net.hidden.bias.numpy(),
        "fc2.weight": net.output.kernel.numpy(),
        "fc2.bias": net.output.bias.numpy(),
    }
    nodes = [
        helper.make_node("Gemm", ["waveform", "fc1.weight", "fc1.bias"], ["fc1"], transB=1),
        helper.make_node("Relu", ["fc1"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "fc2.weight", "fc2.bias"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    source, sink = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size], "", denotations)
        for name, size, denotations in [
            ("waveform", SAMPLES, ["DATA_BATCH", "DATA_TIME"]),
            ("probabilities", CLASSES, ["DATA_BATCH", "DATA_FEATURE"]),
        ]
    )
    initializers = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "mlp", [source], [sink], initializers)
    opsets = [helper.make_opsetid("", 17)]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets, producer_name="testdata")
    onnx.checker.check_model(model, full_check=True)
    return model


def write(rng: Rng) -> list[Case]:
    net = train(rng)
    prefix = net.write(f"mlp/ckpt-{STEPS}")
    Path("mlp/checkpoint").write_text(f'model_checkpoint_path: "{Path(prefix).name}"\n')
    save("mlp.onnx", export(net))

    x, labels = waveforms(rng, 6)
    probabilities = tf.nn.softmax(logits(net, x))
    assert (np.argmax(probabilities, 1) == labels).all(), "training failed"
    save("mlp-input.pb", tf.io.serialize_tensor(x).numpy())
    save("mlp-output.pb", tf.io.serialize_tensor(probabilities).numpy())
    return [
        Case("mlp", "tf-checkpoint"),
        Case("mlp.onnx", "onnx"),
        Case("mlp-input.pb", "tf-tensor"),
        Case("mlp-output.pb", "tf-tensor"),
    ]
