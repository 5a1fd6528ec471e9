"""Writes the float32 value of every bit pattern of each 4-, 6- and 8-bit float."""

from pathlib import Path

import ml_dtypes
import numpy as np

from .common import bits


def row(name: str) -> str:
    dtype = getattr(ml_dtypes, name)
    values = np.arange(1 << bits(dtype)).astype(np.uint8).view(dtype).astype(np.float32)
    return name + "\t" + " ".join(map(str, values)) + "\n"


def write(path: Path) -> None:
    names = [
        "float4_e2m1fn",
        "float6_e2m3fn",
        "float6_e3m2fn",
        "float8_e4m3b11fnuz",
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "float8_e8m0fnu",
    ]
    path.write_text("".join(map(row, names)), encoding="utf-8")
