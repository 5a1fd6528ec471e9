"""Batches of `tf.train.Example` from TFRecord files."""

import operator
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from . import _native
from ._errors import Error
from ._features import Feature, Parser
from ._target import Limits, Source, StorageOptions, listed, target


class Batches(Iterator[dict[str, Any]]):
    """What `read_examples` returns: the batches of one epoch, for one rank and worker."""

    def __init__(
        self,
        files: _native.Files,
        parser: Parser,
        how: dict[str, Any],
        start: Mapping[str, Any] | None,
        split_workers: bool | None,
        on_damage: Callable[[Error], object] | None,
    ) -> None:
        self._files, self._parser, self._how, self._start = files, parser, how, start
        self._split_workers, self._on_damage = split_workers, on_damage
        self._worker, self._has_begun = _worker(split_workers), False
        self._untold: deque[Error] = deque()
        self._native = self._open()

    def __next__(self) -> dict[str, Any]:
        native, is_ready = self._own(), False
        while not is_ready:
            is_ready, skipped = native.wait()
            self._untold += skipped
            # If the function raises, the batch is still the next one.
            while self._untold and self._on_damage is not None:
                self._on_damage(self._untold.popleft())
        if (columns := native.next()) is None:
            raise StopIteration
        return self._parser.batch(columns)

    def state(self) -> dict[str, Any]:
        """Plain JSON data. With `start=` it, `read_examples` goes on with the very next batch."""
        return (self._native if self._has_begun else self._of_this_worker()).state()

    def close(self) -> None:
        """Stops the threads that read ahead, as the end of the batches does."""
        self._own().close()

    def _open(self) -> _native.Batches:
        how = self._how | {"worker": self._worker}
        return _native.Batches(self._files, self._parser.native, how, self._start)

    def _own(self) -> _native.Batches:
        if not self._has_begun:
            self._native, self._has_begun = self._of_this_worker(), True
        return self._native

    def _of_this_worker(self) -> _native.Batches:
        """A worker may have inherited the iterator, and must then take its own share."""
        if (worker := _worker(self._split_workers)) != self._worker:
            self._worker = worker
            self._native = self._open()
        return self._native


def read_examples(
    paths: Source | Iterable[Source],
    features: Mapping[str, Feature],
    *,
    batch_size: int = 512,
    drop_remainder: bool = False,
    shuffle: int | None = None,
    shuffle_buffer: int = 10_000,
    shard: tuple[int, int] | None = None,
    split_workers: bool | None = None,
    equal_batches: bool = False,
    start: Mapping[str, Any] | None = None,
    on_damage: Callable[[Error], object] | None = None,
    threads: int | None = None,
    checksums: bool = True,
    limits: Limits = None,
    storage_options: StorageOptions = None,
) -> Batches:
    """Parses TFRecord files as `tf.io.parse_example` does, on threads that read ahead.

    Args:
        paths: Files, or patterns such as "train-*.tfrecord". They may be compressed.
        features: For each name, `(dtype, shape)` or `(dtype, shape, default)`; or a `Serialized`,
            `Raw`, `Padded` or `FeatureList`. The dtype of a tuple is "int64", "float32" or "string".
            With a shape of None, the feature comes as `Ragged`.
        batch_size: The records in each batch but the last. A batch can span files.
        drop_remainder: Leaves out a last batch that is not full.
        shuffle: A seed for the order of all records. Give all ranks and workers the same, and each
            epoch another.
        shuffle_buffer: How many records are shuffled at a time if any file is compressed.
        shard: `(i, n)` reads the share of rank i of n.
        split_workers: True divides that share among the workers of a torch DataLoader. False reads
            all of it in each worker, for a dataset that has split the files already. An
            IterableDataset with several workers must say which.
        equal_batches: Gives every rank as many batches, by leaving out fewer records than ranks.
        start: The `state()` of an iterator with the same files and settings, to go on from.
        on_damage: Skips each damaged record, and calls this with its error.
        threads: How many read ahead. The default is one for each core, up to eight.
    """
    if batch_size < 1 or shuffle_buffer < 1:
        raise ValueError("a batch and a buffer need at least one record")
    if shard is not None and not 0 <= shard[0] < shard[1]:
        raise ValueError(f"shard is (i, n) with 0 <= i < n, not {shard}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    if shuffle is True:
        raise TypeError("shuffle is a seed, which all ranks and workers must share, and not True")
    if on_damage is not None and not callable(on_damage):
        raise TypeError("on_damage is a function, such as print")
    parser = Parser(features)
    options: dict[str, Any] = {"limits": limits, "storage_options": storage_options}
    files = _native.Files([target(path, checksums=checksums, **options) for path in listed(paths)])
    how = {
        "batch_size": batch_size,
        "shuffle": None if shuffle is None or shuffle is False else operator.index(shuffle) % 2**64,
        "shuffle_buffer": shuffle_buffer,
        "shard": (0, 1) if shard is None else tuple(shard),
        "equal_batches": bool(equal_batches),
        "drop_remainder": bool(drop_remainder),
        "skips_damaged": on_damage is not None,
        "threads": threads or 0,
    }
    return Batches(files, parser, how, start, split_workers, on_damage)


def _worker(split_workers: bool | None) -> tuple[int, int]:
    """Which part of a rank's share this process reads, and of how many."""
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    if not data or not worker or worker.num_workers == 1:
        return 0, 1
    # For a dataset with indices, the DataLoader has divided the work already.
    if split_workers is None and isinstance(worker.dataset, data.IterableDataset):
        raise ValueError(
            f"this DataLoader has {worker.num_workers} workers: pass split_workers=True to divide "
            "the records among them, or split_workers=False if each has been given its own files"
        )
    return (worker.id, worker.num_workers) if split_workers else (0, 1)
