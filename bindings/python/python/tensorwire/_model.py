"""An open model, and loading."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self
from urllib.parse import quote

from . import _dtypes, _frameworks, _native, _progress
from ._descriptions import Envelope, MetaGraph, ModelSpec, OnnxInfo, Signature
from ._entry import Entry
from ._errors import AmbiguousError, FileError, NotFoundError
from ._progress import Progress
from ._records import build
from ._target import Limits, Path, Source, StorageOptions, Target, listed, target, trust_ray


class Model(Mapping[str, Entry]):
    """The tensors of a model by name, from `open`.

    A name that repeats is `w#2` the second time. A TF2 variable is also found by its human name.
    Any thread can use a model, and it can be pickled to be opened again in another process. The
    pickle holds no key or token, unless it is multiprocessing or Ray that makes it.
    """

    def __init__(self, target: Target, weights: bool) -> None:
        try:
            self._native, self._weights = _native.Model(target, weights), weights
        except FileError as error:
            if target.has_lost_secrets:
                error.add_note(
                    "This model was pickled without its keys, tokens or query. "
                    "Give credentials in the environment, or open its URL again."
                )
            raise
        # It is kept for pickling, and must not hold on to a buffer that has been copied.
        can_pickle = isinstance(target.source, str | bytes)
        self._target = target if can_pickle else dataclasses.replace(target, source=None)
        self._name, self._format, self._len = self._native.summary()
        is_relative = isinstance(target.source, str) and not os.path.isabs(target.source)
        self._folder = os.getcwd() if is_relative else ""

    @property
    def format(self) -> str:
        """Such as `onnx` or `tf-checkpoint`."""
        return self._format

    @property
    def files(self) -> tuple[str, ...]:
        """The paths or URLs of all that hold its tensors."""
        return tuple(self._native.files()[1])

    @property
    def entries(self) -> tuple[Entry, ...]:
        """Every tensor in the file's order, whether or not its name repeats."""
        return tuple(Entry(self, position) for position in range(self._len))

    @property
    def onnx(self) -> OnnxInfo | None:
        """An ONNX model's producer, inputs and outputs, with their denotations."""
        fields = self._description[0]
        return None if fields is None else build(OnnxInfo, fields)

    @property
    def meta_graphs(self) -> tuple[MetaGraph, ...]:
        """The tags and signatures of each graph of a SavedModel."""
        return tuple(build(MetaGraph, fields) for fields in self._description[1])

    @property
    def signatures(self) -> dict[str, Signature]:
        """Those of the first meta graph that is tagged `serve`, or else of the first."""
        graphs = sorted(self.meta_graphs, key=lambda graph: "serve" not in graph.tags)
        return graphs[0].signatures if graphs else {}

    @property
    def model_spec(self) -> ModelSpec | None:
        """The model that a Predict request or response names."""
        fields = self._description[2]
        return None if fields is None else build(ModelSpec, fields)

    @property
    def envelope(self) -> Envelope | None:
        """All that a request or a response of either protocol says besides its tensors."""
        fields = self._description[3]
        return None if fields is None else build(Envelope, fields)

    def load(
        self,
        names: str | Iterable[str] | None = None,
        *,
        dtype: Any = None,
        framework: Literal["numpy", "torch", "jax"] = "numpy",
        device: Any = None,
        threads: int | None = None,
        shard: tuple[int, int] | None = None,
        axis: int = 0,
        allow_loss: bool = False,
        progress: Progress = None,
    ) -> dict[str, Any]:
        """Reads all tensors, or those with these `names`, as `tensorwire.load` does.

        `shard=(i, n)` reads only part `i` of what `numpy.array_split(tensor, n, axis)` gives.
        A tensor that has no such axis is read whole. So is one with a checksum, once, to check it;
        `tensorwire.ray.load_shards` avoids that.
        """
        return self._load(
            names,
            dtype=dtype,
            framework=framework,
            device=device,
            threads=threads,
            shard=shard,
            axis=axis,
            allow_loss=allow_loss,
            progress=progress,
        )[0]

    def close(self) -> None:
        """Lets go of the files. Arrays stay valid: a view keeps its own mapping."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> Entry:
        return Entry(self, self._find(name))

    def __contains__(self, name: Any) -> bool:
        # A failed `_find` would search every name for a suggestion.
        if not isinstance(name, str):
            return False
        if name not in self._positions:
            if not self._native.knows(name.encode(errors="replace").decode()):
                return False
            with contextlib.suppress(AmbiguousError):
                self._find(name)
        return True

    def get(self, name: str, /, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return self._len

    def __reduce__(self) -> tuple[Any, ...]:
        source, versions = self._target.source, self._native.versions()
        # The root file stays the same when a run's folder gets a newer checkpoint.
        root = self._native.files()[0] or ""
        if versions is not None:
            if "?" not in source and any(name == root for name, _, _ in versions):
                source = quote(root, safe=":/[]") if root.startswith("http") else root
        elif isinstance(source, str):
            root = os.path.join(self._folder, root)
            source = root if os.path.isfile(root) else os.path.join(self._folder, source)
        elif not isinstance(source, bytes):
            raise TypeError("only a model from a path, a URL or bytes can be pickled")
        again = dataclasses.replace(self._target, source=source, versions=versions or [])
        trust_ray()
        return Model, (again, self._weights)

    def __repr__(self) -> str:
        return f"<Model {self._name!r} {self._format}, {self._len} {'weights' if self._weights else 'tensors'}>"

    @functools.cached_property
    def _keys(self) -> list[str]:
        return self._native.keys()

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._keys)}

    @functools.cached_property
    def _description(self) -> Any:
        return self._native.describe()

    def _find(self, name: str) -> int:
        if not isinstance(name, str):
            raise NotFoundError(f"a name is a str, not {type(name).__name__}")
        position = self._positions.get(name)
        return (
            self._native.find(name.encode(errors="replace").decode())
            if position is None
            else position
        )

    def _load(
        self,
        names: str | Iterable[str] | None = None,
        *,
        dtype: Any = None,
        framework: str = "numpy",
        device: Any = None,
        threads: int | None = None,
        shard: tuple[int, int] | None = None,
        axis: int = 0,
        allow_loss: bool = False,
        progress: Progress = None,
        joins_sums: bool = False,
    ) -> tuple[dict[str, Any], list[list[int]]]:
        """With `joins_sums`, a shard's values are unchecked until all shards' sums have passed."""
        adopt = _frameworks.adopter(framework)
        chosen = self._positions if names is None else {it: self._find(it) for it in listed(names)}
        how = loading(list(chosen.values()), threads=threads, shard=shard, allow_loss=allow_loss)
        how |= {"whole": names is None, "axis": axis, "joins_sums": joins_sums}
        how["dtype"] = None if dtype is None else _dtypes.name_of(dtype)
        if device is not None and str(device) != "cpu":
            if framework != "torch":
                raise ValueError('device= needs framework="torch"')
            from .torch._fill import load_onto

            return dict(zip(chosen, load_onto(self, how, device, progress), strict=True)), []
        arrays, sums = self._native.load(how, _progress.callback(progress))
        return dict(zip(chosen, map(adopt, arrays), strict=True)), sums


def loading(
    positions: list[int],
    *,
    threads: int | None,
    allow_loss: bool,
    shard: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """The fields that the native part reads to load tensors."""
    if shard is not None and not 0 <= shard[0] < shard[1]:
        raise ValueError(f"shard is (i, n) with 0 <= i < n, not {shard}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    return {
        "positions": positions,
        "whole": False,
        "dtype": None,
        "allow_loss": bool(allow_loss),
        "threads": threads or 0,
        "shard": (0, 1) if shard is None else tuple(shard),
        "axis": 0,
        "joins_sums": False,
    }


def open(
    path: Source,
    *,
    weights: bool = False,
    mmap: bool = True,
    format: str | None = None,
    checksums: bool = True,
    limits: Limits = None,
    storage_options: StorageOptions = None,
    allow_folders: Path | Iterable[Path] = (),
) -> Model:
    """Opens a model, and reads none of its values.

    Args:
        path: A file, a checkpoint's prefix, a folder, an archive or a URL; or the bytes of one
            file, in any buffer or seekable binary file object.
        weights: Gives the parameters as they were trained, in place of what the file stores.
        mmap: Gives views of local files, and of a read-only `mmap`. A file must then not be
            overwritten in place while a view of it is in use.
        format: Reads it as this format, such as "onnx-tensor", without detection.
        checksums: Checks a tensor's checksum the first time that any of it is read, which reads
            all of it. Turn it off to rescue a damaged file, or for one that has been verified.
        limits: Changes limits on the input, as in {"expansion": 2**32}.
        storage_options: Options and credentials for the store that a URL names.
        allow_folders: Lets links to shards and external data lead into these folders.
    """
    return Model(
        target(
            path,
            mmap=mmap,
            format=format,
            checksums=checksums,
            limits=limits,
            storage_options=storage_options,
            allow_folders=allow_folders,
        ),
        bool(weights),
    )


def load(
    path: Source,
    *,
    weights: bool = False,
    dtype: Any = None,
    framework: Literal["numpy", "torch", "jax"] = "numpy",
    device: Any = None,
    threads: int | None = None,
    allow_loss: bool = False,
    checksums: bool = True,
    limits: Limits = None,
    storage_options: StorageOptions = None,
    format: str | None = None,
    allow_folders: Path | Iterable[Path] = (),
    progress: Progress = None,
) -> dict[str, Any]:
    """Reads every tensor into a new array, writable and aligned to 64 bytes.

    Args:
        dtype: Casts floating-point tensors to float16, bfloat16, float32 or float64.
        framework: "numpy", "torch" or "jax". A dtype that it lacks stays a NumPy array.
        device: Where torch's tensors go, such as "cuda". They pass through a few small buffers.
        threads: How many read at once. The default is one for each core.
        allow_loss: Lets `dtype` turn a finite value into infinity, and loads the constants of a
            graph whose variables are in a checkpoint. Both are otherwise errors.
        progress: True prints it. A function is called with the bytes done and their total.

    The other arguments are those of `open`.
    """
    with open(
        path,
        weights=weights,
        mmap=False,
        format=format,
        checksums=checksums,
        limits=limits,
        storage_options=storage_options,
        allow_folders=allow_folders,
    ) as model:
        return model.load(
            dtype=dtype,
            framework=framework,
            device=device,
            threads=threads,
            allow_loss=allow_loss,
            progress=progress,
        )
