"""Shows with which ops onnxruntime gives the same bits from misaligned initializers.

Usage: onnxruntime_alignment.py. Needs tensorwire, onnx and onnxruntime, and takes some minutes.

1. onnx's backend tests run with their inputs as initializers at odd offsets of a file, whatever the
   op. The ops that then crash or differ are listed, and none may be in `TRUSTED`.
2. Those tensors are tiny, so each op and dtype that src/format/onnx/in_place.rs trusts also runs
   with large ones, through `tw.onnxruntime.session`, which must leave them in place.
"""

import multiprocessing
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.backend.test.case import node as node_tests

import tensorwire as tw

FOLDER_KEY = "session.model_external_initializers_file_folder_path"
OFFSETS = 1, 2, 4, 7, 8, 16, 33
LEVELS = onnxruntime.GraphOptimizationLevel
RANDOM = np.random.default_rng(0)
# An op, its attributes, its inputs, and which of those is given at run time.
Case = tuple[str, dict[str, Any], list[Any], int | None]


def values(dtype: str, *shape: int) -> Any:
    return (RANDOM.normal(size=shape) * (1 if dtype[0] == "f" else 40)).astype(dtype)


def large_cases() -> Iterator[Case]:
    scale = np.array(0.02, "f4")
    for t in "f4", "f2", "i8", "i1", "u1":
        table, rows = values(t, 131, 67), np.array([5, 0, 130])
        yield "Gather", {}, [table, rows], 1
        yield "Identity", {}, [table], None
        yield "Transpose", {}, [table], None
        yield "Reshape", {}, [table, np.array([67, 131])], None
        yield "Unsqueeze", {}, [table, np.array([1])], None
        yield "Squeeze", {}, [table[:, None], np.array([1])], None
        yield "Slice", {}, [table, np.array([1, 3]), np.array([100, 60])], None
    for t in "f4", "f2":
        yield "Cast", {"to": onnx.TensorProto.DOUBLE}, [values(t, 131, 67)], None
        yield "Cast", {"to": {"f4": 10, "f2": 1}[t]}, [values(t, 131, 67)], None
        for fed in 0, 1:
            yield "MatMul", {}, [values(t, 67, 131), values(t, 131, 2051)], fed
            yield "Add", {}, [values(t, 131, 67), values(t, 131, 67)], fed
            yield "Mul", {}, [values(t, 3, 2051), values(t, 2051)], fed
        yield "MatMul", {}, [values(t, 1, 131), values(t, 131, 67)], 0
        yield "MatMul", {}, [values(t, 2, 5, 131), values(t, 2, 131, 67)], 0
        yield "Gemm", {"transB": 1}, [values(t, 5, 67), values(t, 2051, 67), values(t, 2051)], 0
        yield "Gemm", {}, [values(t, 1, 67), values(t, 67, 2051), values(t, 2051)], 0
        for op, kernel in ("Conv", (2051, 16, 3, 3)), ("ConvTranspose", (16, 2051, 3, 3)):
            yield op, {}, [values(t, 1, 16, 9, 9), values(t, *kernel), values(t, 2051)], 0
        yield "Conv", {"group": 512}, [values(t, 1, 512, 9, 9), values(t, 512, 1, 3, 3)], 0
        yield "Conv", {}, [values(t, 1, 67, 40), values(t, 33, 67, 1)], 0
    yield "LayerNormalization", {}, [values("f4", 3, 2051), *values("f4", 2, 2051)], 0
    for op, gates in ("LSTM", 4), ("GRU", 3):
        shapes = (3, 2, 67), (1, gates * 171, 67), (1, gates * 171, 171), (1, gates * 342)
        yield op, {"hidden_size": 171}, [values("f4", *shape) for shape in shapes], 0
    for t in "i1", "u1":
        image, kernel = values("u1", 1, 16, 9, 9), values(t, 67, 16, 3, 3)
        rows, matrix, zero, own = values("u1", 5, 131), values(t, 131, 67), np.uint8(3), values(t)
        yield "DequantizeLinear", {}, [matrix, scale], 1
        yield "MatMulInteger", {}, [rows, matrix], 0
        yield "ConvInteger", {}, [image, kernel], 0
        for op, x, w in ("QLinearMatMul", rows, matrix), ("QLinearConv", image, kernel):
            yield op, {}, [x, scale, zero, w, scale, own, scale * 50, zero], 0
    blocks = {"K": 256, "N": 131, "bits": 4, "block_size": 32, "domain": "com.microsoft"}
    yield (
        "MatMulNBits",
        blocks,
        [values("f4", 5, 256), values("u1", 131, 8, 16), values("f4", 1048)],
        0,
    )


TRUSTED = {op for op, *_ in large_cases()}


def options(level: Any, prepacks: bool = True) -> Any:
    made = onnxruntime.SessionOptions()
    made.graph_optimization_level, made.log_severity_level = level, 4
    made.intra_op_num_threads = 1
    made.add_session_config_entry("session.disable_prepacking", "0" if prepacks else "1")
    return made


def bits(session: Any, feed: dict[str, Any]) -> list[bytes]:
    return [np.asarray(output).tobytes() for output in session.run(None, feed)]


def run_backend_test(case: Any, folder: Path) -> int:
    """An exit status: 0 if all is equal, 1 if not, and 2 if it shows nothing."""
    plain, arrays = onnx.ModelProto.FromString(case.model.SerializeToString()), case.data_sets[0][0]
    plain.ir_version = min(plain.ir_version, 10)
    try:
        for info, array in zip(plain.graph.input, arrays, strict=True):
            tensor = array if hasattr(array, "dims") else numpy_helper.from_array(np.asarray(array))
            plain.graph.initializer.add().CopyFrom(tensor)
            plain.graph.initializer[-1].name = info.name
        del plain.graph.input[:]
        start = [plain.SerializeToString(), options(LEVELS.ORT_DISABLE_ALL)]
        wanted = bits(onnxruntime.InferenceSession(*start), {})
        if wanted != bits(onnxruntime.InferenceSession(*start), {}):
            return 2
    except Exception:  # noqa: BLE001
        return 2
    for offset in 1, 4, 7:
        moved, data = onnx.ModelProto.FromString(start[0]), b""
        # Shape inference cannot read external sizes, axes and scales.
        for tensor in moved.graph.initializer:
            if len(tensor.raw_data) <= (64 if len(tensor.dims) <= 1 else 0):
                continue
            data += bytes(-len(data) % 64 + offset)
            onnx.external_data_helper.set_external_data(
                tensor, "data", len(data), len(tensor.raw_data)
            )
            data += tensor.raw_data
            tensor.ClearField("raw_data")
        (folder / "data").write_bytes(data)
        in_folder = options(LEVELS.ORT_DISABLE_ALL)
        in_folder.add_session_config_entry(FOLDER_KEY, str(folder))
        if bits(onnxruntime.InferenceSession(moved.SerializeToString(), in_folder), {}) != wanted:
            return 1
    return 0


def check_backend_tests(folder: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        cases: list[Any] = node_tests.collect_testcases()
    outcomes = defaultdict(list)
    for case in (it for it in cases if len(it.model.graph.node) == 1):
        # Each has a process of its own, since it may crash.
        child = multiprocessing.get_context("fork").Process(
            target=lambda case=case: exit(run_backend_test(case, folder))  # noqa: PLR1722
        )
        child.start()
        child.join()
        outcome = {0: "equal", 2: "not run"}.get(child.exitcode or 0, "crashed or differed")
        outcomes[outcome].append(case.model.graph.node[0].op_type)
    failed = set(outcomes["crashed or differed"])
    print({outcome: len(ops) for outcome, ops in outcomes.items()}, "failed:", sorted(failed))
    assert not failed & TRUSTED


def large_model(case: Case) -> tuple[Any, dict[str, Any]]:
    op, attributes, arrays, fed = case
    named = {f"in{i}": np.asarray(array) for i, array in enumerate(arrays)}
    feed = {} if fed is None else {f"in{fed}": named.pop(f"in{fed}")}
    nodes = [helper.make_node(op, [f"in{i}" for i in range(len(arrays))], ["out"], **attributes)]
    if fed is None and op != "Cast":
        nodes[0].output[0], feed = "moved", {"rows": np.array([3, 1])}
        nodes.append(helper.make_node("Gather", ["moved", "rows"], ["out"]))
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
        for name, it in feed.items()
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in named.items()]
    graph = helper.make_graph(nodes, "case", inputs, [onnx.ValueInfoProto(name="out")], constants)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed


def check_large_cases(folder: Path) -> None:
    runs = 0
    for case in large_cases():
        model, feed = large_model(case)
        largest = max((tensor.raw_data for tensor in model.graph.initializer), key=len)
        model.doc_string = " " * 128
        start = model.SerializeToString().index(largest)
        for offset in OFFSETS:
            model.doc_string, path = " " * (128 + (offset - start) % 64), folder / f"{runs}.onnx"
            onnx.save(model, path)
            for level, prepacks in (LEVELS.ORT_DISABLE_ALL, False), (LEVELS.ORT_ENABLE_ALL, True):
                ours = tw.onnxruntime.session(path, options(level, prepacks))
                theirs = onnxruntime.InferenceSession(path, options(level, prepacks))
                assert len(ours._model_bytes) < 4096, (case[0], "was copied")
                assert bits(ours, feed) == bits(theirs, feed), (case[0], offset, level)
                runs += 1
    print(f"{runs} runs of {len(TRUSTED)} ops with large tensors in place gave equal bits")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_backend_tests(Path(scratch))
        check_large_cases(Path(scratch))
