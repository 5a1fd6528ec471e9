"""Files that tensorwire wrote, which every later release must open. None is ever written again.

To add a release's, from `testdata/`: python -m generator.written COMMAND FOLDER
"""

import subprocess
import sys
from pathlib import Path

from .common import Case

FORMATS = {
    ".safetensors": "safetensors",
    ".npz": "npz",
    ".index": "tf-checkpoint",
    ".onnx": "onnx",
    ".pb": "tf-graph",
}
WEIGHTS = ["--include", "*bias*", "--include", "*output*"]
COMMANDS = [
    ["convert", "mlp", "bias.safetensors", *WEIGHTS, "--drop-optimizer", "--dtype", "bfloat16"],
    ["convert", "mlp", "bias.npz", *WEIGHTS, "--drop-optimizer", "--human-names"],
    ["align", "mlp.onnx", "aligned.onnx"],
    ["convert", "checkpoints/dtypes", "dtypes.index", "--max-shard-size", "1200"],
    ["convert", "mlp", "mlp.index", "--drop-optimizer"],
    ["align", "onnx/external.onnx", "external.onnx", "--rewrite-data"],
]


def cases() -> list[Case]:
    files = sorted(file for file in Path("written").glob("*/*") if file.suffix in FORMATS)
    return [Case(str(file).removesuffix(".index"), FORMATS[file.suffix]) for file in files]


def add(command: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    for verb, source, out, *flags in COMMANDS:
        # An older release lacks some of these.
        subprocess.run([command, verb, source, folder / out, *flags], check=False)


if __name__ == "__main__":
    add(sys.argv[1], Path(sys.argv[2]))
