"""Splits an index into the box that has to be read, and an index into that box."""

import operator
from typing import Any

import numpy as np

Box = list[tuple[int, int]]


def split(index: Any, shape: tuple[int, ...]) -> tuple[Box, Any]:
    parts = index if isinstance(index, tuple) else (index,)
    if not all(map(_is_basic, parts)):
        return [], index
    axes = sum(part is not None and part is not Ellipsis for part in parts)
    if axes > len(shape):
        raise IndexError(f"too many indices for a tensor of shape {shape}")
    if parts.count(Ellipsis) > 1:
        raise IndexError("an index can only have a single ellipsis")
    box: Box = []
    rest: list[Any] = []
    for part in parts:
        if part is Ellipsis:
            box += [(0, size) for size in shape[len(box) :][: len(shape) - axes]]
        elif isinstance(part, slice):
            taken = range(shape[len(box)])[part]
            ends = sorted((taken[0], taken[-1])) if taken else (0, -1)
            box.append((ends[0], ends[1] + 1))
            part = slice(None, None, taken.step)
        elif part is not None:
            at, size = operator.index(part), shape[len(box)]
            if not -size <= at < size:
                raise IndexError(
                    f"index {at} is out of bounds for axis {len(box)} with size {size}"
                )
            box.append((at % size, at % size + 1))
            part = 0
        rest.append(part)
    return box, tuple(rest)


def _is_basic(part: object) -> bool:
    is_number = isinstance(part, int | np.integer) and not isinstance(part, bool)
    return is_number or part is None or part is Ellipsis or isinstance(part, slice)
