"""Holds the names that an export only suggests against the module that it is to go into."""

import functools
import itertools
import re
from collections import defaultdict
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

from .._descriptions import WeightInfo
from .._entry import Entry


class Trust:
    def __init__(
        self,
        module: Any,
        state: dict[str, Any],
        found: dict[str, Entry],
        infos: dict[str, WeightInfo],
    ) -> None:
        """`found` has the file's weights, and `infos` their origins, by the module's names."""
        self._layers = dict(module.named_modules(remove_duplicate=False))
        self._state, self._found, self._infos = state, found, infos

    def doubt(self, key: str) -> str | None:
        """Why the weight of this name may not have the values that the module was trained with."""
        info, (path, _, _) = self._infos[key], key.rpartition(".")
        if info.note == "unknown_quantization":
            return "is quantized in a way that is not understood"
        if info.note == "unknown_layout":
            return "may have been transposed by a quantizer"
        if info.note == "unknown_fusion" and (norm := self._lost_norms.get(len(self._state[key]))):
            return f"may have the missing {norm!r} folded into it"
        if info.assumed_layer is None:
            return None
        layer, wanted = self._layers.get(path), getattr(torch.nn, info.assumed_layer)
        forward = getattr(getattr(layer, "forward", None), "__func__", None)
        if not isinstance(layer, wanted) or forward is not wanted.forward:
            return f"is a name that was inferred for a plain torch.nn.{info.assumed_layer}"
        if wanted is torch.nn.Linear and self._lacks_bias(path):
            return "is a name that was inferred, for a layer whose bias was not exported"
        if rival := next((it for it in self._rivals[_ending(key)] if self._fits(key, it)), None):
            return f"is a name that was inferred, and its values may be those of {rival!r}"
        return None

    def _lacks_bias(self, path: str) -> bool:
        """A `Linear` that was exported has left its bias under its own name, or a tied one."""
        bias = self._state.get(f"{path}.bias".lstrip("."))
        return bias is not None and id(bias) not in self._found_tensors

    def _fits(self, key: str, rival: str) -> bool:
        """Whether the layer of `rival` would leave the same names in a graph as that of `key`.

        TorchScript names a node after the modules whose `forward` is running. So a level is lost if
        a method is called, and a layer that is handed to another module gets that one's levels.
        """
        ours, theirs = self._state[key], self._state[rival]
        if ours is theirs or ours.numel() != theirs.numel():
            return False
        if rival in self._infos and self._infos[rival].entries != self._infos[key].entries:
            return False
        path = rival.rpartition(".")[0]
        if isinstance(self._layers.get(path), torch.nn.Linear) and self._lacks_bias(path):
            return False
        short, long = sorted((_levels(key), _levels(rival)), key=len)
        remaining = iter(long)
        if all(level in remaining for level in short) or _ending(key) in self._stray_endings:
            return True
        return self._left_out.isdisjoint(_ancestors(rival))

    @functools.cached_property
    def _found_tensors(self) -> set[int]:
        return {id(self._state[key]) for key in self._found if key in self._state}

    @functools.cached_property
    def _rivals(self) -> defaultdict[tuple[str, ...], list[str]]:
        """The module's names whose values the file lacks or has under several names, by ending."""
        names: defaultdict[Any, int] = defaultdict(int)
        for info in self._infos.values():
            names[info.entries] += 1
        rivals = defaultdict(list)
        for key in self._state:
            if key not in self._infos or names[self._infos[key].entries] > 1:
                rivals[_ending(key)].append(key)
        return rivals

    @functools.cached_property
    def _lost_norms(self) -> dict[int, str]:
        """For each width, a batch norm that the file lacks."""
        return {
            norm.num_features: path
            for path, norm in self._layers.items()
            if isinstance(norm, torch.nn.modules.batchnorm._BatchNorm)
            and norm.running_var is not None
            and id(norm.running_var) not in self._found_tensors
        }

    @functools.cached_property
    def _left_out(self) -> set[str]:
        """The modules that the export has not run: they have vectors, which would have kept their
        names, and the file has no name from within them."""
        vectors = (key for key, tensor in self._state.items() if tensor.ndim == 1)
        within = {path for key in vectors for path in _ancestors(key)}
        return within - {path for key in self._found for path in _ancestors(key)}

    @functools.cached_property
    def _stray_endings(self) -> set[tuple[str, ...]]:
        """Those of inferred names that the module does not have."""
        infos = self._infos.items()
        return {_ending(key) for key, it in infos if it.assumed_layer and key not in self._state}


def _ancestors(key: str) -> list[str]:
    return list(itertools.accumulate(key.split(".")[:-1], "{}.{}".format))


def _levels(key: str) -> list[str]:
    """The parts of a name, without the numbers that TorchScript gives to names that repeat."""
    return [re.sub(r"_\d+$", "", level) for level in key.split(".")]


def _ending(key: str) -> tuple[str, ...]:
    return tuple(_levels(key)[-2:])
