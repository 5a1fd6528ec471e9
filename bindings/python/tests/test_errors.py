import errno
import io
import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from common import MLP, TESTDATA, run_python

import tensorwire as tw


@pytest.fixture
def damaged(tmp_path):
    tw.save(tmp_path / "ckpt.index", {"a": np.zeros(100, "f4"), "b": np.full(100, 7, "u1")})
    shard = tmp_path / "ckpt.data-00000-of-00001"
    data = shard.read_bytes()
    shard.write_bytes(data.replace(b"\7\7", b"\7\6", 1))
    return tmp_path / "ckpt", shard, data.index(7)


def test_an_error_names_the_file_the_tensor_and_the_offset(damaged):
    prefix, shard, offset = damaged
    for read in [
        lambda: tw.load(prefix),
        lambda: tw.open(prefix)["b"].numpy(),
        lambda: tw.open(prefix)["b"][50:],
        lambda: tw.open(prefix, mmap=False)["b"][50:],
        lambda: tw.open(prefix)["b"].flatten(),
        lambda: tw.open(prefix).load(shard=(1, 2)),
        lambda: np.array(tw.open(prefix)["b"]),
        lambda: np.from_dlpack(tw.open(prefix)["b"]),
        lambda: np.from_dlpack(tw.open(prefix)["b"], copy=False),
        lambda: tw.make_tensor_proto(tw.open(prefix)["b"]),
        lambda: tw.compat.load_variable(prefix, "b"),
    ]:
        with pytest.raises(tw.ChecksumError) as raised:
            read()
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.file, error.tensor, error.offset) == (str(shard), "b", offset)
        assert str(error) == str(raised.value)
    assert tw.load(prefix, checksums=False)["b"][1] == tw.open(prefix, checksums=False)["b"][1] == 6


@pytest.mark.parametrize("name", ["a.npz", "a.zip"])
def test_a_zip_member_is_checked(tmp_path, name):
    values = np.full(10_000, 7, "u1")
    np.savez(tmp_path / "a.npz", w=values)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.safetensors", safetensors_of(values))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"\7\7", b"\7\6", 1))
    with pytest.raises(tw.ChecksumError):
        tw.open(tmp_path / name)["w"][-1]


def safetensors_of(values):
    header = {"w": {"dtype": "U8", "shape": [len(values)], "data_offsets": [0, len(values)]}}
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + values.tobytes()


SHORTENED = """
import os, sys, numpy as np, pytest, tensorwire as tw
model = tw.open(sys.argv[1])
entry = model["w"]
os.truncate(sys.argv[1], 200)
for copy in model.load, entry.flatten, lambda: np.array(entry), lambda: np.from_dlpack(entry):
    with pytest.raises(tw.Error):
        copy()
"""


@pytest.mark.parametrize("name", ["a.safetensors", "a.npz"])
def test_a_copy_from_a_shortened_file_is_an_error_and_no_signal(tmp_path, name):
    tw.save(tmp_path / name, {"w": np.ones(100_000)})
    run_python(SHORTENED, tmp_path / name)


def test_load_refuses_a_loss_unless_it_is_allowed(tmp_path):
    tw.save(tmp_path / "a.npz", {"w": [1.0, 1e6]})
    with pytest.raises(tw.MismatchError, match='"w".*allow_loss=True'):
        tw.load(tmp_path / "a.npz", dtype="float16")
    assert tw.load(tmp_path / "a.npz", dtype="float16", allow_loss=True)["w"].tolist() == [
        1,
        np.inf,
    ]
    graph = tw.open(TESTDATA / "tf/graph.meta")
    with pytest.raises(tw.Error, match="variable.*allow_loss=True"):
        graph.load()
    assert list(graph.load(allow_loss=True)) == list(graph.load(list(graph))) == list(graph)


def test_verify_gives_damage_as_a_result(damaged):
    prefix, shard, offset = damaged
    result = tw.verify(prefix)
    assert not result and (result.verdict, result.tensors) == ("failed", 2)
    assert [(it.status, it.name, it.file, it.offset) for it in result.problems] == [
        ("damaged", "b", str(shard), offset)
    ]
    assert tw.verify(prefix, include="a").ok
    # As each worker of `tw.ray.verify_model` does.
    assert tw.open(prefix, checksums=False)._native.verify(0, 1, False)["verdict"] == "failed"
    assert tw.diff(prefix, prefix).verdict == "incomplete"
    assert tw.verify(MLP.read_bytes()[:1000], format="onnx").verdict == "failed"


def test_what_is_missing_is_also_pythons_own_error(damaged):
    prefix, shard, _ = damaged
    shard.unlink()
    for call in tw.open, tw.load, tw.verify, tw.audit, tw.compat.load_checkpoint:
        with pytest.raises(FileNotFoundError, match="nothing") as raised:
            call(prefix.parent / "nothing")
        assert isinstance(raised.value, tw.Error)
    with pytest.raises(FileNotFoundError) as raised:
        tw.load(prefix)
    assert (raised.value.file, raised.value.errno) == (str(shard), errno.ENOENT)
    with pytest.raises(KeyError, match='did you mean "fc1.weight"') as raised:
        tw.open(MLP)["fc1.wieght"]
    assert isinstance(raised.value, tw.Error) and raised.value.tensor == "fc1.wieght"


def test_a_model_that_has_lost_its_variables_does_not_load(tmp_path):
    folder = shutil.copytree(TESTDATA / "tf/saved_model", tmp_path / "model")
    shutil.rmtree(folder / "variables")
    with pytest.raises(tw.Error, match="variables"):
        tw.load(folder)
    assert [problem.status for problem in tw.verify(folder).problems] == ["damaged"]


def test_a_limit_says_how_to_raise_it():
    # A float32 of shape [2^40], all of it one value.
    fill = bytes.fromhex("0801 1209 1207 08808080808020 2d0000803f")
    for read in [tw.make_ndarray, lambda it: tw.load(it, format="tf-tensor")]:
        with pytest.raises(tw.LimitError, match=r"limits=\{") as raised:
            read(fill)
        assert raised.value.limit in ("expansion", "work")
    assert tw.open(fill, format="tf-tensor")[""][-2:].tolist() == [1, 1]
    with pytest.raises(tw.LimitError, match="memory"):
        tw.open(MLP, limits={"memory": 10})


def test_a_shape_that_numpy_cannot_have():
    entry = tw.open(b"\x08\x01" * 70 + b"\x10\x02\x4a\x01\x07", format="onnx-tensor")[""]
    with pytest.raises(tw.UnsupportedError, match="NumPy"):
        entry.numpy()
    assert entry.flatten().tolist() == [7]


def test_a_file_objects_own_error_is_the_cause():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            return 1 / 0 if size else b""

    with pytest.raises(tw.FileError) as raised:
        tw.open(Failing(MLP.read_bytes()))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: tw.open(3), TypeError),
        (lambda: tw.open(io.StringIO("text")), TypeError),
        (lambda: tw.open(MLP, True), TypeError),
        (lambda: tw.open(MLP, format="onx"), ValueError),
        (lambda: tw.open(MLP, limits={"size": 1}), ValueError),
        (lambda: tw.open(b"\x89HDF\r\n\x1a\n" + bytes(100)), tw.Error),
        (lambda: tw.open(b""), tw.Error),
        (lambda: tw.load(MLP, dtype="int8"), ValueError),
        (lambda: tw.load(MLP, framework="keras"), ValueError),
        (lambda: tw.load(MLP, threads=0), ValueError),
        (lambda: tw.open(MLP).load(shard=(2, 2)), ValueError),
        (lambda: tw.verify(MLP, include="nothing"), tw.MismatchError),
        (lambda: tw.audit(MLP, allow="everything"), ValueError),
        (lambda: tw.make_ndarray("text"), TypeError),
        (lambda: tw.make_ndarray(b"\x12\x7f"), tw.MalformedError),
        (lambda: tw.make_tensor_proto(np.array([None])), TypeError),
        (lambda: pickle.dumps(tw.open(io.BytesIO(MLP.read_bytes()))), TypeError),
    ],
)
def test_a_wrong_argument(call, error):
    with pytest.raises(error):
        call()
