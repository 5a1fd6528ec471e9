import numpy as np
import onnx
import pytest
from common import CASES, DTYPES, TESTDATA, digest, records

import tensorwire as tw


def cases_of(format):
    cases = {path: case for path, case in CASES.items() if case.format == format}
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


@cases_of("tf-tensor")
def test_make_ndarray_gives_tensorflows_values(case):
    data, ((_, dtype, shape, wanted),) = (TESTDATA / case.path).read_bytes(), case.tensors
    for buffer in data, bytearray(data), memoryview(data):
        array = tw.make_ndarray(buffer)
        assert array.shape == shape and wanted in ("-", digest(array))
    if wanted != "-":
        again = tw.open(tw.make_tensor_proto(array, dtype=dtype), format="tf-tensor")
        assert records(again) == case.tensors


@cases_of("onnx-tensor")
def test_onnx_tensors_as_bytes_and_as_messages(case):
    data, ((_, _, shape, wanted),) = (TESTDATA / case.path).read_bytes(), case.tensors
    for message in data, onnx.TensorProto.FromString(data):
        array = tw.onnx.make_ndarray(message)
        assert (array.shape, digest(array)) == (shape, wanted)


def test_onnx_reads_every_dtype_that_is_written():
    for tensor in onnx.load(TESTDATA / "onnx/dtypes.onnx").graph.initializer:
        if tensor.data_type != onnx.TensorProto.STRING:
            array = onnx.numpy_helper.to_array(tensor)
            written = onnx.TensorProto.FromString(tw.onnx.make_tensor_proto(array, name="w"))
            assert written == onnx.numpy_helper.from_array(array, "w")


def test_a_view_borrows_from_bytes_and_keeps_them():
    message = tw.make_tensor_proto(np.arange(100_000))
    array = tw.make_ndarray(message)
    assert np.shares_memory(array, np.frombuffer(message, np.uint8)) and not array.flags.writeable
    del message
    assert array[-1] == 99_999


# The dtypes are those of tf.make_tensor_proto.
@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1, "int32"),
        (1.5, "float32"),
        ([2**40], "int64"),
        (True, "bool"),
        ([], "float32"),
        (1j, "complex128"),
        (np.float64(1), "float64"),
        ([[b"a\0"]], "object"),
    ],
)
def test_pythons_own_values(value, dtype):
    array = tw.make_ndarray(tw.make_tensor_proto(value))
    assert (array.dtype, array.tolist()) == (dtype, value)


@pytest.mark.parametrize("make", [tw.make_tensor_proto, tw.onnx.make_tensor_proto])
@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        ([1.5], "int32"),
        (np.nan, "int32"),
        ([300], "uint8"),
        (np.array([-1]), "uint64"),
        ([2**63], "int64"),
        ([8], "int4"),
        (2, "bool"),
        ([1e39], "float32"),
        ([2**200], "float32"),
        ([1000], "float8_e4m3fn"),
        ([100.0], "float4_e2m1fn"),
        ([1j], "float64"),
        ([np.inf], "float8_e4m3fn"),
        ([2**63 + 1, -1], "uint64"),
    ],
)
def test_a_value_that_does_not_fit_its_dtype_is_refused(make, value, dtype):
    with pytest.raises(ValueError, match=f"does not fit {dtype}"):
        make(value, dtype=dtype)


@pytest.mark.parametrize("dtype", ["bool", "int4", "uint8", "bfloat16", "float32", "complex64"])
def test_a_value_that_fits_is_cast(dtype):
    for value in [0, 1], [0.0, 1.0], [False, True], np.arange(2).astype("bfloat16"):
        array = tw.make_ndarray(tw.make_tensor_proto(value, dtype=dtype))
        assert (array.dtype.name, array.tolist()) == (dtype, [0, 1])
    rounded = tw.make_ndarray(tw.make_tensor_proto([0.1, -np.inf], dtype="float16"))
    assert rounded.tolist() == [np.float16(0.1), -np.inf]


def test_text_is_written_as_utf8():
    for text in ["é"], np.array(["é"]):
        assert tw.make_ndarray(tw.make_tensor_proto(text)).tolist() == [b"\xc3\xa9"]


def test_predict_messages():
    for path, read in [
        ("tf/predict-request.pb", tw.serving.read_request),
        ("tf/predict-response.pb", tw.serving.read_response),
    ]:
        assert records(read((TESTDATA / path).read_bytes())) == sorted(CASES[path].tensors)
    for version, spec in [(3, (3, None)), ("stable", (None, "stable")), (None, (None, None))]:
        body = tw.serving.make_request("ranker", tw.open(DTYPES), version=version, signature="top")
        request = tw.serving.read_request(body)
        assert request.model_spec == tw.ModelSpec("ranker", *spec, "top")
        assert records(request) == sorted(CASES["checkpoints/dtypes"].tensors)


def test_denotations_are_those_that_onnx_reads():
    path = TESTDATA / "onnx/denotations.onnx"
    wanted, got = onnx.load(path).graph.input[0], tw.open(path).onnx.inputs[0]
    assert (got.name, got.denotation) == (wanted.name, wanted.type.denotation) and got.denotation
    dims = wanted.type.tensor_type.shape.dim
    assert got.axis_denotations == tuple(dim.denotation for dim in dims)
    assert got.shape == tuple(dim.dim_param or dim.dim_value or None for dim in dims)


def test_signatures_tell_their_sparse_forms():
    graphs = [
        graph
        for name in ("saved_model", "saved_model_v1")
        for graph in tw.open(TESTDATA / "tf" / name).meta_graphs
    ]
    signatures = [it for graph in graphs for it in graph.signatures.values()]
    ports = [
        it
        for signature in signatures
        for it in [*signature.inputs.values(), *signature.outputs.values()]
    ]
    sparse = next(it for it in ports if it.kind == "sparse")
    assert sparse.values and sparse.indices and sparse.dense_shape and sparse.tensor is None
    assert "serving_default" in tw.open(TESTDATA / "tf/saved_model").signatures
    assert tw.open(DTYPES).signatures == {} and tw.open(DTYPES).onnx is None


def test_a_mixed_list_keeps_its_values_or_is_refused():
    for values, dtype in ([2**63 + 1, 1], "uint64"), ([2**53 + 1, 1.0], "int64"):
        assert tw.make_ndarray(tw.make_tensor_proto(values, dtype=dtype)).tolist() == values
    for values in [2**63 + 1, -1], [1, "a"]:
        with pytest.raises(TypeError, match="one dtype"):
            tw.make_tensor_proto(values)
    with pytest.raises(ValueError, match="mask"):
        tw.make_tensor_proto(np.ma.masked_equal([1, 2], 2))
