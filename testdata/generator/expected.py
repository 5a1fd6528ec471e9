"""Writes `expected.tsv`."""

import hashlib
from pathlib import Path

import numpy as np

from . import arrays, kserve, onnx_reader, records, tf_reader
from .common import Array, Case, Record, bits

READERS = tf_reader.READERS | onnx_reader.READERS | arrays.READERS | kserve.READERS
READERS |= {"tf-record": records.read}


def canonical_bytes(values: Array) -> bytes:
    if values.dtype.kind == "O":
        return b"".join(len(item).to_bytes(8, "little") + item for item in values.flat)
    if bits(values.dtype) < 8:
        return bytes(byte % (1 << bits(values.dtype)) for byte in values.tobytes())
    return values.tobytes()


def row(record: Record) -> str:
    digest = "-"
    if record.values is not None:
        assert np.shape(record.values) == record.shape, record.name
        digest = hashlib.sha256(canonical_bytes(record.values)).hexdigest()
    return "\t".join([record.name, record.dtype, ",".join(map(str, record.shape)), digest])


def block(case: Case) -> str:
    head = "\t".join([case.path, case.format, "detected" if case.detectable else "named"])
    return "\n".join([head, *sorted(map(row, READERS[case.format](case.path)))]) + "\n"


def write(cases: list[Case], path: Path) -> None:
    path.write_text("\n".join(map(block, cases)), encoding="utf-8")
