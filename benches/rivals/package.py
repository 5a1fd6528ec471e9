"""Races the Python package beside TensorFlow, safetensors, onnx and onnx-ir, after their imports.

    python3 package.py FOLDER

It writes 4 GiB of models there, once. A reader that is not installed is named and left out, so it
can be run in one environment with TensorFlow and in another with torch.
"""

import gc
import sys
import time
import timeit
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy

import tensorwire as tw

ROUNDS = 5
Reader = Callable[[Any, str], list[Any]]


def write(folder: Path) -> None:
    rng = np.random.default_rng(1)
    weights = {f"w{i}": rng.random((1024, 1311), np.float32) for i in range(200)}
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    tensors = [onnx.numpy_helper.from_array(values, name) for name, values in weights.items()]
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors))
    onnx.save(model, folder / "model.onnx")
    onnx.save(model, folder / "external.onnx", save_as_external_data=True, location="data")
    tw.save(folder / "ckpt.index", weights)


def tensorflow(tf: Any, path: str) -> list[Any]:
    reader = tf.train.load_checkpoint(path)
    return [reader.get_tensor(name) for name in reader.get_variable_to_shape_map()]


OURS: dict[str, tuple[str, Reader]] = {
    "tw.open": ("tensorwire", lambda tw, path: [it.numpy() for it in tw.open(path).values()]),
    "tw.load": ("tensorwire", lambda tw, path: list(tw.load(path).values())),
}
OF_ONNX: dict[str, tuple[str, Reader]] = {
    "onnx": (
        "onnx",
        lambda it, path: list(map(it.numpy_helper.to_array, it.load(path).graph.initializer)),
    ),
    "onnx-ir": (
        "onnx_ir",
        lambda it, path: [w.const_value.numpy() for w in it.load(path).graph.initializers.values()],
    ),
}
# By file and by name: the module to import, and the call that gives every array.
RIVALS: dict[str, dict[str, tuple[str, Reader]]] = {
    "ckpt": {"TensorFlow": ("tensorflow", tensorflow)},
    "model.onnx": OF_ONNX,
    "external.onnx": OF_ONNX,
    "model.safetensors": {
        "safetensors, NumPy": (
            "safetensors.numpy",
            lambda it, path: list(it.load_file(path).values()),
        ),
        "safetensors, torch": (
            "safetensors.torch",
            lambda it, path: [w.numpy() for w in it.load_file(path).values()],
        ),
    },
}


def race(module: Any, read: Reader, path: str) -> tuple[float, float, float]:
    """The best milliseconds to have all arrays, and also each one's maximum; and their sum."""
    rounds = []
    for _ in range(ROUNDS):
        gc.collect()
        start = time.perf_counter()
        arrays = read(module, path)
        has_arrays = time.perf_counter()
        total = sum(sorted(float(array.max()) for array in arrays))
        rounds.append((has_arrays - start, time.perf_counter() - start))
        del arrays
    return 1e3 * min(it[0] for it in rounds), 1e3 * min(it[1] for it in rounds), total


def race_messages(tf: Any) -> None:
    for array in np.ones((4, 4), "f4"), np.ones(4 << 20, "f4"):
        message = tf.make_tensor_proto(array)
        names = {"tf": tf, "tw": tw, "array": array, "data": message.SerializeToString()}
        names["parse"], number = type(message).FromString, 20_000 if array.size < 100 else 5
        for calls in [
            ("tw.make_ndarray(data)", "tf.make_ndarray(parse(data))"),
            ("tw.make_tensor_proto(array)", "tf.make_tensor_proto(array).SerializeToString()"),
        ]:
            ours, theirs = (
                1e6 * min(timeit.repeat(call, number=number, globals=names)) / number
                for call in calls
            )
            print(
                f"{calls[0]}, {array.size:,}: {ours:,.2f} us, TensorFlow {theirs:,.1f}, {theirs / ours:,.1f}x"
            )


def main() -> None:
    folder = Path(sys.argv[1])
    if not (folder / "ckpt.index").exists():
        write(folder)
    totals = set()
    for file, rivals in RIVALS.items():
        for name, (module, read) in (OURS | rivals).items():
            if not all(map(find_spec, module.split("."))):
                print(f"{file}: {name} is not installed")
                continue
            arrays, maxima, total = race(import_module(module), read, str(folder / file))
            print(f"{file}: {name}: {arrays:,.1f} ms, with the maxima {maxima:,.0f} ms", flush=True)
            totals.add(total)
    assert len(totals) == 1, "the readers disagree"
    if find_spec("tensorflow"):
        race_messages(import_module("tensorflow"))


if __name__ == "__main__":
    main()
