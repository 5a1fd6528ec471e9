"""Writes arrays to a file or a message."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _dtypes, _native, _progress
from ._progress import Progress
from ._target import Path


def save(path: Path, arrays: Mapping[str, Any], *, progress: Progress = None) -> None:
    """Writes a `.safetensors` or `.npz` file, or a TensorFlow checkpoint if `path` ends in `.index`.

    The values can be arrays of NumPy, torch or JAX, or entries. It writes all or nothing, and
    refuses a dtype or a name that the format cannot hold.
    """
    given = [(name, _dtypes.encodable(value)) for name, value in arrays.items()]
    _native.save(path, given, _progress.callback(progress))


def make_tensor_proto(array: Any, *, dtype: Any = None) -> bytes:
    """Returns a serialized TensorFlow `TensorProto`, after a cast to `dtype` if one is given.

    As in TensorFlow, Python's own numbers become float32, and int32 if they fit. A cast may round
    a float; one that would wrap, cut or overflow a value is a `ValueError`.
    """
    return _native.encode_tensor(for_tensorflow(array, dtype))


def for_tensorflow(value: Any, dtype: Any = None) -> _dtypes.Encodable:
    if dtype is None and _is_pythons_own(value):
        array = _dtypes.as_array(value)
        fits = array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32))
        value, dtype = array, "float32" if array.dtype == np.float64 else "int32" if fits else None
    return _dtypes.encodable(value, dtype)


def _is_pythons_own(value: Any) -> bool:
    """Whether it is a number, or lists of them, with no value that has a dtype of its own."""
    if type(value) not in (list, tuple):
        return type(value) in (int, float, bool)
    return set(map(type, value)) <= {int, float, bool} or all(map(_is_pythons_own, value))
