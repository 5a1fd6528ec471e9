"""Saves one small Keras model in every form, beside its weights by the names that Keras gives.

Usage: export_keras.py FOLDER. Runs under Keras 2 or 3, and also writes ONNX if tf2onnx is there.
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

VERSION = keras.__version__[0]


def build() -> Any:
    layers = keras.layers
    image, ids = keras.Input((8, 8, 3), name="image"), keras.Input((4,), dtype="int32", name="ids")
    x = layers.Conv2D(4, (3, 2), activation="relu", name="conv")(image)
    x = layers.BatchNormalization(name="norm")(x)
    x = layers.DepthwiseConv2D(2, depth_multiplier=2, activation="relu", name="depthwise")(x)
    x = layers.Conv2DTranspose(5, 2, activation="relu", name="up")(x)
    x = layers.BatchNormalization(name="folded_norm")(layers.Conv2D(6, 1, name="folded")(x))
    y = layers.Dense(7, name="tokens")(layers.Embedding(20, 6, name="embed")(ids))
    y = layers.Conv1D(3, 2, name="line")(layers.LayerNormalization(name="layer_norm")(y))
    x = layers.Concatenate()([layers.GlobalMaxPooling2D()(x), layers.GlobalMaxPooling1D()(y)])
    x = keras.Sequential([layers.Dense(9, name="inner")], name="block")(layers.Dropout(0.1)(x))
    return keras.Model([image, ids], layers.Dense(1, name="head")(x), name="net")


def save_keras(folder: Path) -> None:
    model = build()
    model.compile("adam", "mse", metrics=["mae"])
    inputs = [np.ones((2, 8, 8, 3), "f"), np.ones((2, 4), "i")]
    model.train_on_batch(inputs, np.ones((2, 1), "f"))
    random = np.random.default_rng(0)
    weights = [w for layer in model.layers for w in layer.weights]
    for weight in weights:
        weight.assign(random.uniform(0.5, 1, weight.shape).astype("f"))
    named = {getattr(w, "path", w.name).removesuffix(":0"): w.numpy() for w in weights}
    prefix = f"{folder}/keras{VERSION}"
    np.savez(prefix, **named)
    tf.train.Checkpoint(model=model, optimizer=model.optimizer).save(f"{prefix}-checkpoint/ckpt")
    model.export(f"{prefix}-exported")
    tf.saved_model.save(model, f"{prefix}-saved")
    specs = [tf.TensorSpec(x.shape, x.dtype) for x in inputs]
    function = tf.function(lambda image, ids: model([image, ids]))
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(*specs))
    Path(f"{prefix}-frozen.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    if importlib.util.find_spec("tf2onnx"):
        convert = importlib.import_module("tf2onnx.convert")
        convert.from_function(function, specs, output_path=f"{prefix}-tf2onnx.onnx")


def save_tf1(folder: Path) -> None:
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 6, 6, 3], name="x") - [0.4, 0.5, 0.6]
        x = tf.nn.conv2d(x, v1.get_variable("conv/weights", [3, 3, 3, 4]), 1, "SAME")
        x = tf.reduce_mean(x, [1, 2]) * v1.get_variable("gain", [], use_resource=False) * 0.5
        x = x @ v1.get_variable("fc/weights", [4, 2], use_resource=False)
        y = tf.identity(x + v1.get_variable("fc/biases", [2]), name="y")
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y), v1.train.get_or_create_global_step())
        session.run(v1.global_variables_initializer())
        np.savez(folder / "tf1", **{v.op.name: session.run(v) for v in v1.trainable_variables()})
        v1.train.Saver().save(session, f"{folder}/tf1-checkpoint/model")
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
        (folder / "tf1-frozen.pb").write_bytes(frozen.SerializeToString())


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    save_tf1(folder)
    save_keras(folder)
