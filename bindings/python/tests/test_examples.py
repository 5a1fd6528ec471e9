import gzip
import json
import os
import sys
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from common import TESTDATA

import tensorwire as tw

FILE = TESTDATA / "records/examples.tfrecord"
FEATURES = {
    "ids": ("int64", None),
    "text": (bytes, None),
    "point": (np.float32, [2, 2]),
    "weight": ("float32", [], 0.5),
}


def tensorflows_answers():
    """The values of each feature in the file, and its row splits if it is ragged."""
    lines = (TESTDATA / "records/batches.jsonl").read_text().splitlines()[-2 * len(FEATURES) :]
    specs, answers = map(json.loads, lines[::2]), map(json.loads, lines[1::2])
    return {spec["name"]: answer[2][0] for spec, answer in zip(specs, answers, strict=True)}


def rows(column):
    if isinstance(column, tw.Ragged):
        column = np.split(column.values, column.row_splits[1:-1])
    return [
        [it.hex() if isinstance(it, bytes) else it for it in row.ravel().tolist()] for row in column
    ]


def wanted_rows(answer):
    values, splits = (
        answer
        if len(answer) == 2
        else (answer[0], range(0, len(answer[0]) + 1, len(answer[0]) // 4))
    )
    return [values[start:stop] for start, stop in pairwise(splits)]


@pytest.mark.parametrize(
    ("batch_size", "sizes"), [(1, [1] * 12), (4, [4] * 3), (5, [5, 5, 2]), (10**12, [12])]
)
def test_batches_span_files_and_are_tensorflows(tmp_path, batch_size, sizes):
    (tmp_path / "empty").touch()
    files = [FILE, tmp_path / "empty", gzip.compress(FILE.read_bytes()), str(FILE)]
    batches = list(tw.read_examples(files, FEATURES, batch_size=batch_size))
    assert [batch["point"].shape for batch in batches] == [(size, 2, 2) for size in sizes]
    assert batches[0]["point"].flags.writeable and batches[0]["ids"].row_splits.dtype == np.int64
    for name, answer in tensorflows_answers().items():
        assert [row for batch in batches for row in rows(batch[name])] == 3 * wanted_rows(answer)


def test_shards_and_remainders():
    def sizes(**options):
        return [len(it["weight"]) for it in tw.read_examples([FILE] * 3, FEATURES, **options)]

    assert [sizes(shard=(number, 2)) for number in range(2)] == [[8], [4]]
    assert [sizes(shard=(number, 4)) for number in range(4)] == [[3]] * 4
    assert [sizes(shard=(number, 2), equal_batches=True) for number in range(2)] == [[6], [6]]
    assert sizes(batch_size=5, drop_remainder=True) == [5, 5]


def test_an_error_names_the_record_and_the_feature():
    with pytest.raises(tw.Error) as raised:
        next(tw.read_examples(FILE, {"ids": ("int64", [3])}))
    assert (raised.value.file, raised.value.record, raised.value.tensor) == (str(FILE), 1, "ids")
    damaged = bytearray(FILE.read_bytes())
    damaged[-1] ^= 1
    with pytest.raises(tw.ChecksumError):
        next(tw.read_examples(damaged, FEATURES))
    assert len(next(tw.read_examples(damaged, FEATURES, checksums=False))["weight"]) == 4
    with pytest.raises(FileNotFoundError):
        next(tw.read_examples("nothing", FEATURES))


@pytest.mark.parametrize(
    "spec",
    [
        ("int32", []),
        ("int64", [-1]),
        ("int64", [2, None]),
        tw.Raw("string", []),
        tw.Serialized("variant", []),
        tw.Padded(("int64", [3])),
        tw.Padded(("int64", None), 0.5),
        tw.Padded(tw.FeatureList(("int64", None))),
        tw.FeatureList(("int64", [], 1)),
        ("int64", 3),
        ("int64", [2**64]),
        ("int64", [3], [1, 2]),
        ("int64", [], 1.5),
        ("int64", None, 1),
        ("string", [], 1),
        ([], "int64"),
        ("int64",),
        "int64",
    ],
)
def test_a_wrong_feature_is_refused_at_once_by_name(spec):
    with pytest.raises((TypeError, ValueError), match="token_ids"):
        tw.read_examples(FILE, {"token_ids": spec})


@pytest.mark.parametrize(
    "spec", [("int64", [2**58], 0), ("float32", [2**62], 0), ("string", [2**58], "")]
)
def test_a_default_that_no_memory_holds_is_an_error(spec):
    with pytest.raises(tw.LimitError, match="absent"):
        next(tw.read_examples(FILE, {"absent": spec}))


def test_workers_of_a_data_loader_must_be_told_whether_to_split(monkeypatch):
    """`frameworks/with_torch.py` has the real one."""
    worker = SimpleNamespace(id=1, num_workers=2, dataset=[])
    data = SimpleNamespace(get_worker_info=lambda: worker, IterableDataset=list)
    files = [FILE.read_bytes() * copies for copies in range(1, 5)]
    inherited = tw.read_examples(files, FEATURES)
    monkeypatch.setitem(sys.modules, "torch.utils.data", data)

    def copies(**options):
        return len(next(tw.read_examples(files, FEATURES, **options))["weight"]) // 4

    for read in copies, lambda: copies(shard=(0, 2)), lambda: next(inherited):
        with pytest.raises(ValueError, match="split_workers"):
            read()
    assert [copies(split_workers=it) for it in (True, False)] == [2 + 4, 10]
    assert [copies(shard=(0, 2), split_workers=it) for it in (True, False)] == [3, 1 + 3]
    worker.num_workers = 1
    assert copies() == 10


def test_a_fork_does_not_repeat_a_reading_that_has_begun():
    batches = tw.read_examples(FILE, FEATURES, batch_size=1)
    next(batches)
    if (child := os.fork()) == 0:
        try:
            next(batches)
        except ValueError as error:
            os._exit("before a fork" not in str(error))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and len(list(batches)) == 3
