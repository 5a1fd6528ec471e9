"""Compares `tensorwire dump` with protobuf's own text format, line by line.

pip install -r testdata/requirements.txt
python scripts/dump_check.py target/release/tensorwire TYPE FILE...
"""

import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

import numpy as np
import onnx  # noqa: F401
from google.protobuf import descriptor_pool, message_factory, text_encoding, text_format
from tensorflow.core.protobuf import fingerprint_pb2, saved_model_pb2  # noqa: F401
from tensorflow_serving.apis import predict_pb2  # noqa: F401
from tritonclient.grpc import service_pb2  # noqa: F401


def is_same(ours: str, theirs: str) -> bool:
    """Whether two lines differ at most in how they spell a float or escape a string."""
    (name, _, value), (their_name, _, their_value) = ours.partition(": "), theirs.partition(": ")
    if ours == theirs or name != their_name:
        return ours == theirs
    if value.startswith('"'):
        return bool(text_encoding.CUnescape(value) == text_encoding.CUnescape(their_value))
    if "." not in value + their_value and "e" not in value:
        return False
    # Protobuf prints at least six digits of a float32, where fewer may do.
    width = np.float64 if "double" in name or "float64" in name else np.float32
    return bool(width(value) == width(their_value))


def main() -> int:
    command, type_name, *files = sys.argv[1:]
    descriptor = descriptor_pool.Default().FindMessageTypeByName(type_name)
    # An empty pool leaves an `Any` as its two fields.
    no_types = descriptor_pool.DescriptorPool()
    status = 0
    for file in files:
        message = message_factory.GetMessageClass(descriptor).FromString(Path(file).read_bytes())
        theirs = text_format.MessageToString(message, descriptor_pool=no_types).split("\n")
        ours = subprocess.check_output([command, "dump", file, "--type", type_name], text=True)
        pairs = zip_longest(ours.split("\n"), theirs, fillvalue="")
        wrong = next((pair for pair in enumerate(pairs, 1) if not is_same(*pair[1])), None)
        print(file, f"differs at {wrong}"[:400] if wrong else f"agrees: {len(theirs) - 1} lines")
        status |= wrong is not None
    return status


if __name__ == "__main__":
    sys.exit(main())
