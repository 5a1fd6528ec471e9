"""Pairs a file's weights with a module's tensors, and puts new tensors in place of those on `meta`."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from .._descriptions import WeightInfo
from .._entry import Entry
from .._errors import UnsupportedError
from .._model import Model
from .._progress import Progress
from ._fill import Filler, parts
from ._report import LoadError, Report, few
from ._trust import Trust

# The elements that are compared at a time.
_BLOCK = 1 << 20


def load_module(
    module: Any,
    model: Model,
    strict: bool,
    rename: Any,
    device: Any,
    how: dict[str, Any],
    progress: Progress,
) -> Report:
    pairing = _Pairing(module, model, rename)
    pairs, report, problems = pairing.pairs(), pairing.report(), pairing.problems
    problems += report._problems() if strict else []
    if problems:
        heading = f"cannot load {model._name} into {type(module).__name__}:"
        error = LoadError("\n\t".join([heading, *problems]))
        error.tensor = pairing.first_misfit or [*report.missing, *report.unexpected][0]
        raise error

    filler = Filler(model, how | {"positions": [entry._position for entry, _ in pairs]})
    created = {id(it): _created(it, device) for _, it in pairs if it.is_meta}
    created |= {id(it): _created(it, device).zero_() for it in pairing.counters if it.is_meta}
    filler.fill([created.get(id(tensor), tensor) for _, tensor in pairs], progress)
    for layer in module.modules():
        for members in layer._parameters, layer._buffers:
            # Within accelerate's `init_empty_weights`, `setattr` would move them back to `meta`.
            members |= {name: created[id(it)] for name, it in members.items() if id(it) in created}
    return report


def _created(meta: Any, device: Any) -> Any:
    tensor = torch.empty_like(meta, device="cpu" if device is None else device)
    if isinstance(meta, torch.nn.Parameter):
        tensor = torch.nn.Parameter(tensor, meta.requires_grad)
    vars(tensor).update(vars(meta))
    return tensor


class _Pairing:
    def __init__(self, module: Any, model: Model, rename: Any) -> None:
        self.problems: list[str] = []
        self.first_misfit: str | None = None
        self._state = module.state_dict(keep_vars=True)
        self._buffers = dict(module.named_buffers(remove_duplicate=False))
        self._check_own(module)
        # Buffers that are no part of the state have no other source if they are on `meta`.
        self._state |= {key: it for key, it in self._buffers.items() if it.is_meta}
        self._found = self._renamed(model, rename)
        self._infos: dict[str, WeightInfo] = {
            k: it.weight for k, it in self._found.items() if it.weight
        }
        trust = Trust(module, self._state, self._found, self._infos)
        doubts = {key: trust.doubt(key) for key in self._found if key in self._state}
        self._refused = {key: doubt for key, doubt in doubts.items() if doubt}
        self._ties: defaultdict[Any, list[str]] = defaultdict(list)
        for key, tensor in self._state.items():
            self._ties[_identity(tensor)].append(key)
        # No export has a batch norm's counter, and `load_state_dict` does without it too.
        self.counters = [
            tensor
            for key, tensor in self._state.items()
            if key.endswith("num_batches_tracked") and key not in self._found
        ]

    def pairs(self) -> list[tuple[Entry, Any]]:
        """Each tensor that gets values, once. It notes what does not fit."""
        pairs, misfits = [], {}
        for keys in self._ties.values():
            usable = sorted(self._usable(keys), key=lambda key: bool(self._infos[key].quantization))
            for key in usable:
                if misfit := self._misfit(key, usable[0]):
                    misfits[key] = misfit
            pairs += [(self._found[key], self._state[key]) for key in usable[:1]]
        self.problems += few(misfits.values())
        self.first_misfit = self.first_misfit or next(iter(misfits), None)
        return pairs

    def report(self) -> Report:
        counters = set(map(id, self.counters))
        lacking = {key for keys in self._ties.values() if not self._usable(keys) for key in keys}
        missing = [k for k, it in self._state.items() if k in lacking and id(it) not in counters]
        reasons = {key: doubt for key, doubt in self._refused.items() if key in lacking}
        # An export also has constants that are no parameters. They matter only as a clue.
        unexpected = [
            key
            for key, info in self._infos.items()
            if key in reasons
            or (key not in self._state and key not in self._buffers)
            and (missing or info.note not in ("unnamed", "computed"))
        ]
        for key in missing:
            if f"{key}#computed" in self._found:
                reasons[key] = "is not in the file as it was trained: the exporter computed with it"
            elif key in self._buffers and self._buffers[key].is_meta:
                reasons.setdefault(key, "is a buffer that would stay on the meta device")
            elif self._state[key].is_meta:
                reasons.setdefault(
                    key, "would stay on the meta device; if it is tied, tie it first"
                )
        report = Report(missing, unexpected)
        report.reasons = reasons
        return report

    def _usable(self, keys: list[str]) -> list[str]:
        return [key for key in keys if key in self._found and key not in self._refused]

    def _misfit(self, key: str, first: str) -> str | None:
        entry, shape = self._found[key], tuple(self._state[key].shape)
        if entry.shape != shape:
            return f"size mismatch for {key!r}: {entry.shape} in the file, {shape} in the module."
        if entry.dtype == object:
            return f"{key!r} has the dtype {entry.dtype_name} in the file."
        # Two quantized copies of a tied weight differ by their rounding.
        is_copy = self._infos[key].quantization or _origin(self._infos[key]) == _origin(
            self._infos[first]
        )
        other = self._found[first]
        if key != first and not is_copy and other.shape == shape and not _are_equal(entry, other):
            return f"{first!r} and {key!r} are tied in the module, but differ in the file."
        return None

    def _renamed(self, model: Model, rename: Any) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for name, entry in model.items():
            if isinstance(rename, Mapping):
                key = rename.get(name, name)
            else:
                key = name if rename is None else rename(name)
            if key is not None and found.setdefault(key, entry) is not entry:
                self.problems.append(f"rename gives {key!r} for {found[key].name!r} and {name!r}.")
                self.first_misfit = key
        return found

    def _check_own(self, module: Any) -> None:
        """Writing to a tensor that a hook or a subclass has made would not change the module."""
        own = {
            _identity(it) for it in (*module.parameters(), *self._buffers.values()) if _is_plain(it)
        }
        for key, tensor in self._state.items():
            if not _is_plain(tensor) or _identity(tensor) not in own:
                raise UnsupportedError(
                    f"{key!r} is no plain parameter or buffer of the module; "
                    'pass tensorwire.load(path, weights=True, framework="torch") to load_state_dict'
                )


def _is_plain(tensor: Any) -> bool:
    is_tensor = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return is_tensor and tensor.layout == torch.strided and not tensor.is_quantized


def _identity(tensor: Any) -> Any:
    """What tied tensors have in common. A model may tie them by their `data`."""
    if tensor.is_meta or not tensor.numel():
        return id(tensor)
    return tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _origin(info: WeightInfo) -> Any:
    return object() if info.joined else (info.entries, info.permutation)


def _are_equal(one: Entry, other: Entry) -> bool:
    for ranges in parts(one.shape, _BLOCK):
        index = tuple(slice(*bounds) for bounds in ranges)
        ours, theirs = np.asarray(one[index]), np.asarray(other[index])
        if not np.all((ours == theirs) | (ours != ours) & (theirs != theirs)):  # noqa: PLR0124
            return False
    return True
