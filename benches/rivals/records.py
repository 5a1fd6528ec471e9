"""Races `read_examples` beside `tf.data` and the `tfrecord` package, all from Python.

    python3 records.py FOLDER [SCALE]

It writes files of 40 MiB times SCALE there, once. Each reader is timed from its construction to its
last batch, with checksums, on cached files. They take turns, and each keeps its best time.
`tf.data` runs on two threads and inside one `tf.function`, so that Python costs it nothing.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import tensorwire as tw

ROUNDS, THREADS = 7, 2
RANDOM = np.random.default_rng(1)
LABEL: dict[str, Any] = {"label": ("int64", [])}
# The features, the batch size, and about how many bytes a record has.
WORKLOADS: dict[str, tuple[dict[str, Any], int, int]] = {
    "ids": ({"ids": ("int64", [2048])} | LABEL, 512, 5500),
    "scalars": (
        {f"feature_{n}": ("float32" if n < 13 else "int64", []) for n in range(39)},
        512,
        880,
    ),
    "floats": ({"embedding": ("float32", [768])} | LABEL, 512, 3130),
    "images": ({"image": tw.Serialized("float32", [224, 224, 3])} | LABEL, 16, 602_200),
}


def parts(feature: Any) -> Any:
    return (feature.dtype, feature.shape) if isinstance(feature, tw.Serialized) else feature


def generate(features: dict[str, Any], size: int, count: int) -> Iterator[dict[str, Any]]:
    def values(dtype: str, shape: list[int]) -> Any:
        if dtype == "int64":
            return RANDOM.integers(50_257, size=(size, *shape))
        return RANDOM.random((size, *shape), np.float32)

    for _ in range(-(-count // size)):
        yield {name: values(*parts(feature)) for name, feature in features.items()}


def with_tensorflow(path: str, features: dict[str, Any], size: int, shuffles: bool) -> Any:
    is_image = "image" in features
    spec = {name: tf.io.FixedLenFeature(*parts(it)[::-1]) for name, it in features.items()}
    spec |= {"image": tf.io.FixedLenFeature([], tf.string)} if is_image else {}

    def parse_one(record: Any) -> Any:
        parsed = tf.io.parse_single_example(record, spec)
        return parsed | {"image": tf.io.parse_tensor(parsed["image"], tf.float32)}

    records = tf.data.TFRecordDataset(path)
    records = records.shuffle(10_000, 1) if shuffles else records
    if is_image:
        batches = records.map(parse_one, THREADS).batch(size)
    else:
        batches = records.batch(size).map(lambda it: tf.io.parse_example(it, spec), THREADS)
    batches, first = batches.prefetch(THREADS), next(iter(features))
    count = tf.function(lambda: batches.reduce(0, lambda n, it: n + tf.shape(it[first])[0]))
    return lambda: int(count())


def with_tensorwire(path: str, features: dict[str, Any], size: int, shuffles: bool) -> int:
    batches = tw.read_examples(path, features, batch_size=size, shuffle=1 if shuffles else None)
    return sum(len(next(iter(batch.values()))) for batch in batches)


def time_tfrecord(path: str, features: dict[str, Any]) -> float:
    """It gives single records, checks no checksum, and leaves a serialized tensor as bytes. Its
    messages clash with TensorFlow's, so it has a process of its own."""
    kinds = {"int64": "int", "float32": "float"}
    wanted = {
        name: kinds[it[0]] if isinstance(it, tuple) else "byte" for name, it in features.items()
    }
    code = f"""
import timeit, tfrecord
read = lambda: sum(1 for _ in tfrecord.reader.tfrecord_loader({path!r}, None, {wanted!r}))
print(min(timeit.repeat(read, number=1, repeat=1)))"""
    return float(subprocess.check_output([sys.executable, "-c", code]))


def race(path: str, features: dict[str, Any], size: int, shuffles: bool) -> None:
    readers: dict[str, Callable[[], int]] = {
        "tensorwire": lambda: with_tensorwire(path, features, size, shuffles),
        "tf.data": with_tensorflow(path, features, size, shuffles),
    }
    times: dict[str, list[float]] = {name: [] for name in readers}
    counts = set()
    for _ in range(ROUNDS):
        for name, read in readers.items():
            start = time.perf_counter()
            counts.add(read())
            times[name].append(time.perf_counter() - start)
    assert len(counts) == 1, counts
    best = {name: min(all) for name, all in times.items()}
    best |= {} if shuffles else {"tfrecord": time_tfrecord(path, features)}
    ours, median = best.pop("tensorwire"), np.median(times["tensorwire"])
    rivals = ", ".join(f"{name} {it * 1e3:.0f} ms ({it / ours:.1f}x)" for name, it in best.items())
    label = Path(path).stem + (", shuffled" if shuffles else "")
    print(f"{label}: {ours * 1e3:.1f} ms (median {median * 1e3:.1f}); {rivals}", flush=True)


def main() -> None:
    folder, scale = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1
    for name, (features, size, record_bytes) in WORKLOADS.items():
        path = folder / f"{name}-{scale}.tfrecord"
        if not path.exists():
            tw.write_examples(
                path, generate(features, size, scale * (40 << 20) // record_bytes), features
            )
        for shuffles in False, True:
            race(str(path), features, size, shuffles)


if __name__ == "__main__":
    main()
