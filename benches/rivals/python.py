"""Races the command beside Python's TensorFlow and onnx, as whole processes, on 1 GiB models.

    python3 python.py path/to/tensorwire

Needs Linux, GNU time, the packages in testdata/requirements.txt, and 2 GiB under TMPDIR.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 5

WRITE = """
import numpy, onnx, tensorflow as tf
rng = numpy.random.default_rng(1)
weights = {f"w{i}": rng.random((1024, 1311), numpy.float32) for i in range(200)}
tf.raw_ops.SaveV2(prefix="ckpt", tensor_names=list(weights), shape_and_slices=[""] * 200,
                  tensors=list(weights.values()))
tensors = [onnx.numpy_helper.from_array(values, name) for name, values in weights.items()]
onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors)), "model.onnx")
"""

# Each script reports its time after its imports.
TIMED = "import sys, time, {}\nstart = time.perf_counter()\n{}\n"
TIMED += "print(time.perf_counter() - start, file=sys.stderr)"

CHECKPOINT = "reader = tf.train.load_checkpoint('ckpt')\n"
MODEL = "tensors = onnx.load('model.onnx').graph.initializer\n"


class Job(NamedTuple):
    title: str
    arguments: str
    module: str
    script: str
    is_cold: bool = False


TF = "tensorflow as tf"
READ_ALL = CHECKPOINT + "for name in reader.get_variable_to_shape_map(): reader.get_tensor(name)"
JOBS = [
    Job("List a checkpoint", "ls ckpt", TF, "print(tf.train.list_variables('ckpt'))"),
    Job(
        "Read one of its tensors",
        "ls --stats --include w100 ckpt",
        TF,
        CHECKPOINT + "print(reader.get_tensor('w100').mean())",
    ),
    Job("Read and check all of them", "verify ckpt", TF, READ_ALL),
    Job("The same, cold page cache", "verify ckpt", TF, READ_ALL, is_cold=True),
    Job(
        "List an ONNX model",
        "ls model.onnx",
        "onnx",
        MODEL + "for tensor in tensors: print(tensor.name, tensor.data_type, tensor.dims)",
    ),
    Job(
        "Read one of its tensors",
        "ls --stats --include w100 model.onnx",
        "onnx",
        MODEL + "print(onnx.numpy_helper.to_array(tensors[100]).mean())",
    ),
]


class Run(NamedTuple):
    seconds: float
    peak_mib: float
    last_message: str


def evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(command: list[str], folder: Path, is_cold: bool) -> Run:
    if is_cold:
        evict(folder)
    # A child of this process would count our pages in its peak. A child of `time` does not.
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "--format=%M", *command], cwd=folder, capture_output=True, text=True, check=True
    )
    seconds = time.perf_counter() - start
    *_, last_message, peak_kib = ["", *done.stderr.splitlines()]
    return Run(seconds, int(peak_kib) / 1024, last_message)


def race(job: Job, tensorwire: Path, folder: Path) -> str:
    commands = [
        [str(tensorwire), *job.arguments.split()],
        [sys.executable, "-c", TIMED.format(job.module, job.script)],
    ]
    rounds = [[run(command, folder, job.is_cold) for command in commands] for _ in range(ROUNDS)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    after_imports = min(float(python.last_message) for _, python in rounds)
    cells = [f"{run.seconds * 1e3:,.1f} ms, {run.peak_mib:,.0f} MiB" for run in (ours, theirs)]
    cells += [f"{theirs.seconds / ours.seconds:,.1f}x", f"{after_imports * 1e3:,.1f} ms"]
    return f"| {job.title} | {' | '.join(cells)} |"


def main() -> None:
    tensorwire = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE], cwd=folder, capture_output=True, check=True)
        os.sync()
        print("| Job | tensorwire | Python | Ratio | Python after its imports |")
        print("| --- | --- | --- | --- | --- |")
        for job in JOBS:
            print(race(job, tensorwire, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
