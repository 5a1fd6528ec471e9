"""Writes every file in this folder, then records what the references read from each.

pip install -r testdata/requirements.txt
pip install --no-deps tritonclient==2.76.0 python-rapidjson  # it asks for an older ml_dtypes
python testdata/generate.py
"""

import os
import shutil
from pathlib import Path

import numpy as np
from generator import (
    arrays,
    audit,
    batches,
    checkpoints,
    datasets,
    expected,
    exports,
    kserve,
    mlp,
    nodes,
    onnx_files,
    records,
    small_floats,
    text,
    tf_graphs,
    tf_tensors,
    training,
    weights,
    written,
)

SEED = 1
WRITERS = [mlp, checkpoints, tf_tensors, tf_graphs, onnx_files, arrays, records, kserve]


def main() -> None:
    # Relative paths keep this machine's folders out of the files.
    os.chdir(Path(__file__).parent)
    for folder in ["mlp", "checkpoints", "tf", "onnx", "arrays", "records", "kserve"]:
        shutil.rmtree(folder, ignore_errors=True)
        Path(folder).mkdir()
    cases = [case for writer in WRITERS for case in writer.write(np.random.default_rng(SEED))]
    expected.write(cases + written.cases(), Path("expected.tsv"))
    batches.write(Path("records/batches.jsonl"))
    datasets.write(np.random.default_rng(SEED), Path("datasets"))
    nodes.write(cases, Path("nodes"))
    training.write(Path("training"))
    exports.write(Path("exports"))
    text.write(Path("text_format.txt"))
    audit.write(Path("audit"))
    weights.write(np.random.default_rng(SEED), Path("weights"))
    small_floats.write(Path("small_floats.tsv"))


if __name__ == "__main__":
    main()
