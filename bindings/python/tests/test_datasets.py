"""Records for training. Rust's tests have the properties of shuffles, shares and states."""

import gzip
import io
import json
import multiprocessing
import operator
import pickle
import threading

import numpy as np
import pytest
from common import TESTDATA

import tensorwire as tw

FILE = TESTDATA / "datasets/sequences.tfrecord"
ANSWERS = json.loads(FILE.with_suffix(".json").read_text())
FEATURES = {
    "boxes": tw.Serialized("bfloat16", [None, 2]),
    "ids": tw.Padded(("int64", [None, 2]), -100),
    "image": tw.Serialized("float32", [2, 3]),
    "mask": tw.Serialized(bool, [None, None, 2]),
    "sound": tw.Raw("int16"),
    "words": tw.Serialized("string", [2]),
    "frames": tw.FeatureList(tw.Serialized("uint8", [3])),
    "points": tw.FeatureList(("float32", [2])),
    "tags": tw.FeatureList(("string", [])),
    "tokens": tw.FeatureList(("int64", None)),
}
ID = {"id": ("int64", [])}


def plain(value):
    if isinstance(value, tw.Ragged):
        rows, splits = plain(value.values), value.row_splits.tolist()
        return [rows[start:stop] for start, stop in zip(splits, splits[1:], strict=False)]  # noqa: RUF007
    if isinstance(value, tw.PaddedArray):
        return plain(value.values)
    if isinstance(value, np.ndarray | np.generic):
        return plain((value.astype(float) if "float" in value.dtype.name else value).tolist())
    if isinstance(value, list):
        return list(map(plain, value))
    return value.hex() if isinstance(value, bytes) else value


def ids(batches):
    return [number for batch in batches for number in batch["id"].tolist()]


def numbered(path, numbers):
    tw.write_examples(path, {"id": np.array(numbers, np.int64)})
    return path


def test_tensors_padding_and_lists_are_tensorflows():
    absent = {"absent": tw.FeatureList(("int64", []), allow_missing=True)}
    (batch,) = tw.read_examples(FILE, FEATURES | absent)
    found = {name: plain(column) for name, column in batch.items()}
    lists = "absent", "frames", "points", "tags"
    assert found | {f"{name} lengths": plain(batch[name].lengths) for name in lists} == ANSWERS
    assert (batch["boxes"].values.dtype.name, batch["sound"].values.dtype) == ("bfloat16", np.int16)


def test_a_tensor_can_be_flattened_or_padded_to_a_length():
    features = {"image": tw.Serialized("float32", None), "sound": tw.Padded(tw.Raw("int16"), 7, 6)}
    (batch,) = tw.read_examples(FILE, features)
    assert plain(batch["image"]) == [[*one, *other] for one, other in ANSWERS["image"]]
    assert plain(batch["sound"]) == [(row + [7] * 6)[:6] for row in ANSWERS["sound"]]


@pytest.mark.parametrize(
    ("name", "feature", "record", "words"),
    [
        ("image", tw.Serialized("float64", [2, 3]), 0, r"float32 \[2, 3\], not float64"),
        ("image", tw.Serialized("float32", [3, 2]), 0, r"not float32 \[3, 2\]"),
        ("image", tw.Serialized("float32", [None]), 0, r"not float32 \[\?\]"),
        ("ids", tw.Serialized("int64", None), 0, "holds int64, not string"),
        ("sound", tw.Raw("int32"), 1, "2 bytes are no whole number"),
        ("ids", ("int64", [None, 4]), 1, "has 2 values"),
        ("ids", tw.Padded(("int64", None), length=5), 3, "length 6 is more"),
        ("points", tw.FeatureList(("float32", [3])), 1, "has 2 values"),
        ("points", ("float32", None), 0, "feature list"),
        ("ids", tw.FeatureList(("int64", None)), 0, "no feature list"),
        ("absent", tw.FeatureList(("int64", [])), 0, "missing"),
        ("absent", tw.Serialized("int64", None), 0, "missing"),
    ],
)
def test_a_misfit_names_the_file_the_record_and_the_feature(name, feature, record, words):
    with pytest.raises(tw.Error, match=words) as raised:
        list(tw.read_examples(FILE, {name: feature}))
    assert (raised.value.file, raised.value.record, raised.value.tensor) == (
        str(FILE),
        record,
        name,
    )


def test_a_small_record_cannot_declare_a_large_batch(tmp_path):
    # int8 of the shapes [2^40] with one value, and [2^40, 0].
    size = b"\x12\x07\x08\x80\x80\x80\x80\x80\x20"
    fill, empty = b"\x08\x06\x12\x09" + size + b"\x38\x01", b"\x08\x06\x12\x0b" + size + b"\x12\x00"
    tw.write_examples(tmp_path / "a", {"fill": [fill], "empty": [empty]})
    for name, shape in ("fill", None), ("empty", [None, None]), ("empty", [None, 0]):
        with pytest.raises(tw.LimitError):
            next(tw.read_examples(tmp_path / "a", {name: tw.Serialized("int8", shape)}))


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz"])
def test_what_is_written_is_what_tensorflow_wrote(tmp_path, name):
    batches = tw.read_examples(FILE, FEATURES, batch_size=2)
    assert tw.write_examples(tmp_path / name, batches, FEATURES) == 5
    written = (tmp_path / name).read_bytes()
    assert (gzip.decompress(written) if name.endswith("gz") else written) == FILE.read_bytes()


def test_plain_features_need_no_description(tmp_path):
    batch = {
        "flag": np.array([True, False]),
        "half": np.array([[0.5], [np.inf]], np.float16),
        "rows": tw.Ragged(np.arange(6, dtype=np.uint8).reshape(3, 2), [0, 3, 3]),
        "text": ["é", ""],
    }
    tw.write_examples(tmp_path / "a", [batch])
    features = {"flag": ("int64", []), "half": ("float32", [1]), "rows": ("int64", None)}
    (found,) = tw.read_examples(tmp_path / "a", features | {"text": ("string", [])})
    wanted = [[1, 0], [[0.5], [np.inf]], [list(range(6)), []], ["c3a9", ""]]
    assert list(map(plain, found.values())) == wanted


@pytest.mark.parametrize(
    "wrong",
    [
        {"x": np.array([0.1])},
        {"x": np.array([2**63], np.uint64)},
        {"x": np.array([1j])},
        {"x": np.ones(2, int), "y": np.ones(3, int)},
        {"x": tw.Ragged(np.ones(2, int), [0, 3])},
        {"x": tw.Ragged(np.ones(2, int), [0, 3, 2])},
        {"x": tw.Ragged(np.ones(2, int), [])},
        {"x": tw.PaddedArray(np.ones((1, 2), int), [3])},
        {"x": np.int64(1)},
        {"x": [0.5]},
    ],
)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, wrong):
    before = numbered(tmp_path / "a", [1]).read_bytes()
    with pytest.raises(ValueError, match=r"""["']x["']"""):
        tw.write_examples(tmp_path / "a", [{"x": [1]}, wrong])
    with pytest.raises(ZeroDivisionError):
        tw.write_examples(tmp_path / "a", ({"x": [1 // it]} for it in (1, 0)))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_records_by_position():
    records = tw.Records([FILE, FILE.read_bytes()], FEATURES)
    assert len(records) == len(list(records)) == 10
    for name in "boxes", "image", "mask", "sound", "words", "tokens":
        assert plain(records[3][name]) == plain(records[np.int8(-2)][name]) == ANSWERS[name][3]
        assert plain(records[[9, 0, 9]][name]) == [ANSWERS[name][i] for i in (4, 0, 4)]
        assert plain(records[1:9:5][name]) == [ANSWERS[name][1]] * 2
        assert [plain(it[name]) for it in records.__getitems__([2, 1])] == ANSWERS[name][2:0:-1]
    assert records[[]]["image"].shape == (0, 2, 3) and records[2]["points"].lengths == 2
    assert tw.Records(FILE)[0] == FILE.read_bytes()[12:][: len(tw.Records(FILE)[0])] != b""
    for index in 10, -11, [0, 10]:
        with pytest.raises(IndexError):
            records[index]
    with pytest.raises(tw.UnsupportedError, match="compressed.*decompress it"):
        tw.Records(gzip.compress(FILE.read_bytes()))


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_records_go_to_other_processes(tmp_path, monkeypatch, context):
    monkeypatch.chdir(tmp_path)
    numbered("a-0", [0, 1]), numbered("a-1", [2])
    records = tw.Records("a-*", ID)
    numbered("a-00", [9])
    monkeypatch.chdir("/")
    with multiprocessing.get_context(context).Pool(1) as pool:
        assert pool.apply(operator.getitem, (records, [2, 0]))["id"].tolist() == [2, 0]
    saved = pickle.dumps(records)
    assert repr(pickle.loads(saved)) == repr(records)
    assert sorted(it.name for it in tmp_path.iterdir()) == ["a-0", "a-00", "a-1"]
    numbered(tmp_path / "a-0", [1, 0])
    with pytest.raises(tw.MismatchError, match="a-0.*has changed"):
        pickle.loads(saved)


def mix(value):
    value = (value + 0x9E3779B97F4A7C15) % 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


@pytest.mark.parametrize("count", [7, 1025])
def test_the_shuffled_order_is_the_one_that_the_manual_defines(tmp_path, count):
    seed, bits = 2**63 + 5, max(8, (count - 1).bit_length())
    keys, size = [mix(mix(seed) + i) for i in range(8)], 2 ** (bits // 2)

    def place(number):
        high, low = divmod(number, size)
        for first, second in zip(keys[::2], keys[1::2], strict=True):
            high ^= mix(low ^ first) % (2**bits // size)
            low ^= mix(high ^ second) % size
        number = high * size + low
        return number if number < count else place(number)

    found = ids(tw.read_examples(numbered(tmp_path / "a", range(count)), ID, shuffle=seed))
    assert found == list(map(place, range(count)))


def test_a_state_is_json_and_survives_a_move(tmp_path):
    (tmp_path / "old").mkdir()
    path, options = numbered(tmp_path / "old/a", range(20)), {"batch_size": 3, "shuffle": 0}
    batches = tw.read_examples(path, ID, **options)
    next(batches)
    state, rest = json.loads(json.dumps(batches.state())), ids(batches)
    (tmp_path / "old").rename(tmp_path / "new")
    assert (
        ids(tw.read_examples(tmp_path / "new/a", ID, start=state, **options))
        == rest
        != sorted(rest)
    )
    assert not list(tw.read_examples(tmp_path / "new/a", ID, start=batches.state(), **options))
    for wrong in state, {}, "text", state | {"version": 2}:
        with pytest.raises((ValueError, tw.UnsupportedError), match="state"):
            tw.read_examples(tmp_path / "new/a", ID, batch_size=3, start=wrong)
    with pytest.raises(TypeError, match="seed"):
        tw.read_examples(FILE, ID, shuffle=True)


def test_each_skipped_record_is_told(tmp_path):
    data, told = bytearray(numbered(tmp_path / "a", range(6)).read_bytes()), []
    for at in len(data) // 6 + 14, len(data) // 2, len(data) * 2 // 3 + 14:
        data[at] ^= 1
    (tmp_path / "a").write_bytes(data)
    assert ids(tw.read_examples(tmp_path / "a", ID, batch_size=1, on_damage=told.append)) == [
        0,
        2,
        5,
    ]
    assert [(it.file, it.record) for it in told] == [(str(tmp_path / "a"), n) for n in (1, 3, 4)]


def test_a_batch_is_not_lost_if_the_function_for_damage_raises(tmp_path):
    data = bytearray(numbered(tmp_path / "a", range(6)).read_bytes())
    data[-1] ^= 1
    batches = tw.read_examples(bytes(data), ID, batch_size=3, on_damage=lambda _: 1 / 0)
    next(batches)
    state = batches.state()
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert batches.state() == state and ids(batches) == [3, 4]


def test_a_string_that_is_no_tensor_is_no_damage(tmp_path):
    tw.write_examples(tmp_path / "a", {"x": [b"\xff\xd8"]})
    with pytest.raises(tw.MismatchError, match="no serialized tensor"):
        next(tw.read_examples(tmp_path / "a", {"x": tw.Serialized("uint8", [2])}, on_damage=print))


def test_a_state_is_of_the_file_that_was_read(tmp_path):
    batches = tw.read_examples(numbered(tmp_path / "a", [1, 2]), ID, batch_size=1)
    next(batches)
    with pytest.raises(tw.MismatchError, match="its files"):
        tw.read_examples(numbered(tmp_path / "a", [3, 4]), ID, batch_size=1, start=batches.state())


def test_a_file_object_is_read_on_the_callers_thread(tmp_path):
    threads = set()

    class File(io.BytesIO):
        def read(self, size):
            threads.add(threading.get_ident())
            return super().read(size)

    file = File(numbered(tmp_path / "a", range(9)).read_bytes())
    assert sorted(ids(tw.read_examples(file, ID, batch_size=2, shuffle=1))) == list(range(9))
    assert threads == {threading.get_ident()}


def test_dense_arrays_are_written_as_lists_and_as_tensors_of_open_shape(tmp_path):
    grid = np.arange(6).reshape(2, 3)
    features = {"a": tw.FeatureList(("int64", [])), "b": tw.Serialized("int64", [None])}
    tw.write_examples(tmp_path / "a", {"a": grid, "b": grid}, features)
    (batch,) = tw.read_examples(tmp_path / "a", features)
    assert plain(batch["a"]) == plain(batch["b"]) == grid.tolist()


class Shifted(tw.Records):
    def __getitem__(self, index):
        return super().__getitem__(index)["id"] + self.shift


def test_a_subclass_of_records_keeps_its_transform(tmp_path):
    records = Shifted(numbered(tmp_path / "a", [1, 2]), ID)
    records.shift = 10
    assert pickle.loads(pickle.dumps(records)).__getitems__([1, 0]) == [12, 11]


def test_patterns_find_what_tensorflows_do(tmp_path):
    cases = json.loads((TESTDATA / "datasets/patterns.json").read_text())
    for number, name in enumerate(cases["files"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        numbered(tmp_path / name, [number])
    for pattern, wanted in cases["found"].items():
        try:
            found = [cases["files"][it] for it in ids(tw.read_examples(tmp_path / pattern, ID))]
        except FileNotFoundError as error:
            found = [] if "no file matches" in str(error) else None
        assert found == wanted, pattern
    assert len(ids(tw.read_examples(tmp_path / "a*", ID))) == 1
    for folder in tmp_path / "d1", tmp_path / "d?":
        with pytest.raises(ValueError, match=r"folder: name its files, as in .*d1/\*"):
            tw.Records(folder)


@pytest.mark.usefixtures("environment")
def test_a_bucket_has_patterns_positions_and_shuffles():
    folder, features = "s3://models/testdata/datasets", {"sound": FEATURES["sound"]}
    for url in (
        f"{folder}/sequences.tfrecord",
        f"{folder}/seq??nces.t*",
        "s3://models/*/dat*/*.tfrecord",
    ):
        records = pickle.loads(pickle.dumps(tw.Records(url, features)))
        assert plain(records[[4, 1]]["sound"]) == [ANSWERS["sound"][4], ANSWERS["sound"][1]]
        ours, local = (next(tw.read_examples([it] * 2, features, shuffle=1)) for it in (url, FILE))
        assert plain(ours["sound"]) == plain(local["sound"])
    with pytest.raises(FileNotFoundError, match="no file matches"):
        tw.Records(f"{folder}/none-*")
    with pytest.raises(ValueError, match="folder"):
        tw.Records(folder)
