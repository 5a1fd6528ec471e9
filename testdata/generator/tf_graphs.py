"""GraphDefs, a MetaGraphDef and SavedModels."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from .common import Case, Rng, random, save
from .tf_tensors import every_dtype

v1 = tf.compat.v1


def dtypes_graph(rng: Rng) -> Any:
    graph = v1.GraphDef()
    for name, tensor in every_dtype(rng):
        attr = {"dtype": {"type": tensor.dtype}, "value": {"tensor": tensor}}
        graph.node.add(name=name, op="Const", attr=attr)
    return graph


def frozen_graph(rng: Rng) -> Any:
    """Constants in the graph, in two library functions under one name, and in other attributes."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 20], "x")
        y = x @ tf.constant(random(rng, np.float32, 20, 16), name="kernel")

        @tf.function(autograph=False)
        def stretch(y: Any) -> Any:
            return y * tf.constant(2.0, name="factor")

        @tf.function(autograph=False)
        def shrink(y: Any) -> Any:
            return y * tf.constant([0.5] * 16, name="factor")

        tf.identity(shrink(stretch(y)), "y")
    graph_def = graph.as_graph_def()
    tensors = [tf.make_tensor_proto(value) for value in ([1, 2], "note", True)]
    attr = {"_single": {"tensor": tensors[0]}, "_list": {"list": {"tensor": tensors[1:]}}}
    graph_def.node.add(name="annotated", op="NoOp", attr=attr)
    return graph_def


def write_v1_model(rng: Rng, folder: str) -> None:
    """TF1 keeps sparse and ragged inputs in a signature, where TF2 flattens them."""
    with tf.Graph().as_default(), v1.Session() as session:
        tokens = v1.sparse_placeholder(tf.float32, [None, 4], "tokens")
        words = v1.ragged.placeholder(tf.int64, 1, [], "words")
        weights = v1.get_variable("weights", initializer=random(rng, np.float32, 4, 2))
        scores = tf.sparse.sparse_dense_matmul(tokens, weights, name="scores")
        session.run(weights.initializer)

        info = v1.saved_model.build_tensor_info
        signature = v1.saved_model.build_signature_def(
            {"tokens": info(tokens), "words": info(words)},
            {"scores": info(scores)},
            "tensorflow/serving/predict",
        )
        builder = v1.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            strip_default_attrs=True,
            saver=v1.train.Saver(),
        )
        builder.save()


def write_v2_model(rng: Rng, folder: str) -> None:
    module = tf.Module()
    module.kernel = tf.Variable(random(rng, np.float32, 3, 2), name="dense/kernel")

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")], autograph=False)
    def serve(x: Any) -> Any:
        return {"y": x @ module.kernel + tf.constant([0.25, -0.25], name="offset")}

    tf.saved_model.save(module, folder, signatures=serve)
    # The fingerprint holds a random number, and git keeps no empty folder.
    Path(folder, "fingerprint.pb").unlink()
    shutil.rmtree(Path(folder, "assets"))


def write(rng: Rng) -> list[Case]:
    save("tf/dtypes.pb", dtypes_graph(rng))
    save("tf/frozen.pb", frozen_graph(rng))
    write_v2_model(rng, "tf/saved_model")
    write_v1_model(rng, "tf/saved_model_v1")
    model = SavedModel.FromString(Path("tf/saved_model_v1/saved_model.pb").read_bytes())
    save("tf/graph.meta", model.meta_graphs[0])
    return [
        Case("tf/dtypes.pb", "tf-graph"),
        Case("tf/frozen.pb", "tf-graph"),
        Case("tf/graph.meta", "tf-meta-graph"),
        Case("tf/saved_model", "tf-saved-model"),
        Case("tf/saved_model_v1", "tf-saved-model"),
    ]
