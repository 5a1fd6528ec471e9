"""Run by `scripts/frameworks.sh`."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from common import DTYPES, TESTDATA, digest
from tensorflow_serving.apis import predict_pb2

import tensorwire as tw


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, bytes):
        assert ours == theirs
    else:
        assert (ours.dtype, ours.shape, digest(ours)) == (
            theirs.dtype,
            theirs.shape,
            digest(theirs),
        )


@pytest.mark.parametrize("name", ["load_checkpoint", "list_variables", "load_variable"])
def test_compat_has_the_same_parameters(name):
    ours, theirs = (inspect.signature(getattr(it, name)) for it in (tw.compat, tf.train))
    assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize("path", [DTYPES, TESTDATA / "mlp", TESTDATA / "checkpoints/partitioned"])
def test_compat_gives_the_same_answers(path):
    assert tw.compat.list_variables(path) == tf.train.list_variables(path)
    ours, theirs = tw.compat.load_checkpoint(path), tf.train.load_checkpoint(path)
    assert ours.get_variable_to_dtype_map() == theirs.get_variable_to_dtype_map()
    for name, dtype in theirs.get_variable_to_dtype_map().items():
        assert_same(ours.get_tensor(name), theirs.get_tensor(name))
        own = ours.get_variable_to_dtype_map()[name]
        for field in [
            "name",
            "as_datatype_enum",
            "is_floating",
            "is_integer",
            "is_quantized",
            "size",
        ]:
            assert getattr(own, field) == getattr(dtype, field), (name, field)
    if path == DTYPES:
        assert ours.debug_string() == theirs.debug_string()


def test_tensorflow_reads_what_is_saved_and_encoded(tmp_path):
    model, original = tw.open(DTYPES), tf.train.load_checkpoint(DTYPES)
    tw.save(tmp_path / "ckpt.index", model)
    for name, entry in model.items():
        wanted = original.get_tensor(name)
        assert_same(tf.train.load_variable(tmp_path / "ckpt", name), wanted)
        parsed = tf.io.parse_tensor(tw.make_tensor_proto(entry), tf.as_dtype(entry.dtype_name))
        assert digest(np.asarray(parsed)) == digest(np.asarray(wanted))


@pytest.mark.parametrize("value", [1, 2.5, [[1, 2]], ["a", "é"], np.ones((2, 2), "f2"), [True]])
def test_message_objects(value):
    message = tf.make_tensor_proto(value)
    assert_same(tw.make_ndarray(message), tf.make_ndarray(message))
    assert_same(
        tf.make_ndarray(type(message).FromString(tw.make_tensor_proto(value))),
        tf.make_ndarray(message),
    )


def test_tf_serving_parses_a_request_and_is_understood():
    ids = np.arange(6).reshape(2, 3)
    body = tw.serving.make_request("ranker", {"ids": ids}, version=3, outputs="scores")
    request = predict_pb2.PredictRequest.FromString(body)
    assert (request.model_spec.version.value, request.output_filter) == (3, ["scores"])
    assert_same(tf.make_ndarray(request.inputs["ids"]), ids)
    response = predict_pb2.PredictResponse(outputs={"scores": request.inputs["ids"]})
    assert_same(tw.serving.read_response(response)["scores"].numpy(), ids)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz"])
def test_tensorflow_reads_the_examples_that_are_written(tmp_path, name):
    random = np.random.default_rng(0)
    batch = {
        "ids": random.integers(-(2**63), 2**63, (3, 300)),
        "image": random.normal(size=(3, 2, 5)),
        "point": np.array([[np.inf], [-0.0], [1e-40]], np.float32),
        "text": tw.Ragged(np.array([b"\0", b"", b"a" * 200], object), [0, 2, 2, 3]),
    }
    tw.write_examples(tmp_path / name, batch, {"image": tw.Serialized("float64", [2, 5])})
    records = tf.data.TFRecordDataset(str(tmp_path / name), "GZIP" if "gz" in name else "")
    spec = {
        "ids": tf.io.FixedLenFeature([300], tf.int64),
        "image": tf.io.FixedLenFeature([], tf.string),
        "point": tf.io.FixedLenFeature([1], tf.float32),
        "text": tf.io.RaggedFeature(tf.string),
    }
    found = tf.io.parse_example(list(records.as_numpy_iterator()), spec)
    found["image"] = tf.stack([tf.io.parse_tensor(it, tf.float64) for it in found["image"]])
    assert found.pop("text").to_list() == [[b"\0", b""], [], [b"a" * 200]]
    assert all(it.numpy().tobytes() == batch[key].tobytes() for key, it in found.items())
