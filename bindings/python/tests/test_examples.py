import gzip
import json
from itertools import pairwise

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
    assert sizes(shard=(3, 4)) == []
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
    "spec", [("int32", []), ("int64", [-1]), ("int64", [3], [1, 2]), ("int64", None, 1)]
)
def test_a_wrong_feature_is_refused_at_once(spec):
    with pytest.raises(ValueError):
        tw.read_examples(FILE, {"ids": spec})
