"""Spreads loading and checking over a Ray cluster. It needs `tensorwire[ray]`.

Each task opens the model itself, so every node must reach its path or URL.
"""

import pickle
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

import ray  # type: ignore[import-not-found, unused-ignore]
from ray import cloudpickle  # type: ignore[import-not-found, unused-ignore]

from . import _jobs
from ._jobs import Opening
from ._model import Model
from ._records import build
from ._results import Verification
from ._target import Path, listed

__all__ = ["load_shards", "verify_files", "verify_model"]

_VERDICTS = ["sound", "incomplete", "failed"]


def load_shards(
    model: Model,
    workers: int,
    function: Callable[[dict[str, Any], int], Any] | None = None,
    *,
    ray_options: Mapping[str, Any] | None = None,
    **loading: Any,
) -> list[Any]:
    """Starts a task for each worker, which reads only its slice of every tensor.

    Task `i` gives `function(arrays, i)`, or else the arrays. `loading` are arguments of
    `Model.load`, such as `axis` and `dtype`. Returns the tasks' references, for `ray.get`.

    A checksum covers a whole tensor, so it is checked once all workers have summed their slices.
    `function` may therefore see damaged values. Every result then raises a `ChecksumError`.
    """
    task = _task(_load_shard, workers, {**(ray_options or {}), "num_returns": 2})
    pickled = _put(model)
    loads = [task.remote(pickled, (i, workers), function, loading) for i in range(workers)]
    if not model._target.checksums:
        return [result for result, _ in loads]
    # These need what the results need, such as a GPU. Ray runs each where its result lies.
    check: Any = ray.remote(_check).options(**ray_options or {})
    release: Any = ray.remote(_release).options(**ray_options or {})
    checked = check.remote(pickled, *(sums for _, sums in loads))
    return [release.remote(result, checked) for result, _ in loads]


def verify_model(
    model: Model,
    workers: int,
    *,
    finite: bool = False,
    ray_options: Mapping[str, Any] | None = None,
) -> Verification:
    """As `tensorwire.verify`, with each worker checking tensors of about as many bytes."""
    task, pickled = _task(_verify_share, workers, ray_options), _put(model)
    return _merged(ray.get([task.remote(pickled, i, workers, finite) for i in range(workers)]))


def verify_files(
    paths: Path | Iterable[Path],
    *,
    finite: bool = False,
    ray_options: Mapping[str, Any] | None = None,
    **opening: Unpack[Opening],
) -> Verification:
    """As `tensorwire.verify`, with a task for each file of records or each model."""
    paths = listed(paths)
    task = _task(_jobs.verify, len(paths), ray_options)
    return _merged(ray.get([task.remote(path, finite=finite, **opening) for path in paths]))


def _task(function: Any, count: int, options: Mapping[str, Any] | None) -> Any:
    if count < 1:
        raise ValueError("there must be at least one worker, and one file")
    return ray.remote(function).options(**{"scheduling_strategy": "SPREAD", **(options or {})})


def _put(model: Model) -> Any:
    """A task unpickles its model itself, or Ray would report a changed object as its own failure."""
    return ray.put(cloudpickle.dumps(model))


def _load_shard(pickled: bytes, shard: tuple[int, int], function: Any, loading: Any) -> Any:
    with pickle.loads(pickled) as model:
        arrays, sums = model._load(shard=shard, joins_sums=True, **loading)
    return arrays if function is None else function(arrays, shard[0]), sums


def _check(pickled: bytes, *sums_of_workers: list[list[int]]) -> None:
    if sums := [it for sums in sums_of_workers for it in sums]:
        with pickle.loads(pickled) as model:
            model._native.check_sums(sums)


def _release(result: Any, checked: None) -> Any:
    """Ray does not run it if the check has failed, and gives that error in its place."""
    return result


def _verify_share(pickled: bytes, number: int, count: int, finite: bool) -> Verification:
    with pickle.loads(pickled) as model:
        return build(Verification, model._native.verify(number, count, finite))


def _merged(parts: list[Verification]) -> Verification:
    formats = {part.format for part in parts}
    return Verification(
        verdict=max((part.verdict for part in parts), key=_VERDICTS.index),
        format=formats.pop() if len(formats) == 1 else None,
        tensors=sum(part.tensors for part in parts),
        records=sum(part.records for part in parts),
        stored_bytes=sum(part.stored_bytes for part in parts),
        with_checksum=sum(part.with_checksum for part in parts),
        # Each worker tells what the whole model lacks.
        problems=tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
    )
