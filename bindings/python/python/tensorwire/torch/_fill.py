"""Fills torch's tensors from a model: directly on the CPU, and otherwise through pinned buffers."""

import itertools
import math
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from .. import _dtypes, _frameworks, _progress
from .._errors import MismatchError
from .._model import Model
from .._progress import Progress

Ranges = list[tuple[int, int]]

# While one buffer is being filled, the others are on their way to the device.
SLOTS, SLOT_BYTES = 3, 16 << 20
_CASTS = "float16", "bfloat16", "float32", "float64"


def load_onto(model: Model, how: dict[str, Any], device: Any, progress: Progress) -> list[Any]:
    """The tensors of a load, on a device. One whose dtype torch lacks stays a NumPy array."""
    filler, entries, results = Filler(model, how), model.entries, []
    for number, position in enumerate(how["positions"]):
        name, (shape, is_plain) = entries[position].dtype_name, filler.plans[number]
        name = how["dtype"] if how["dtype"] and "float" in name else name
        # torch has names for integers of 4 bits and for quantized ones, but no plain tensors.
        dtype = (
            None
            if name.startswith("q") or name.endswith(("int2", "int4"))
            else getattr(torch, name, None)
        )
        fits = is_plain and isinstance(dtype, torch.dtype)
        results.append(torch.empty(shape, dtype=dtype, device=device) if fits else None)
    filler.fill(results, progress)
    for number, tensor in enumerate(results):
        if tensor is None:
            loaded = filler.whole(number, how["dtype"])
            results[number] = loaded.to(device) if isinstance(loaded, torch.Tensor) else loaded
    return results


class Filler:
    def __init__(self, model: Model, how: dict[str, Any]) -> None:
        """Holds the tensors at `how["positions"]` against the files, and reads no values."""
        self._native, self._how = model._native, how
        self.plans = self._native.plan(how)
        self._sums: list[list[int]] = []
        self._done = self._total = 0
        self._tell: _progress.Callback | None = None

    def fill(self, tensors: Sequence[Any], progress: Progress) -> None:
        """Takes a tensor for each position, or None to pass over one."""
        wanted = {number: it.detach() for number, it in enumerate(tensors) if it is not None}
        self._total, self._tell = (
            sum(it.nbytes for it in wanted.values()),
            _progress.callback(progress),
        )
        # Casts that can refuse a value come before the first write.
        cast = {n: self._cast(n, it) for n, it in wanted.items() if not self._converts(n, it)}
        rest = {number: it for number, it in wanted.items() if number not in cast}
        direct = _apart({n: it for n, it in rest.items() if _is_open(it)})
        with torch.inference_mode():
            self._read([(number, [], tensor) for number, tensor in direct.items()])
            self._stage({n: it for n, it in rest.items() if n not in direct and self.plans[n][1]})
            for number, tensor in wanted.items():
                if number in cast:
                    tensor.copy_(cast.pop(number))
                elif number not in direct and not self.plans[number][1]:
                    whole = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
                    self._read([(number, [], whole)])
                    tensor.copy_(whole)
        # Autograd must notice a write that torch has not made.
        torch.autograd.graph.increment_version(
            [it for it in direct.values() if not it.is_inference()]
        )
        self._native.check_sums(self._sums)
        if self._tell and self._done < self._total:
            self._tell(self._total, self._total)

    def whole(self, number: int, dtype: str | None) -> Any:
        """One tensor in new memory on the CPU."""
        return _frameworks.adopter("torch")(self._array(number, dtype))

    def _array(self, number: int, dtype: str | None) -> Any:
        one = {"positions": [self._how["positions"][number]], "whole": False, "dtype": dtype}
        return self._native.load(self._how | one, None)[0][0]

    def _converts(self, number: int, tensor: Any) -> bool:
        """Whether the library can write the tensor's dtype."""
        stored = self._native.identify(self._how["positions"][number])[1]
        wanted = _dtypes.name_of(tensor.dtype)
        return stored == wanted or (wanted in _CASTS and not stored.startswith("complex"))

    def _cast(self, number: int, tensor: Any) -> Any:
        try:
            array = _dtypes.cast(self._array(number, None), _dtypes.name_of(tensor.dtype))
        except ValueError as cause:
            name = self._native.identify(self._how["positions"][number])[0]
            error = MismatchError(f"tensor {name!r}: {cause}")
            error.tensor = name
            raise error from None
        return _frameworks.adopter("torch")(array)

    def _read(self, pieces: list[tuple[int, Ranges, Any]]) -> None:
        """Reads ranges of tensors into contiguous ones on the CPU."""
        if not pieces:
            return
        positions, before, tell = self._how["positions"], self._done, self._tell
        wanted = [(positions[n], ranges, _dtypes.name_of(it.dtype)) for n, ranges, it in pieces]
        buffers = [_memory_of(tensor) for _, _, tensor in pieces]
        report = (lambda done, _: tell(before + done, self._total)) if tell else None
        self._sums += self._native.fill(self._how, wanted, buffers, report)
        self._done += sum(tensor.nbytes for _, _, tensor in pieces)

    def _stage(self, tensors: dict[int, Any]) -> None:
        """Takes tensors through a ring of buffers, a part at a time."""
        is_pinned = any(tensor.is_cuda for tensor in tensors.values())
        ring = [_Slot(is_pinned) for _ in range(SLOTS)]
        try:
            for slot, batch in zip(itertools.cycle(ring), _batches(tensors)):
                views = slot.take([part for _, _, part in batch])
                self._read(
                    [(n, ranges, view) for (n, ranges, _), view in zip(batch, views, strict=True)]
                )
                slot.send(views, [part for _, _, part in batch])
        finally:
            for slot in ring:
                slot.wait()


class _Slot:
    """One buffer of the ring, and the copies out of it that may still be running."""

    def __init__(self, is_pinned: bool) -> None:
        self._is_pinned = is_pinned
        self._bytes: Any = None
        self._events: list[Any] = []

    def take(self, parts: list[Any]) -> list[Any]:
        """A view like each part, once the buffer is free."""
        self.wait()
        if self._bytes is None:
            pinned = self._is_pinned
            self._bytes = torch.empty(
                SLOT_BYTES, dtype=torch.uint8, device="cpu", pin_memory=pinned
            )
        starts = itertools.accumulate(map(_padded_size, parts), initial=0)
        return [
            self._bytes[start : start + part.nbytes].view(part.dtype).view(part.shape)
            for start, part in zip(starts, parts, strict=False)
        ]

    def send(self, views: list[Any], parts: list[Any]) -> None:
        for view, part in zip(views, parts, strict=True):
            part.copy_(view, non_blocking=part.is_cuda)
        devices = {part.device for part in parts if part.is_cuda}
        self._events = [torch.cuda.current_stream(device).record_event() for device in devices]

    def wait(self) -> None:
        while self._events:
            self._events.pop().synchronize()


def _batches(tensors: dict[int, Any]) -> Iterator[list[tuple[int, Ranges, Any]]]:
    """The parts of the tensors, as many at a time as fit into a slot."""
    batch: list[tuple[int, Ranges, Any]] = []
    size = 0
    for number, tensor in tensors.items():
        for ranges in parts(tensor.shape, SLOT_BYTES // tensor.itemsize):
            part = tensor[tuple(slice(*bounds) for bounds in ranges)]
            if size + _padded_size(part) > SLOT_BYTES:
                yield batch
                batch, size = [], 0
            batch.append((number, ranges, part))
            size += _padded_size(part)
    if batch:
        yield batch


def parts(shape: Sequence[int], most: int) -> Iterator[Ranges]:
    """Cuts a shape into runs of at most so many elements: a range for each of the first axes."""
    if math.prod(shape) <= most:
        yield []
    elif rows := most // math.prod(shape[1:]):
        yield from ([(row, min(row + rows, shape[0]))] for row in range(0, shape[0], rows))
    else:
        for row in range(shape[0]):
            yield from ([(row, row + 1), *rest] for rest in parts(shape[1:], most))


def _memory_of(tensor: Any) -> Any:
    """Its bytes, which keep it alive. After `Tensor.numpy`, its storage could never be resized."""
    interface = {"data": (tensor.data_ptr(), False), "shape": (tensor.nbytes,), "typestr": "|u1"}
    holder = SimpleNamespace(__array_interface__=interface | {"version": 3}, tensor=tensor)
    return np.asarray(holder) if tensor.numel() else bytearray()


def _padded_size(tensor: Any) -> int:
    return int(-(-tensor.nbytes // 64) * 64)


def _is_open(tensor: Any) -> bool:
    """Whether its memory can be written to as it is."""
    is_plain = tensor.is_contiguous() and not (tensor.is_conj() or tensor.is_neg())
    return bool(tensor.is_cpu and is_plain and tensor.data_ptr() % tensor.itemsize == 0)


def _apart(tensors: dict[int, Any]) -> dict[int, Any]:
    """Without those that overlap an earlier one, which two threads could not write to at once."""
    kept, end = set(), 0
    for number in sorted(tensors, key=lambda number: tensors[number].data_ptr()):
        if (start := tensors[number].data_ptr()) >= end:
            kept.add(number)
            end = start + tensors[number].nbytes
    return {number: tensor for number, tensor in tensors.items() if number in kept}
