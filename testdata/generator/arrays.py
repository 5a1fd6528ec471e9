"""safetensors, npz and npy, written and read by their own packages."""

import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy

from .common import Array, Case, Record, Rng, random

NUMBERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"]
PLAIN = {"BOOL": "?"} | {f"{code[0].upper()}{8 * int(code[1])}": code for code in NUMBERS[1:]}
NARROW = {
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}


def record(name: str, values: Array) -> Record:
    if values.dtype.kind in "SU":
        items = [item if isinstance(item, bytes) else item.encode() for item in values.flat]
        strings = np.array([bytes(item) for item in items], object).reshape(values.shape)
        return Record(name, "string", values.shape, strings)
    native = values.astype(values.dtype.newbyteorder("<"))
    return Record(name, values.dtype.name, values.shape, native)


def read_safetensors(path: str) -> Iterator[Record]:
    for file in sorted(Path(path).glob("*.safetensors")) or [Path(path)]:
        for name, tensor in safetensors.deserialize(file.read_bytes()):
            code = tensor["dtype"]
            dtype = getattr(ml_dtypes, NARROW[code]) if code in NARROW else PLAIN[code]
            values = np.frombuffer(tensor["data"], dtype).reshape(tensor["shape"])
            yield Record(name, values.dtype.name, values.shape, values)


READERS: dict[str, Callable[[str], Iterator[Record]]] = {
    "safetensors": read_safetensors,
    "npz": lambda path: (record(name, values) for name, values in np.load(path).items()),
    "npy": lambda path: iter([record("", np.load(path))]),
}


def every_form(rng: Rng) -> dict[str, Array]:
    words = np.array([["", "a", "caf\u00e9"], ["\U0001f600 x", "nul\0in", "longest one"]])
    return {
        "plain": random(rng, "f4", 2, 3),
        "big-endian": random(rng, "c8", 3).astype(">c8"),
        "fortran": np.asfortranarray(random(rng, "i2", 17, 18)),
        "fortran/big-endian": np.asfortranarray(random(rng, "i4", 2, 3, 1, 4, 2).astype(">i4")),
        "scalar": random(rng, "?"),
        "empty": np.zeros((0, 3), "c16", order="F"),
        "bytes": np.array([b"", b"\0a", b"\xff\xfe"]),
        "text": np.asfortranarray(words.astype(">U11")),
    }


def save_npz(path: str, arrays: dict[str, Array], compression: int) -> None:
    """As `np.savez` does, but with no time in it."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.compress_type = compression
            with archive.open(member, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, values, allow_pickle=False)


def write(rng: Rng) -> list[Case]:
    numbers = {np.dtype(code).name: random(rng, code, 2, 2) for code in NUMBERS}
    narrow = {name: random(rng, getattr(ml_dtypes, name), 3) for name in NARROW.values()}
    odd = {"scalar": random(rng, "f4"), "empty": np.zeros((0, 2), "i8"), 'a "\u00e9"/b': np.ones(1)}
    safetensors.numpy.save_file(numbers | narrow | odd, "arrays/dtypes.safetensors", {"k": "v"})

    Path("arrays/sharded").mkdir()
    weight_map: dict[str, str] = {}
    for number, names in enumerate([["b", "c"], ["a"]], 1):
        shard = f"model-{number:05}-of-00002.safetensors"
        tensors = {name: random(rng, "f4", 2, 2) for name in names}
        safetensors.numpy.save_file(tensors, f"arrays/sharded/{shard}")
        weight_map |= dict.fromkeys(names, shard)
    index = json.dumps({"metadata": {"total_size": 48}, "weight_map": weight_map}, indent=2)
    Path("arrays/sharded/model.safetensors.index.json").write_text(index + "\n")

    save_npz("arrays/stored.npz", numbers | every_form(rng), zipfile.ZIP_STORED)
    save_npz("arrays/compressed.npz", every_form(rng), zipfile.ZIP_DEFLATED)
    np.save("arrays/plain.npy", random(rng, "f8", 2, 3))
    with Path("arrays/version3.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(random(rng, "u1", 3, 4, 5)), (3, 0))
    return [
        Case("arrays/dtypes.safetensors", "safetensors"),
        Case("arrays/sharded", "safetensors"),
        Case("arrays/stored.npz", "npz"),
        Case("arrays/compressed.npz", "npz"),
        Case("arrays/plain.npy", "npy"),
        Case("arrays/version3.npy", "npy"),
    ]
