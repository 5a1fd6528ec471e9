import os
import platform
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from common import DTYPES, MLP
from onnx import helper, numpy_helper

import tensorwire as tw

RANDOM = np.random.default_rng(0)
FEED = {"x": RANDOM.normal(size=(3, 96)).astype("f4"), "flag": np.array(True)}


def matrix(name):
    return numpy_helper.from_array(RANDOM.normal(size=(96, 96)).astype("f4"), name)


def info(name, dtype=onnx.TensorProto.FLOAT, shape=None):
    return helper.make_tensor_value_info(name, dtype, shape)


def build():
    """It has weights in initializers, a Constant, subgraphs and a function, and one for a sum."""

    def product(x, name, out):
        return [
            helper.make_node("Constant", [], [name], value=matrix(name)),
            helper.make_node("MatMul", [x, name], [out]),
        ]

    own = helper.make_node("MatMul", ["b", "own"], ["else"])
    branches = {
        "then_branch": helper.make_graph(product("b", "inner", "then"), "t", [], [info("then")]),
        "else_branch": helper.make_graph([own], "e", [], [info("else")], [matrix("own")]),
    }
    nodes = [
        helper.make_node("MatMul", ["x", "first"], ["a"]),
        *product("a", "constant", "b"),
        helper.make_node("If", ["flag"], ["c"], **branches),
        helper.make_node("Layer", ["c"], ["y"], domain="local"),
        helper.make_node("ReduceSum", ["summed"], ["sum"]),
    ]
    inputs = [info("x", shape=[3, 96]), info("flag", onnx.TensorProto.BOOL, [])]
    constants = [matrix("first"), matrix("summed")]
    graph = helper.make_graph(nodes, "g", inputs, [info("y"), info("sum")], constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    layer = helper.make_function("local", "Layer", ["p"], ["q"], product("p", "w", "q"), opsets)
    return helper.make_model(graph, opset_imports=opsets, functions=[layer], ir_version=10)


def outputs(session):
    feeds = FEED, FEED | {"flag": np.array(False)}
    return [array.tobytes() for feed in feeds for array in session.run(None, feed)]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").mkdir()
    onnx.save(build(), tmp_path / "model/model.onnx")
    return tmp_path / "model/model.onnx"


def no_prepacking():
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_prepacking", "1")
    return options


@pytest.mark.skipif(platform.machine() != "x86_64", reason="misaligned tensors are copied")
def test_the_weights_are_read_in_place_from_a_read_only_folder(path):
    wanted = outputs(onnxruntime.InferenceSession(path, no_prepacking()))
    before = path.read_bytes()
    path.chmod(0o444)
    path.parent.chmod(0o555)
    session = tw.onnxruntime.session(path, no_prepacking(), ["CPUExecutionProvider"])
    assert isinstance(session, onnxruntime.InferenceSession) and outputs(session) == wanted
    assert Path("/proc/self/maps").read_text().count(str(path)) >= 5
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], before)
    session.set_providers(["CPUExecutionProvider"])
    assert outputs(session) == wanted


def test_hard_links_and_symbolic_ones_change_nothing(path, tmp_path):
    wanted = outputs(onnxruntime.InferenceSession(path))
    (tmp_path / "soft.onnx").symlink_to(path)
    assert outputs(tw.onnxruntime.session(tmp_path / "soft.onnx")) == wanted
    (tmp_path / "hard.onnx").hardlink_to(path)
    assert outputs(tw.onnxruntime.session(tmp_path / "hard.onnx")) == wanted


def test_external_data_is_used_with_the_inline_rest(path, tmp_path):
    wanted, moved = outputs(onnxruntime.InferenceSession(path)), tmp_path / "moved.onnx"
    onnx.save(onnx.load(path), moved, save_as_external_data=True, location="data")
    assert outputs(tw.onnxruntime.session(moved)) == wanted
    os.truncate(tmp_path / "data", 100)
    with pytest.raises(tw.MalformedError, match="too short") as raised:
        tw.onnxruntime.session(moved)
    assert raised.value.tensor in ("first", "summed", "own")


def test_a_declared_checksum_is_checked(path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="data")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data.add(key="checksum", value="0" * 40)
    path.write_bytes(model.SerializeToString())
    with pytest.raises(tw.ChecksumError):
        tw.onnxruntime.session(path)
    assert outputs(tw.onnxruntime.session(path, checksums=False))


def test_options_serve_for_further_models(path, tmp_path):
    options, other = onnxruntime.SessionOptions(), tmp_path / "model.onnx"
    onnx.save(build(), other, save_as_external_data=True, location="data")
    wanted = [outputs(onnxruntime.InferenceSession(it)) for it in (path, other)]
    sessions = [tw.onnxruntime.session(it, options) for it in (path, other)]
    sessions[0].set_providers(["CPUExecutionProvider"])
    assert list(map(outputs, sessions)) == wanted
    for used in options, sessions[0].get_session_options():
        assert outputs(onnxruntime.InferenceSession(other, used)) == wanted[1]
    # A folder that the caller names is where the data is.
    onnx.save(build(), path, save_as_external_data=True, location="data")
    key = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(key, str(tmp_path))
    assert outputs(tw.onnxruntime.session(path, options)) == outputs(
        onnxruntime.InferenceSession(path, options)
    )


def test_a_saved_optimized_model_stands_alone(path, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "out.onnx"), 3
    wanted = outputs(tw.onnxruntime.session(path, options))
    shutil.rmtree(path.parent)
    assert outputs(onnxruntime.InferenceSession(tmp_path / "out.onnx")) == wanted


@pytest.mark.skipif(platform.machine() != "x86_64", reason="misaligned tensors are copied")
def test_a_file_that_was_replaced_is_not_loaded_again(path, tmp_path):
    session = tw.onnxruntime.session(path)
    wanted = outputs(session)
    onnx.save(build(), tmp_path / "new.onnx")
    os.replace(tmp_path / "new.onnx", path)
    with pytest.raises(tw.FileError, match="has changed"):
        session.set_providers(["CPUExecutionProvider"])
    assert outputs(session) == wanted


def test_a_small_model_runs_and_another_format_does_not():
    assert tw.onnxruntime.session(MLP).get_inputs()
    with pytest.raises(tw.MismatchError, match="tf-checkpoint"):
        tw.onnxruntime.session(DTYPES)
