"""One tensor of a model."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _index
from ._descriptions import WeightInfo
from ._records import build

if TYPE_CHECKING:
    from ._model import Model

_CPU = (1, 0)


class Entry:
    """A tensor that has not been read. Index it to read a part: `entry[0:2, 384:768]`."""

    __slots__ = ("_identity", "_model", "_native", "_position")

    def __init__(self, model: Model, position: int) -> None:
        self._model, self._native, self._position = model, model._native, position
        self._identity = self._native.identify(position)

    @property
    def name(self) -> str:
        """The name in the file, which need not be unique. Escape it before it is printed."""
        return self._identity[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype. Strings are objects, each of them `bytes`."""
        return _dtypes.to_numpy(self.dtype_name)

    @property
    def dtype_name(self) -> str:
        """The file's dtype, which also tells `qint8` from `int8`, and `variant` from `string`."""
        return self._identity[1]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._identity[2]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def human_name(self) -> str | None:
        """The name that a TF2 variable was given, such as `dense/kernel`."""
        return self._native.details(self._position)[0]

    @property
    def scope(self) -> str:
        """The subgraph or function that holds it, or "" at the top level."""
        return self._native.details(self._position)[1]

    @property
    def is_optimizer_state(self) -> bool:
        return self._native.details(self._position)[2]

    @property
    def weight(self) -> WeightInfo | None:
        """How it is stored, if the model was opened with `weights=True`."""
        fields = self._native.details(self._position)[3]
        return None if fields is None else build(WeightInfo, fields)

    def numpy(self) -> NDArray[Any]:
        """The values, read-only. They are not copied if the file is mapped and has them as NumPy
        does; the array then keeps the mapping alive."""
        view = self._native.view(self._position)
        return self._native.read(self._position, []) if view is None else view

    def flatten(self) -> NDArray[Any]:
        """The values as a new array of one axis, even if NumPy cannot have their shape."""
        return self._native.read(self._position, [], writable=True, flat=True)

    def __getitem__(self, index: Any) -> Any:
        """As `numpy()[index]`, but numbers and slices read only the part that they span, once any
        checksum of the whole has passed."""
        view = self._native.view(self._position)
        if view is not None:
            return view[index]
        box, rest = _index.split(index, self.shape)
        return self._native.read(self._position, box)[rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        view = None if copy else self._native.view(self._position)
        if view is None and copy is False:
            raise ValueError("the values are not mapped as NumPy has them, so this takes a copy")
        array = self._native.read(self._position, [], writable=bool(copy)) if view is None else view
        if dtype is None or array.dtype == dtype:
            return array
        if copy is False:
            raise ValueError("another dtype takes a copy")
        return array.astype(dtype)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A writable copy, unless `copy` is False: torch would write through a read-only view."""
        if stream is not None or dl_device not in (None, _CPU):
            raise BufferError("the values are on the CPU")
        is_versioned = max_version is not None and max_version[0] >= 1
        return self._native.dlpack(self._position, copy is None or bool(copy), is_versioned)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Entry):
            return NotImplemented
        return self._model is other._model and self._position == other._position

    def __hash__(self) -> int:
        return hash((id(self._model), self._position))

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, since a file that has been replaced may have another tensor at this position.
        return operator.getitem, (self._model, self._model._keys[self._position])

    def __repr__(self) -> str:
        return f"<Entry {self.name!r} {self.dtype_name} {list(self.shape)}>"
