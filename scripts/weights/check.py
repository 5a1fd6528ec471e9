"""Holds `tensorwire convert --weights` to what the frameworks and onnxruntime have.

Usage: check.py TENSORWIRE FOLDER PART..., where FOLDER keeps models between runs. The parts:

  minilm     all-MiniLM-L6-v2 from the Hugging Face hub: float, 8 bits and 4 bits
  candle     the candle example against onnxruntime's embeddings
  torch      what export_torch.py wrote to FOLDER
  quantized  those models in each of onnxruntime's schemes
  optimized  those models after onnxruntime's optimizer
  keras      what export_keras.py wrote to FOLDER

Needs onnx, onnxruntime, onnx-ir, safetensors and huggingface_hub; torch for one scheme.
"""

import json
import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import quantize
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

Tensors = dict[str, Any]
TENSORWIRE, FOLDER = sys.argv[1], Path(sys.argv[2])

# How many floats of each state dict must come back exactly, from TorchScript and from dynamo.
RECOVERED = {
    "resnet": (2, 2),
    "unfolded": (52, 52),
    "wide": (7, 7),
    "gpt2": (29, 28),
    "tied": (7, 7),
    "llama": (21, 21),
    "bert": (43, 42),
    "t5": (29, 26),
    "vit": (40, 39),
    "layers": (53, 52),
    "lora": (4, 4),
    "peft": (33, 33),
    "tagger": (21, 21),
    "translator": (31, 29),
    "transformer": (52, 52),
    "whisper": (89, 88),
    "wav2vec2": (47, 45),
    "clip": (78, 74),
    "blip": (91, 90),
    "unet": (208, 208),
    "vae": (48, 48),
    "detr": (98, 92),
    "yolos": (44, 42),
    "untrained": (37, 36),
}
# The same for Keras and TF1. A frozen Keras 2 graph has `block/inner` for the layer `inner`.
KERAS_RECOVERED = {"keras2-frozen.pb": 25, "keras2-tf2onnx.onnx": 19, "keras3-tf2onnx.onnx": 19}


def floats(tensors: Tensors) -> Tensors:
    return {name: values for name, values in tensors.items() if values.dtype.kind == "f"}


def weights(path: Path) -> Tensors:
    """The float weights, which must be the same whether or not the file is mapped."""
    with tempfile.TemporaryDirectory() as scratch:
        mapped, ranged = Path(scratch, "a.safetensors"), Path(scratch, "b.safetensors")
        for out, flags in (mapped, ["--mmap"]), (ranged, []):
            command = [TENSORWIRE, "convert", "--weights", *flags, str(path), str(out)]
            subprocess.run(command, check=True, capture_output=True)
        assert mapped.read_bytes() == ranged.read_bytes(), path
        return floats(load_file(mapped))


def notes(path: Path) -> dict[str, str]:
    listing = subprocess.check_output([TENSORWIRE, "ls", "--weights", "--json", str(path)])
    return {row["name"]: row["weight"]["note"] for row in json.loads(listing)["tensors"]}


def is_same(a: Any, b: Any) -> bool:
    return bool(a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes())


def round_trip(path: Path, trained: Tensors, least: int, renamed: str = "") -> None:
    """Every weight is as trained, or else has no trained name and says why."""
    found, why = weights(path), notes(path)
    exact = {name for name in found if name in trained and is_same(found[name], trained[name])}
    wrong = [name for name in found if name not in exact and (name in trained or not why[name])]
    assert all(renamed and name.startswith(renamed) for name in wrong), (path, wrong)
    share = sum(trained[name].size for name in exact) / sum(x.size for x in trained.values())
    computed = sum(name.endswith("#computed") for name in found)
    print(
        f"{path.name}: {len(exact)} of {len(trained)} exact, {share:.1%} of the elements;", end=""
    )
    print(f" {computed} computed; lost: {sorted(set(trained) - set(found))[:6]}")
    assert len(exact) >= least, path


def compare_quantized(path: Path, unquantized: Tensors, lost: int = 0) -> None:
    """The names and shapes are those of the float model, and the values onnxruntime's."""
    found = weights(path)
    assert not set(found) - set(unquantized) and len(unquantized) - len(found) <= lost, path
    # Adding zero drops the sign of a zero, as onnxruntime's product with an identity does.
    references = [values + np.float32(0) for values in quantize.dequantized(path)]
    changed = 0
    for name, values in found.items():
        original = unquantized[name]
        assert values.shape == original.shape, (path, name)
        if is_same(values, original):
            continue
        changed += 1
        values = values + np.float32(0)
        assert any(is_same(values, x) or is_same(values, x.T) for x in references), (path, name)
        # Two bits are coarse, but another layer or the other layout would be further off.
        # A bias has the scale of its layer's input, which can round it away.
        error = np.linalg.norm(values - original) / np.linalg.norm(original)
        assert error < 0.6 or values.ndim == 1, (path, name)
    # dynamo stores a tied weight twice. If only the copy was quantized, the floats are the weight.
    is_only_a_copy = lost and len(references) == 1
    assert changed or not references or "pairs" in path.name or is_only_a_copy, path
    print(f"{path.name}: {len(found)} weights, {changed} dequantized as by onnxruntime")


def quantized_copy(source: Path, scheme: str) -> Path:
    path = FOLDER / "quantized" / f"{source.stem}-{scheme}.onnx"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        quantize.SCHEMES[scheme](source, path)
    return path


def exported(name: str) -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=FOLDER / "minilm-onnx"))


def check_minilm() -> None:
    source = "sentence-transformers/all-MiniLM-L6-v2"
    trained = load_file(hf_hub_download(source, "model.safetensors", local_dir=FOLDER / "minilm"))
    trained = {name: x for name, x in floats(trained).items() if not name.startswith("pooler.")}
    model = exported("onnx/model.onnx")
    assert len(trained) == 101 and weights(model).keys() == trained.keys()
    round_trip(model, trained, 101)
    compare_quantized(exported("onnx/model_quantized.onnx"), trained)
    for scheme in "nbits4", "nbits4-offset", "blocked4":
        compare_quantized(quantized_copy(model, scheme), trained)


def check_candle() -> None:
    model, config = exported("onnx/model.onnx"), exported("config.json")
    ids = np.array([[101, 2023, 2003, 2019, 2742, 6251, 102]])
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    expected = quantize.session(onnx.load(model)).run(None, feed)[0][0]
    manifest = Path(__file__).parents[2] / "examples/candle/Cargo.toml"
    command = ["cargo", "run", "--locked", "--manifest-path", manifest, model, config, *ids[0]]
    lines = subprocess.check_output([str(word) for word in command], text=True).splitlines()
    found = np.loadtxt(lines)
    error = np.abs(found - expected).max()
    print(f"candle: {found.shape} embeddings within {error:.1e} of onnxruntime's")
    assert found.shape == expected.shape and error < 1e-4


def check_torch() -> None:
    for model, counts in RECOVERED.items():
        trained = floats(load_file(FOLDER / f"{model}.safetensors"))
        for exporter, least in zip(("script", "dynamo"), counts, strict=True):
            round_trip(FOLDER / f"{model}-{exporter}.onnx", trained, least)


def check_quantized() -> None:
    for model in "resnet", "gpt2", "tied", "vit":
        for exporter in "script", "dynamo":
            source = FOLDER / f"{model}-{exporter}.onnx"
            unquantized = weights(source)
            for scheme in quantize.SCHEMES:
                # A quantizer drops the metadata that gives a tied weight its other names.
                lost = {"gpt2": 1, "tied": 2}.get(model, 0) if exporter == "dynamo" else 0
                compare_quantized(quantized_copy(source, scheme), unquantized, lost)


def check_optimized() -> None:
    (FOLDER / "optimized").mkdir(exist_ok=True)
    for model in "resnet", "unfolded", "tied", "vit", "lora":
        trained = floats(load_file(FOLDER / f"{model}.safetensors"))
        for exporter in "script", "dynamo":
            options, name = onnxruntime.SessionOptions(), f"{model}-{exporter}.onnx"
            options.optimized_model_filepath = str(FOLDER / "optimized" / name)
            options.log_severity_level = 3
            onnxruntime.InferenceSession(onnx.load(FOLDER / name).SerializeToString(), options)
            round_trip(FOLDER / "optimized" / name, trained, 2)


def check_keras() -> None:
    paths = sorted([*FOLDER.glob("keras[23]-*"), *FOLDER.glob("tf1-*")])
    assert paths, "run export_keras.py first"
    for path in paths:
        trained = dict(np.load(FOLDER / f"{path.name.split('-')[0]}.npz"))
        renamed = "block/inner/" if path.name in KERAS_RECOVERED else ""
        round_trip(path, trained, KERAS_RECOVERED.get(path.name, len(trained)), renamed)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[3:]:
        globals()[f"check_{part}"]()
