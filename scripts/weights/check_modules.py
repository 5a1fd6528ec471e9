"""Loads what export_torch.py wrote into fresh modules, and counts right, missing and wrong.

Usage: check_modules.py FOLDER [MODEL...]. Needs tensorwire, onnxruntime, and what models.py imports.
It fails if any tensor is wrong, also after onnxruntime's optimizer or quantizer has had the file.
"""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import models
import onnx
import onnxruntime
import quantize
import torch
from safetensors.torch import load_file

import tensorwire as tw


def score(name: str, path: Path, trained: dict[str, Any], tolerance: float = 0) -> list[set[str]]:
    """The names of the floats that are right, missing and wrong."""
    module, _ = models.build(name, seed=1)
    before = {key: value.clone() for key, value in module.state_dict().items()}
    missing = set(tw.torch.load_into(module, path, strict=False).missing)
    right: set[str] = set()
    wrong: set[str] = set()
    for key, value in module.state_dict().items():
        if key in missing:
            assert torch.equal(value, before[key]), (path, key)
        elif value.is_floating_point():
            error = (value - trained[key]).norm()
            (right if error <= tolerance * trained[key].norm() else wrong).add(key)
    return [right, {key for key in missing if trained[key].is_floating_point()}, wrong]


def unused(name: str) -> set[str]:
    """The parameters that the output does not depend on, which no exporter writes."""
    module, inputs = models.build(name)
    module.requires_grad_()(*inputs.values()).sum().backward()
    return {key for key, it in module.named_parameters(remove_duplicate=False) if it.grad is None}


def optimize(source: Path, out: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(out), 3
    onnxruntime.InferenceSession(onnx.load(source).SerializeToString(), options)


def check(name: str, folder: Path, scratch: Path) -> None:
    trained, absent = load_file(folder / f"{name}.safetensors"), unused(name)
    for exporter in "script", "dynamo":
        path = folder / f"{name}-{exporter}.onnx"
        right, missing, wrong = score(name, path, trained)
        missing -= absent
        good, lost = (
            sum(trained[key].numel() for key in keys) for keys in (right, missing | wrong)
        )
        print(
            f"{path.stem}: {len(right)} right, {len(missing)} missing, {len(wrong)} wrong;", end=""
        )
        print(f" {good} of {good + lost} elements, {good / (good + lost):.1%}", sorted(missing)[:4])
        assert not wrong, (path, wrong)
        for change, tolerance in (optimize, 0), (quantize.SCHEMES["dynamic"], 0.05):
            changed = scratch / path.name
            try:
                change(path, changed)
            except Exception as error:  # noqa: BLE001
                print(f"    onnxruntime could not change it: {str(error)[:80]}")
                continue
            wrong = score(name, changed, trained, tolerance)[2]
            assert not wrong, (path, change, wrong)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or models.MODELS:
            check(name, Path(sys.argv[1]), Path(scratch))
