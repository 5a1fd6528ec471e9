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
        if path in self._before_lost_norms and "#computed" not in self._found[key].name:
            return f"may have the missing {self._before_lost_norms[path]!r} folded into it"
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
        a method is called, and one is added if a layer is handed to another module.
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
        return all(level in remaining for level in short)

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
    def _before_lost_norms(self) -> dict[str, str]:
        """The batch norms that an export lacks, by the layer before each. An optimizer can fold one
        into that layer and leave no trace."""
        if next(iter(self._found.values()))._model.format != "onnx":
            return {}
        owners = [it for it in self._layers.items() if it[1]._parameters or it[1]._buffers]
        return {
            path: norm_path
            for (path, layer), (norm_path, norm) in itertools.pairwise(owners)
            if isinstance(norm, torch.nn.modules.batchnorm._BatchNorm)
            and norm.running_var is not None
            and id(norm.running_var) not in self._found_tensors
            and norm.num_features
            == getattr(layer, "out_channels", getattr(layer, "out_features", 0))
        }


def _levels(key: str) -> list[str]:
    """The parts of a name, without the numbers that TorchScript gives to names that repeat."""
    return [re.sub(r"_\d+$", "", level) for level in key.split(".")]


def _ending(key: str) -> tuple[str, ...]:
    return tuple(_levels(key)[-2:])
