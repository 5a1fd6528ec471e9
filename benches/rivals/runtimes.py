"""Times loading into onnxruntime and into torch, beside their own loaders. Needs Linux.

    python3 runtimes.py FOLDER [MODEL...]

It writes a 512 MiB ONNX model and 1 GiB of safetensors there, once. A MODEL is a further ONNX file,
or a folder with `config.json` and `model.safetensors` for transformers. Each load has a process of
its own, and the rivals take turns. Times are medians, after imports.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch  # isort: skip  (conda's must come before onnxruntime)
import onnx
import onnxruntime
import safetensors.torch

import tensorwire as tw

ROUNDS = 5


def stack() -> Any:
    return torch.nn.Sequential(*(torch.nn.Linear(1311, 1024, bias=False) for _ in range(200)))


def write(folder: Path) -> None:
    safetensors.torch.save_model(stack(), str(folder / "stack.safetensors"))
    make, names = onnx.helper, [f"x{i}" for i in range(33)]
    weights = [
        onnx.numpy_helper.from_array(torch.rand(2048, 2048).numpy(), f"w{i}") for i in range(32)
    ]
    nodes = [make.make_node("MatMul", [names[i], f"w{i}"], [names[i + 1]]) for i in range(32)]
    x, y = ([make.make_tensor_value_info(names[i], 1, [1, 2048])] for i in (0, 32))
    graph, opsets = make.make_graph(nodes, "g", x, y, weights), [make.make_opsetid("", 18)]
    onnx.save(make.make_model(graph, opset_imports=opsets, ir_version=10), folder / "matmul.onnx")


def prepare(path: Path, is_ours: bool) -> Callable[[], object]:
    if path.suffix == ".onnx":
        return lambda: (tw.onnxruntime.session if is_ours else onnxruntime.InferenceSession)(path)
    if (config := path.with_name("config.json")).exists():
        import transformers

        name = json.loads(config.read_text())["architectures"][0]
        module = getattr(transformers, name)(transformers.AutoConfig.from_pretrained(path.parent))
    else:
        module = stack()
    load: Any = tw.torch.load_into if is_ours else safetensors.torch.load_model
    return lambda: load(module, path, strict=False)


def mebibytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(path: Path, is_ours: bool, is_cold: bool) -> None:
    job = prepare(path, is_ours)
    with path.open("rb") as file:
        if is_cold:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while not is_cold and file.read(1 << 20):
            pass
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = mebibytes("VmRSS"), time.perf_counter()
    _kept = job()
    print(time.perf_counter() - start, mebibytes("VmHWM") - before)


def race(path: Path, state: str) -> None:
    runs: dict[str, list[list[float]]] = {"ours": [], "theirs": []}
    for _ in range(ROUNDS):
        for who, found in runs.items():
            printed = subprocess.check_output([sys.executable, __file__, "--one", path, who, state])
            found.append(list(map(float, printed.split())))
    ours, theirs = ([statistics.median(it) for it in zip(*runs[who], strict=True)] for who in runs)
    print(f"{path}, {state}: {ours[0] * 1e3:.0f} ms and {ours[1]:.0f} MiB, against", end=" ")
    print(
        f"{theirs[0] * 1e3:.0f} ms and {theirs[1]:.0f} MiB: {theirs[0] / ours[0]:.2f}x", flush=True
    )


def main() -> None:
    if sys.argv[1] == "--one":
        return measure(Path(sys.argv[2]), sys.argv[3] == "ours", sys.argv[4] == "cold")
    folder, *published = map(Path, sys.argv[1:])
    if not (folder / "matmul.onnx").exists():
        write(folder)
        os.sync()
    race(folder / "stack.safetensors", "cold")
    for path in folder / "stack.safetensors", folder / "matmul.onnx", *published:
        race(path / "model.safetensors" if path.is_dir() else path, "cached")


if __name__ == "__main__":
    main()
