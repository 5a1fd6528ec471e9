"""`tf.train`'s functions for reading checkpoints, with their signatures and answers.

from tensorwire import compat as train  # in place of: from tensorflow import train
"""

import os
from typing import Any

from . import _dtypes, _native
from ._entry import Entry
from ._errors import NotFoundError, UnknownFormatError, UnsupportedError
from ._model import open
from ._target import Path

__all__ = [
    "CheckpointReader",
    "DType",
    "NewCheckpointReader",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]


class DType:
    """Stands for a `tf.DType`. It equals that, its name, and NumPy's dtype of the same name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.as_datatype_enum, self._constant = _native.tf_dtype(name) or (0, "DT_INVALID")
        self.dtype = _dtypes.to_numpy(name)
        self.as_numpy_dtype = self.dtype.type
        self.base_dtype = self
        self.is_bool = name == "bool"
        self.is_complex = name.startswith("complex")
        self.is_floating = "float" in name
        self.is_integer = name.startswith(("int", "uint"))
        self.is_quantized = name.startswith("q")
        self.size = 0 if self.dtype.hasobject else self.dtype.itemsize

    def __eq__(self, other: object) -> bool:
        try:
            return other is not None and self.name == _dtypes.name_of(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


class CheckpointReader:
    """The variables of a V1 or V2 checkpoint, by their keys."""

    def __init__(self, filepattern: Path | bytes) -> None:
        path = filepattern.decode() if isinstance(filepattern, bytes) else filepattern
        # A folder means its current checkpoint, whatever other models lie in it.
        state = os.path.join(path, "checkpoint")
        model = open(state if os.path.isfile(state) else path, mmap=False)
        if not model.format.startswith("tf-checkpoint"):
            raise UnknownFormatError(
                f"{model!r} is no checkpoint; that of a SavedModel is its variables/variables"
            )
        self._entries = dict(model)

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(entry.shape) for name, entry in self._entries.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {name: DType(entry.dtype_name) for name, entry in self._entries.items()}

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return _text(tensor_str) in self._entries

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """A new array whose checksum has been checked; or a scalar, if it has no axis."""
        entry = self._entry(_text(tensor_str))
        if entry.dtype_name in ("variant", "resource"):
            raise UnsupportedError(f"NumPy has no {entry.dtype_name}: {entry.name!r}")
        array = entry.__array__(copy=True)
        return array if array.ndim else array[()]

    def debug_string(self) -> bytes:
        """A line for each variable."""
        return "".join(
            f"{name} ({DType(entry.dtype_name)._constant}) [{','.join(map(str, entry.shape))}]\n"
            for name, entry in sorted(self._entries.items())
        ).encode()

    def _entry(self, name: str) -> Entry:
        if name not in self._entries:
            error = NotFoundError(f"Key {name!r} not found in checkpoint")
            error.tensor = name
            raise error
        return self._entries[name]


NewCheckpointReader = CheckpointReader


def load_checkpoint(ckpt_dir_or_file: Path) -> CheckpointReader:
    """Opens a checkpoint by its prefix, or the latest one in a folder."""
    return CheckpointReader(ckpt_dir_or_file)


def list_variables(ckpt_dir_or_file: Path) -> list[tuple[str, list[int]]]:
    """The key and the shape of each variable, sorted."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Path, name: str) -> Any:
    """The value of one variable. Its name may end in `:0`."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def _text(name: str | bytes) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else name
