"""Checkpoints with the state of many optimizers. Every weight is 7, and nothing else is."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
import tf_keras

v1 = tf.compat.v1
WEIGHT = 7

OPTIMIZERS: dict[str, tuple[Any, Callable[[], Any]]] = {
    "keras3": (keras, lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.RMSprop())),
    "keras2": (tf_keras, tf_keras.optimizers.Nadam),
    "keras2-legacy": (tf_keras, tf_keras.optimizers.legacy.Nadam),
    "keras2-legacy-sgd": (
        tf_keras,
        lambda: tf_keras.mixed_precision.LossScaleOptimizer(tf_keras.optimizers.legacy.SGD()),
    ),
}


def marked(weights: Iterable[Any]) -> list[Any]:
    return [
        weight.assign(tf.fill(weight.shape, tf.cast(WEIGHT, weight.dtype))) for weight in weights
    ]


def write_objects(prefix: str, library: Any, optimizer: Any) -> None:
    """The optimizer's name says nothing, and that of the network misleads."""
    net = library.layers.BatchNormalization()
    net(tf.ones([1, 2]))
    optimizer.apply_gradients([(tf.ones([2]), weight) for weight in net.trainable_weights])
    step = tf.Variable(0)
    marked([*net.weights, step])
    tf.train.Checkpoint(a=optimizer, query_optimizer=net, iter=step, decay=step).write(prefix)


def write_keys(prefix: str) -> None:
    """Optimizers with names of their own, among weights whose keys extend each other."""
    with tf.Graph().as_default(), v1.Session() as session:
        table = v1.get_variable("table", [4, 2], partitioner=v1.fixed_size_partitioner(2))
        names = ["dense", "dense/bias", "dense/tilt", "norm", "norm/g", "norm/v"]
        trained = [v1.get_variable(name, [2]) for name in names]
        for name in ["dense/moving_mean", "norm_1", "frozen", "frozen/lookup"]:
            v1.get_variable(name, [2], trainable=False)
        v1.train.ExponentialMovingAverage(0.9).apply(trained)
        weights = v1.global_variables()

        loss = tf.reduce_sum(table) + tf.reduce_sum(trained)
        v1.train.AdamOptimizer(name="generator").minimize(loss, var_list=trained[:1])
        v1.train.MomentumOptimizer(0.1, 0.9, name="fast").minimize(loss)
        with v1.variable_scope("head"):
            v1.train.FtrlOptimizer(0.1, name="wide").minimize(loss)
        tf_keras.optimizers.legacy.Adam().get_updates(loss, trained[:2])
        session.run(v1.global_variables_initializer())
        session.run(marked(weights))
        v1.train.Saver().save(session, prefix, write_meta_graph=False, write_state=False)


def write(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, (library, optimizer) in OPTIMIZERS.items():
        write_objects(f"{folder}/{name}", library, optimizer())
    write_keys(f"{folder}/tf1")
