"""Has TensorFlow read the checkpoints that `convert` writes.

python scripts/restore_check.py target/release/tensorwire

Needs the packages in testdata/requirements.txt.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras

TESTDATA = Path(__file__).parent.parent / "testdata"
Convert = Callable[..., str]


def contents(tensor: Any) -> object:
    if tensor.dtype in (tf.string, tf.variant):
        return tf.io.serialize_tensor(tensor).numpy()
    return tensor.dtype, tensor.shape, tensor.numpy().tobytes()


def restored(prefix: str) -> dict[str, object]:
    """Every tensor, by way of TensorFlow's own restore op."""
    dtypes = tf.train.load_checkpoint(prefix).get_variable_to_dtype_map()
    tensors = tf.raw_ops.RestoreV2(
        prefix=prefix,
        tensor_names=list(dtypes),
        shape_and_slices=[""] * len(dtypes),
        dtypes=list(dtypes.values()),
    )
    return dict(zip(dtypes, map(contents, tensors), strict=True))


def check_dtypes(convert: Convert) -> None:
    for name in ["dtypes", "variants", "partitioned"]:
        original = str(TESTDATA / "checkpoints" / name)
        for flags in [[], ["--max-shard-size", "200"]]:
            assert restored(convert(original, *flags)) == restored(original), name
        print(f"{name}: {len(restored(original))} tensors are equal")


def network(library: Any) -> Any:
    layers = [library.layers.Dense(8), library.layers.BatchNormalization(), library.layers.Dense(2)]
    model = library.Sequential([library.Input((4,)), *layers])
    model.compile(library.optimizers.Adam(), "mse")
    return model


def check_restore(library: Any, convert: Convert, folder: Path) -> None:
    x = np.random.default_rng(1).normal(size=(16, 4)).astype(np.float32)
    trained = network(library)
    trained.fit(x, x[:, :2], epochs=2, verbose=0)
    original = tf.train.Checkpoint(model=trained).write(str(folder / library.__name__))
    for flags in [[], ["--max-shard-size", "100"], ["--drop-optimizer"]]:
        fresh = network(library)
        status = tf.train.Checkpoint(model=fresh).read(convert(original, *flags))
        status.assert_nontrivial_match().expect_partial()
        np.testing.assert_array_equal(fresh(x), trained(x))
        steps = 0 if "--drop-optimizer" in flags else int(trained.optimizer.iterations)
        assert int(fresh.optimizer.iterations) == steps
        print(f"{library.__name__} {flags}: restored by object")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:

        def convert(source: str, *flags: str) -> str:
            prefix = f"{tempfile.mkdtemp(dir=name)}/out"
            command = [sys.argv[1], "convert", source, f"{prefix}.index", *flags]
            subprocess.run(command, check=True, capture_output=True)
            return prefix

        check_dtypes(convert)
        for library in [keras, tf_keras]:
            check_restore(library, convert, Path(name))


if __name__ == "__main__":
    main()
