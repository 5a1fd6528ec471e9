"""The test data, and what TensorFlow, onnx, safetensors and NumPy read from it."""

import hashlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

TESTDATA = Path(__file__).resolve().parents[3] / "testdata"
MLP = TESTDATA / "mlp.onnx"
DTYPES = TESTDATA / "checkpoints/dtypes"


@dataclass
class Case:
    path: str
    format: str
    options: dict
    # The name, dtype, shape and digest of each.
    tensors: list


def read_cases():
    cases = []
    for block in (TESTDATA / "expected.tsv").read_text().strip("\n").split("\n\n"):
        (path, format, how), *rows = (line.split("\t") for line in block.split("\n"))
        tensors = [
            (name, dtype, tuple(int(size) for size in shape.split(",") if size), digest)
            for name, dtype, shape, digest in rows
        ]
        cases.append(Case(path, format, {"format": format} if how == "named" else {}, tensors))
    return cases


CASES = {case.path: case for case in read_cases()}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def digest(array):
    """The SHA-256 of the canonical bytes."""
    if array.dtype == object:
        data = b"".join(len(it).to_bytes(8, "little") + it for it in array.reshape(-1))
    else:
        data = np.ascontiguousarray(array).tobytes()
    return hashlib.sha256(data).hexdigest()


def record(entry, array):
    assert (array.dtype, array.shape) == (entry.dtype, entry.shape)
    is_opaque = entry.dtype_name in ("variant", "resource")
    return entry.name, entry.dtype_name, entry.shape, "-" if is_opaque else digest(array)


def records(model):
    return sorted(record(entry, entry.numpy()) for entry in model.entries)


def expected_digest(path, name):
    return next(tensor[3] for tensor in CASES[path].tensors if tensor[0] == name)


def run_python(code, *arguments):
    """Runs it in a process of its own, where a crash or a hang is a failure of one test."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout
