import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from common import CASES, DTYPES, MLP, TESTDATA, digest, records

import tensorwire as tw


def test_a_checkpoint_holds_every_dtype(tmp_path):
    tw.save(tmp_path / "out.index", tw.open(DTYPES))
    assert records(tw.open(tmp_path / "out")) == sorted(CASES["checkpoints/dtypes"].tensors)


def test_numpy_reads_what_is_saved(tmp_path):
    grid = np.arange(12).reshape(3, 4)
    arrays = {
        "strided": grid.T[::2],
        "big": grid.astype(">f4"),
        "scalar": np.float16(2),
        "none": np.zeros((0, 2)),
        "list": [True, False],
    }
    tw.save(tmp_path / "out.npz", arrays)
    with np.load(tmp_path / "out.npz") as saved:
        assert list(saved) == list(arrays)
        for name, value in arrays.items():
            assert saved[name].shape == np.shape(value) and (saved[name] == value).all()


@pytest.mark.parametrize(
    ("out", "arrays"),
    [("a.npz", {"../w": [1]}), ("a.safetensors", {"w": ["text"]}), ("a.bin", {"w": [1]})],
)
def test_save_refuses_what_it_would_have_to_change(tmp_path, out, arrays):
    with pytest.raises(tw.MismatchError):
        tw.save(tmp_path / out, arrays)
    assert not list(tmp_path.iterdir())


def test_saving_over_a_mapped_file_leaves_its_views_alone(tmp_path):
    path = tmp_path / "out.safetensors"
    tw.save(path, {"w": np.arange(10_000)})
    view = tw.open(path)["w"].numpy()
    tw.save(path, {"w": view[:2]})
    assert view[-1] == 9_999 and tw.load(path)["w"].tolist() == [0, 1]


def test_convert_and_diff(tmp_path):
    out = tmp_path / "out.safetensors"
    count = len(CASES["mlp.onnx"].tensors)
    assert tw.convert(MLP, out).tensors == count
    same = tw.diff(MLP, out)
    assert same and same.equal and repr(same) == f"<Comparison equal: {count} same>"
    tw.convert(MLP, out, dtype="float16", rename={"fc1.*": "first.*"}, include="fc1.*")
    assert sorted(tw.open(out)) == ["first.bias", "first.weight"]
    with pytest.raises(tw.MismatchError, match="allow_loss"):
        tw.convert(DTYPES, out)
    assert "string" in tw.convert(DTYPES, out, allow_loss=True).skipped


def test_diff_measures_as_numpy_does(tmp_path):
    a, b = tmp_path / "a.npz", tmp_path / "b.npz"
    np.savez(a, w=[[1.0, 2.0]], x=[1.0], gone=[5])
    np.savez(b, w=[[1.0, 2.5]], x=[np.inf])
    result = tw.diff(a, b)
    pairs = {pair.a.name: pair for pair in result.tensors}
    assert not result and result.summary == {"changed": 2, "removed": 1}
    assert (pairs["w"].max_abs_error, pairs["w"].max_abs_index) == (0.5, (0, 1))
    assert (pairs["x"].max_abs_error, pairs["gone"].b) == (np.inf, None)
    assert tw.diff(a, b, include="w", atol=0.5).equal


def test_diff_counts_the_graphs_of_whole_models():
    other = MLP.read_bytes().replace(b"\x22\x04Relu", b"\x22\x04Tanh")
    result = tw.diff(MLP, other)
    assert (result.verdict, result.graph, result.error) == ("different", "different", None)
    assert "op of Relu" in result.graph_detail
    assert all(tw.diff(MLP, other, **it) for it in [{"graph": False}, {"weights": True}])
    assert not tw.diff(MLP, other, include="fc1.*", graph=True)


def test_verify_reports_what_is_missing_or_cannot_be_opened(tmp_path):
    shutil.copytree(TESTDATA / "exports/warm_started", tmp_path / "model")
    (tmp_path / "model/assets/words.txt").unlink()
    (problem,) = tw.verify(tmp_path / "model").problems
    assert (problem.status, problem.name, Path(problem.file).name) == ("damaged", None, "words.txt")
    result = tw.verify(MLP.read_bytes()[:-9], format="onnx")
    assert (result.verdict, result.format, len(result.problems)) == ("failed", None, 1)


def test_verify_counts_what_is_not_finite(tmp_path):
    np.savez(tmp_path / "a.npz", w=[[1.0, np.inf], [np.nan, 0]])
    (problem,) = tw.verify(tmp_path / "a.npz").problems
    assert (problem.nan, problem.infinite, problem.first_nan) == (1, 1, (1, 0))
    assert tw.verify(tmp_path / "a.npz") and not tw.verify(tmp_path / "a.npz", finite=True)


def test_verify_names_a_damaged_record():
    data = bytearray((TESTDATA / "records/examples.tfrecord").read_bytes())
    assert (tw.verify(data).ok, tw.verify(data).records) == (True, 4)
    data[-5] ^= 1
    assert [(it.status, it.record) for it in tw.verify(data).problems] == [("damaged", 3)]


def test_audit():
    assert tw.audit(MLP).ok
    model = onnx.load(MLP)
    model.graph.node.append(onnx.helper.make_node("Run", [], ["out"], "odd", domain="elsewhere"))
    result = tw.audit(model.SerializeToString())
    assert not result and [(it.kind, it.node) for it in result.findings] == [("unknown_op", "odd")]
    assert tw.audit(model.SerializeToString(), allow="unknown_op").allowed == result.findings
    padded = MLP.read_bytes() + b"\xc2\x3e\x80\x80\x04" + b"x" * (1 << 16)
    (hidden,) = tw.audit(padded).findings
    assert hidden.kind == "unused_bytes" and len(padded) - 1 in hidden.ranges[0]


def test_progress_ends_at_the_total(capsys):
    calls = []
    arrays = tw.load(MLP, progress=lambda *done_and_total: calls.append(done_and_total))
    total = sum(array.nbytes for array in arrays.values())
    assert calls[-1] == (total, total)
    tw.verify(MLP, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [[Path(sys.executable).with_name("tensorwire")], [sys.executable, "-m", "tensorwire"]],
)
def test_the_command_is_installed(command):
    listed = subprocess.run([*command, "ls", "--json", "--digest", MLP], capture_output=True)
    got = [it["sha256"] for it in json.loads(listed.stdout)["tensors"]]
    assert got == [
        digest(onnx.numpy_helper.to_array(it)) for it in onnx.load(MLP).graph.initializer
    ]
    assert subprocess.run([*command, "ls", "nothing"], capture_output=True).returncode == 2
