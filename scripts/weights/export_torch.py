"""Exports the models of models.py to ONNX with both exporters, beside their state dicts.

Usage: export_torch.py FOLDER [MODEL...]. Needs torch, transformers, diffusers, peft, onnxscript
and safetensors.
"""

import sys
from pathlib import Path

import models
import torch
from safetensors.torch import save_file


def export(name: str, folder: Path) -> None:
    model, inputs = models.build(name)
    state = {key: value.clone().contiguous() for key, value in model.state_dict().items()}
    save_file(state, folder / f"{name}.safetensors")
    for exporter, dynamo in ("script", False), ("dynamo", True):
        path = folder / f"{name}-{exporter}.onnx"
        arguments = tuple(inputs.values())
        options = {"optimize" if dynamo else "do_constant_folding": name != "unfolded"}
        torch.onnx.export(model, arguments, path, dynamo=dynamo, opset_version=18, **options)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or models.MODELS:
        export(name, folder)
